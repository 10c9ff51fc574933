/* SPDX-License-Identifier: Apache-2.0 */
#include <ctype.h>

#include "cli/reading.h"
#include "common/text.h"

#define JOB_LIMIT 1024
#define LIST_LIMIT 65536
#define LAST_TRACE_ID 0x6f

enum {
	OPTION_IMAGE = 0x1000,
	OPTION_MAPS,
	OPTION_IMAGE_DIR,
	OPTION_SYMFS,
	OPTION_VMLINUX,
	OPTION_PID,
	OPTION_TID,
	OPTION_CPU,
	OPTION_TIME,
	OPTION_PROTOCOL,
	OPTION_REG,
	OPTION_FRAMING,
	OPTION_TRACE_ID,
	OPTION_TRACE,
	OPTION_JOBS,
	OPTION_STRICT,
	OPTION_COLOUR,
	OPTION_NO_PAGER,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Finding the code:", 10 },
	{ "image", OPTION_IMAGE, "FILE[@ADDRESS]", 0,
	  "An ELF file, moved by ADDRESS, or raw bytes that start there; repeatable", 0 },
	{ "maps", OPTION_MAPS, "FILE", 0, "A saved /proc/PID/maps", 0 },
	{ "image-dir", OPTION_IMAGE_DIR, "DIR", 0,
	  "Search DIR by build ID, then by name; repeatable", 0 },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "A copy of the traced machine's root", 0 },
	{ "vmlinux", OPTION_VMLINUX, "FILE", 0, "The traced kernel", 0 },
	{ NULL, 0, NULL, 0, "Reading a part:", 11 },
	{ "pid", OPTION_PID, "LIST", 0, "Only these processes, such as 812,815", 0 },
	{ "tid", OPTION_TID, "LIST", 0, "Only these threads", 0 },
	{ "cpu", OPTION_CPU, "LIST", 0, "Only these CPUs, such as 0,2-3", 0 },
	{ "time", OPTION_TIME, "[FROM],[TO]", 0,
	  "Only this span, in the seconds (with a point) or ticks that the listing shows", 0 },
	{ NULL, 0, NULL, 0, "Raw buffers:", 12 },
	{ "protocol", OPTION_PROTOCOL, "NAME", 0, "etm4, ete, etm3, ptm, stm or itm", 0 },
	{ "reg", OPTION_REG, "NAME=VALUE", 0,
	  "A trace unit register, such as TRCCONFIGR=0x8c1; repeatable", 0 },
	{ "framing", OPTION_FRAMING, "KIND", 0, "auto (the default), none, memory, tpiu or dstream",
	  0 },
	{ "trace-id", OPTION_TRACE_ID, "ID", 0, "Only this trace ID, not all that are found", 0 },
	{ "trace", OPTION_TRACE, "FILE", 0, "What a probe collected, for a recording to the TPIU",
	  0 },
	{ NULL, 0, NULL, 0, "General:", 13 },
	{ "jobs", OPTION_JOBS, "N", 0, "Decode on N threads (default: the available CPUs)", 0 },
	{ "strict", OPTION_STRICT, NULL, 0, "Exit with status 1 if the trace has any gap", 0 },
	{ "color", OPTION_COLOUR, "WHEN", 0, "auto (the default), always or never", 0 },
	{ "colour", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "no-pager", OPTION_NO_PAGER, NULL, 0, "Do not page the output on a terminal", 0 },
	{ 0 },
};

static void need_memory(const struct argp_state *state, bool has_memory)
{
	if (!has_memory)
		argp_failure(state, STATUS_FAILURE, 0, "out of memory");
}

/* Ends @text at its first @separator, and gives what follows, or NULL. */
static char *split(char *text, int separator)
{
	char *at = strchr(text, separator);

	if (at)
		*at++ = '\0';
	return at;
}

