/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/trace-scan.h"

#include "decoder/protocol/source-parser.h"

enum { PIECE_SIZE = 8 << 10 };

struct trace_scanner {
	const struct collector *collector;
	size_t source;
	scan_visitor *visit;
	void *context;
	struct flow_rules rules;
	struct sighting sighting;
	element_list elements;
	bool is_done;
};

static void scan_free(struct trace_scanner *scan)
{
	array_free(&scan->elements);
}

static void show_elements(struct trace_scanner *scan)
{
	array_for_each(element, &scan->elements) {
		if (element->kind == ELEMENT_CONTEXT) {
			scan->sighting.tid =
				core_state_thread(&element->core, &scan->rules, scan->sighting.tid);
			scan->sighting.is_user = element->core.level == 0;
		}
		scan->sighting.element = element;
		if (!scan->is_done)
			scan->is_done = !scan->visit(scan->context, &scan->sighting);
	}
	scan->elements.count = 0;
}

static int scan_fragment(struct trace_scanner *scan, const struct spool *spool,
			 const struct manifest_fragment *fragment, struct cst_error **error)
{
	const struct cst_unit *unit = &scan->collector->units[scan->source];
	struct source_parser parser;
	uint8_t input[PIECE_SIZE];

	source_parser_init(&parser, unit, sink_framing(scan->collector->plan, fragment->buffer), 0,
			   &scan->rules);
	scan->sighting.tid = fragment->tid;
	for (uint64_t done = 0; done < fragment->size && !scan->is_done;) {
		size_t size = MIN(PIECE_SIZE, fragment->size - done);

		if (spool_read(spool, fragment->buffer, fragment->offset + done, input, size,
			       error) < 0)
			return -1;
		done += size;
		if (source_parser_feed(&parser, input, size, &scan->elements) < 0 ||
		    (done == fragment->size && !source_parser_finish(&parser, &scan->elements)))
			return error_no_memory(error);
		show_elements(scan);
	}
	return 0;
}

int trace_scan(const struct collector *collector, const struct spool *spool, size_t index,
	       scan_visitor *visit, void *context, struct cst_error **error)
{
	__attribute__((cleanup(scan_free))) struct trace_scanner scan = {
		.collector = collector, .source = index, .visit = visit, .context = context
	};

	array_for_each(fragment, &spool->fragments)
		if (fragment->buffer == collector->plan->sources.items[index].sink &&
		    !scan.is_done && scan_fragment(&scan, spool, fragment, error) < 0)
			return -1;
	return 0;
}

struct start_count {
	size_t starts;
	bool is_after_sync;
};

/* Flow goes on after a periodic sync, and is switched on after a start. */
static bool count_start(void *context, const struct sighting *sighting)
{
	struct start_count *count = context;
	enum element_kind kind = sighting->element->kind;

	if (kind == ELEMENT_SYNC)
		count->starts++;
	else if (kind == ELEMENT_FLOW && count->is_after_sync)
		count->starts--;
	if (kind == ELEMENT_SYNC || kind == ELEMENT_FLOW || kind == ELEMENT_TRACE_ON)
		count->is_after_sync = kind == ELEMENT_SYNC;
	return true;
}

ssize_t trace_count_starts(const struct collector *collector, const struct spool *spool,
			   size_t sink, struct cst_error **error)
{
	const struct spool_file *file = &spool->files.items[sink];
	const struct manifest_fragment open = { .buffer = sink,
						.offset = file->fragment_start,
						.size = file->size - file->fragment_start };
	struct start_count count = { 0 };
	__attribute__((cleanup(scan_free))) struct trace_scanner scan = { .collector = collector,
									  .visit = count_start,
									  .context = &count };

	for (; scan.source < collector->plan->sources.count; scan.source++)
		if (collector->plan->sources.items[scan.source].sink == sink &&
		    scan_fragment(&scan, spool, &open, error) < 0)
			return -1;
	return count.starts;
}
