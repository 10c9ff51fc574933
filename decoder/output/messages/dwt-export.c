/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/json.h"
#include "decoder/output/messages/dwt-report.h"

static bool add_flame(struct flames *flames, const char *text, struct flame flame)
{
	struct flame_name *name = array_push(&flames->names);

	if (!name)
		return false;
	*name = (struct flame_name){ strdup(text), CST_NO_IMAGE };
	flame.name = flames->names.count - 1;
	return name->text && array_append(&flames->all, flame);
}

bool dwt_flames_build(struct flames *flames, const struct pc_samples *samples)
{
	flames->total = samples->total;
	flames->unit = "samples";
	flames->caveat = SAMPLED_NOTE;
	if (!add_flame(flames, "[sampled]", (struct flame){ .total = samples->total }))
		return false;
	array_for_each(row, &samples->rows)
		if (!add_flame(flames, row->name,
			       (struct flame){ 0, 1, row->samples, row->samples }))
			return false;
	return true;
}

/* The format counts in microseconds, so a cycle or a tick shows as a nanosecond. */
static void write_time(struct json *json, const char *key, uint64_t time)
{
	json_key(json, key);
	writer_commit(json->out,
		      put_thousandths(writer_reserve(json->out, (size_t)2 * DIGITS_ROOM), time));
}

static void start_event(struct json *json, const char *phase, const char *name, unsigned int track)
{
	json_object(json, NULL);
	json_text(json, "ph", phase);
	json_text(json, "name", name);
	json_number(json, "pid", 1);
	json_number(json, "tid", track);
}

static void write_run(struct json *json, const struct interrupts *interrupts,
		      const struct interrupt_run *run)
{
	char room[16];
	const char *name = interrupt_name(run->number, room);

	start_event(json, "X", interrupts->rows[run->number].handler ?: name, run->track);
	json_text(json, "cat", "interrupt");
	write_time(json, "ts", run->start);
	write_time(json, "dur", run->duration);
	json_object(json, "args");
	json_text(json, "exception", name);
	json_number(json, "number", run->number);
	json_end(json);
	json_end(json);
}

void dwt_timeline_write(const struct interrupts *interrupts, struct writer *out)
{
	struct json json = { .out = out, .is_compact = true };

	json_object(&json, NULL);
	json_text(&json, "displayTimeUnit", "ns");
	json_object(&json, "otherData");
	json_text(&json, "clock", interrupts_time_unit(interrupts) ?: "messages");
	json_number(&json, "dropped_runs", interrupts->dropped_runs);
	json_end(&json);
	json_array(&json, "traceEvents");
	json_lines(&json, 0);
	for (unsigned int track = 1; track <= interrupts->tracks; track++) {
		start_event(&json, "M", "thread_name", track);
		json_object(&json, "args");
		json_text(&json, "name", "interrupts");
		json_end(&json);
		json_end(&json);
	}
	array_for_each(run, &interrupts->runs)
		write_run(&json, interrupts, run);
	json_end(&json);
	json_end(&json);
}