static void add_image(const struct argp_state *state, struct reading_options *options, char *text)
{
	struct cst_image_option image = { .path = text };
	char *at = strrchr(text, '@');

	/* A file's own name may hold an @. */
	if (at && access(text, F_OK) < 0 && !strchr(at, '/')) {
		*at++ = '\0';
		if (at[0] == '0' && isxdigit((unsigned char)at[1]))
			argp_error(state, "--image: write the address '%s' with 0x before it", at);
		image.address = option_number(state, "the address in --image", at);
		image.has_address = true;
	}
	need_memory(state, array_append(&options->images, image));
}

static void add_numbers(const struct argp_state *state, const char *option, char *text,
			number_list *list)
{
	for (char *next; text; text = next) {
		uint64_t first, last;
		char *upper;

		next = split(text, ',');
		upper = text[0] == '-' ? NULL : split(text, '-');
		first = option_number(state, option, text);
		last = upper ? option_number(state, option, upper) : first;
		if (last < first || last > INT32_MAX || last - first + list->count >= LIST_LIMIT)
			argp_error(state, "%s takes up to %d numbers below 2^31, such as 0,2-3",
				   option, LIST_LIMIT);
		for (uint64_t number = first; number <= last; number++)
			need_memory(state, array_append(list, (int32_t)number));
	}
}

/* A whole number counts ticks; a point or a unit makes it a clock time. */
static uint64_t parse_time(const struct argp_state *state, struct reading_options *options,
			   const char *text)
{
	uint64_t time = 0;

	if (!*text || text_to_number(text, &time)) {
		options->has_time_in_ticks |= time != 0;
		return time;
	}
	options->has_time_in_seconds = true;
	return option_duration(state, "--time", text);
}

static void set_time(const struct argp_state *state, struct reading_options *options, char *text)
{
	struct cst_capture_options *capture = &options->capture;
	char *end = split(text, ',');

	if (!end) {
		argp_error(state, "--time takes FROM,TO, such as 12.5,12.75; one may be left out");
		return;
	}
	capture->time_begin = parse_time(state, options, text);
	capture->time_end = parse_time(state, options, end);
	if (*end && capture->time_end <= capture->time_begin)
		argp_error(state, "--time must end after it starts");
}

static void set_register(const struct argp_state *state, struct reading_options *options,
			 const char *assignment)
{
	char name[32] = "";
	struct suggestion suggestion = { .typed = name };
	const char *value = strchr(assignment, '=');
	uint64_t number;
	int id;

	if (!value || sscanf(assignment, " %31[^= ]", name) != 1) {
		argp_error(state, "--reg takes NAME=VALUE, not '%s'", assignment);
		return;
	}
	id = cst_register_find(name);
	if (id < 0) {
		for (id = 0; id < CST_REGISTER_COUNT; id++)
			suggestion_offer(&suggestion, cst_register_name(id));
		argp_error(state, "--reg: decoding uses no register '%s'; did you mean %s?", name,
			   suggestion.best ?: "TRCCONFIGR, a TRCIDR or ETMCR");
		return;
	}
	number = option_number(state, "--reg", value + 1);
	if (number > UINT32_MAX)
		argp_error(state, "--reg: %s holds only 32 bits", name);
	options->unit.registers[id] = number;
}

/* Registers wait until now, since --protocol gives their defaults and may come after them. */
static void complete_unit(const struct argp_state *state, struct reading_options *options)
{
	if (options->unit.protocol == CST_PROTOCOL_UNKNOWN) {
		if (options->registers.count || options->capture.has_trace_id)
			argp_error(state, "--reg and --trace-id describe a raw buffer, and need "
					  "--protocol; for other captures, select with --cpu");
		return;
	}
	array_for_each(assignment, &options->registers)
		set_register(state, options, *assignment);
	if (options->capture.has_trace_id)
		cst_unit_set_trace_id(&options->unit, options->trace_id);
	options->capture.unit = &options->unit;
}

static void complete(const struct argp_state *state, struct reading_options *options)
{
	struct cst_capture_options *capture = &options->capture;

	if (!options->paths.count)
		need_memory(state, array_append(&options->paths, DEFAULT_CAPTURE));
	complete_unit(state, options);
	options->decoder.size = sizeof(options->decoder);
	capture->size = sizeof(*capture);
	capture->images = options->images.items;
	capture->image_count = options->images.count;
	capture->image_dirs = options->image_dirs.items;
	capture->image_dir_count = options->image_dirs.count;
	capture->pids = options->pids.items;
	capture->pid_count = options->pids.count;
	capture->tids = options->tids.items;
	capture->tid_count = options->tids.count;
	capture->cpus = options->cpus.items;
	capture->cpu_count = options->cpus.count;
}

