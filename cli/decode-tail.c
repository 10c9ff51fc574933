/* SPDX-License-Identifier: Apache-2.0 */
/* --last: how much of the end of a capture has to be read. */
#include "cli/decode.h"

/* Some twenty million instructions: a moment's work, and history for the call stack. */
#define FIRST_TAIL_BYTES (4 << 20)
#define TAIL_GROWTH 8

static int count_batch(void *excerpt, const struct cst_record *records, size_t count,
		       UNUSED struct cst_error **error)
{
	excerpt_count(excerpt, records, count);
	return 0;
}

static bool is_wanted_core(const struct reading_options *options, const struct cst_source *source)
{
	if (source->unit.protocol == CST_PROTOCOL_STM || source->unit.protocol == CST_PROTOCOL_ITM)
		return false;
	array_for_each(cpu, &options->cpus)
		if (*cpu == source->cpu)
			return true;
	return options->cpus.count == 0;
}

/* Every core must have its share. Software sources decide only where there is no core. */
static bool has_enough(const struct reading *reading, const struct excerpt *excerpt, uint64_t last)
{
	bool has_core = false, has_all = true;

	for (size_t i = 0; i < excerpt->sources.count; i++) {
		bool is_short = excerpt->sources.items[i].steps < last;

		if (is_wanted_core(reading->options, cst_capture_source(reading->capture, i))) {
			if (is_short)
				return false;
			has_core = true;
		}
		has_all &= !is_short;
	}
	return has_core || has_all;
}

int decode_prepare(struct reading *reading, const struct decode_options *options,
		   struct excerpt *excerpt, struct cst_error **error)
{
	uint64_t size = cst_capture_trace_bytes(reading->capture);
	uint64_t tail = options->wants_full_stack ? size : MAX(FIRST_TAIL_BYTES, options->last / 4);

	if (!options->last)
		return excerpt_start(excerpt, reading->capture, reading->decoder, error);
	for (;; tail *= TAIL_GROWTH) {
		if (tail >= size)
			tail = 0;
		if (reading_restart(reading, tail, error) < 0 ||
		    excerpt_start(excerpt, reading->capture, reading->decoder, error) < 0 ||
		    reading_pump(reading, count_batch, excerpt, error) < 0)
			return -1;
		if (!tail || has_enough(reading, excerpt, options->last))
			break;
	}
	if (reading_restart(reading, tail, error) < 0)
		return -1;
	excerpt_keep_last(excerpt, reading->decoder, options->last);
	return tail != 0;
}
