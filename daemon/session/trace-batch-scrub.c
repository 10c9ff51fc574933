/* SPDX-License-Identifier: Apache-2.0 */
/* Takes strangers out of a batch. Each source's part of each fragment is a job of its own. */
#include "daemon/session/trace-batch.h"
#include "decoder/scrub/source-scrubber.h"

struct scrub_job {
	const struct spool *raw;
	struct batch_part *parts;
	const struct collector *collector;
	const struct roster *roster;
	const struct trace_clock *clock;
};

static void scrub_part(void *context, size_t index)
{
	const struct scrub_job *job = context;
	struct batch_part *part = &job->parts[index];
	const struct manifest_fragment *fragment = &job->raw->fragments.items[part->fragment];
	const uint8_t *bytes = job->raw->files.items[fragment->buffer].memory.items;
	const struct scrub_rule rule = { job->roster, job->clock, fragment->window, false };
	__attribute__((cleanup(source_scrubber_free))) struct source_scrubber source;

	source_scrubber_init(&source, &job->collector->units[part->source],
			     sink_framing(job->collector->plan, fragment->buffer), &rule);
	part->has_failed = !source_scrubber_feed(&source, bytes + fragment->offset, fragment->size,
						 true, &part->bytes);
	part->has_lost = source.scrubber.has_lost;
}

static bool add_parts(struct trace_batch *clean, const struct manifest_fragment *fragment,
		      const struct plan *plan)
{
	struct batch_part part = { .fragment = clean->spool.fragments.count };

	for (; part.source < plan->sources.count; part.source++)
		if (plan->sources.items[part.source].sink == fragment->buffer &&
		    !array_append(&clean->parts, part))
			return false;
	return array_append(&clean->spool.fragments, *fragment);
}

static bool copy_outline(struct trace_batch *clean, const struct trace_batch *batch,
			 const struct plan *plan)
{
	clean->ends_in_loss = batch->ends_in_loss;
	for (size_t sink = 0; sink < plan->sinks.count; sink++)
		clean->spool.files.items[sink].has_lost = batch->spool.files.items[sink].has_lost;
	array_for_each(fragment, &batch->spool.fragments)
		if (!add_parts(clean, fragment, plan))
			return false;
	return true;
}

struct trace_batch *trace_batch_scrub(const struct trace_batch *batch,
				      const struct collector *collector,
				      const struct roster *roster, const struct trace_clock *clock,
				      struct hold *hold, struct cst_error **error)
{
	CLEANUP(trace_batch_free)
	struct trace_batch *clean = trace_batch_new(collector->plan, error);
	bool has_memory = clean && copy_outline(clean, batch, collector->plan);

	if (has_memory) {
		struct scrub_job job = { &batch->spool, clean->parts.items, collector, roster,
					 clock };

		hold_share(hold, scrub_part, &job, clean->parts.count);
		array_for_each(part, &clean->parts)
			has_memory &= !part->has_failed;
	}
	if (!has_memory)
		error_no_memory(error);
	return has_memory ? TAKE(clean) : NULL;
}