static uint64_t bounded_number(const struct argp_state *state, const char *option, const char *text,
			       unsigned int least, unsigned int most)
{
	uint64_t number = option_number(state, option, text);

	if (number < least || number > most)
		argp_error(state, "%s goes from %u to %u, not to %s", option, least, most, text);
	return number;
}

static void set_once(const struct argp_state *state, const char *option, const char **value,
		     const char *text)
{
	if (*value)
		argp_error(state, "%s can be given only once", option);
	*value = text;
}

static error_t parse_raw_option(int key, char *text, struct argp_state *state)
{
	/* In the order of their enums. */
	static const char *const protocols[] = { "etm4", "ete", "etm3", "ptm", "stm", "itm", NULL };
	static const char *const framings[] = { "auto", "none", "memory", "tpiu", "dstream", NULL };
	struct reading_options *options = state->input;

	switch (key) {
	case OPTION_PROTOCOL:
		cst_unit_init(&options->unit, CST_PROTOCOL_ETM4 + option_choice(state, "--protocol",
										text, protocols));
		return 0;
	case OPTION_REG:
		need_memory(state, array_append(&options->registers, text));
		return 0;
	case OPTION_FRAMING:
		options->capture.framing = option_choice(state, "--framing", text, framings);
		return 0;
	case OPTION_TRACE:
		set_once(state, "--trace", &options->capture.trace_file, text);
		return 0;
	case OPTION_TRACE_ID:
		options->trace_id = bounded_number(state, "--trace-id", text, 1, LAST_TRACE_ID);
		options->capture.has_trace_id = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const colours[] = { "auto", "always", "never", NULL };
	struct reading_options *options = state->input;

	switch (key) {
	case OPTION_IMAGE:
		add_image(state, options, text);
		return 0;
	case OPTION_MAPS:
		set_once(state, "--maps", &options->capture.maps, text);
		return 0;
	case OPTION_IMAGE_DIR:
		need_memory(state, array_append(&options->image_dirs, text));
		return 0;
	case OPTION_SYMFS:
		set_once(state, "--symfs", &options->capture.symfs, text);
		return 0;
	case OPTION_VMLINUX:
		set_once(state, "--vmlinux", &options->capture.vmlinux, text);
		return 0;
	case OPTION_PID:
		add_numbers(state, "--pid", text, &options->pids);
		return 0;
	case OPTION_TID:
		add_numbers(state, "--tid", text, &options->tids);
		return 0;
	case OPTION_CPU:
		add_numbers(state, "--cpu", text, &options->cpus);
		return 0;
	case OPTION_TIME:
		set_time(state, options, text);
		return 0;
	case OPTION_JOBS:
		options->decoder.jobs = bounded_number(state, "--jobs", text, 0, JOB_LIMIT);
		return 0;
	case OPTION_STRICT:
		options->is_strict = true;
		return 0;
	case OPTION_COLOUR:
		options->terminal.colour = option_choice(state, "--color", text, colours);
		return 0;
	case OPTION_NO_PAGER:
		options->terminal.no_pager = true;
		return 0;
	case ARGP_KEY_ARG:
		if (options->paths.count && !options->takes_many_captures)
			argp_error(state, "this reads one capture, and '%s' is a second", text);
		need_memory(state, array_append(&options->paths, text));
		return 0;
	case ARGP_KEY_END:
		complete(state, options);
		return 0;
	default:
		return parse_raw_option(key, text, state);
	}
}

const struct argp reading_argp = { .options = option_table, .parser = parse_option };

void reading_options_release(struct reading_options *options)
{
	array_free(&options->paths);
	array_free(&options->images);
	array_free(&options->image_dirs);
	array_free(&options->registers);
	array_free(&options->pids);
	array_free(&options->tids);
	array_free(&options->cpus);
}
