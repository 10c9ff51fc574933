/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/pipeline.h"

void worker_scratch_free(struct worker_scratch *scratch)
{
	graph_free(&scratch->graph);
	chunk_cache_free(&scratch->chunks);
	array_free(&scratch->parsed);
}

int pipeline_check_unit(const struct cst_unit *unit, struct flow_rules *rules,
			struct cst_error **error)
{
	struct parser parser;

	if (!protocol_find(unit->protocol))
		return error_set(error, CST_ERROR_UNSUPPORTED, "its protocol is unknown");
	parser_init(&parser, unit, rules);
	if (rules->max_speculation <= MAX_SPECULATION)
		return 0;
	error_create(error, CST_ERROR_LIMIT, 0,
		     "TRCIDR8 gives a speculation depth of %u, and the limit is %d",
		     rules->max_speculation, MAX_SPECULATION);
	return error_hint(error, "check that the register was read from the trace unit");
}

void pipeline_start(struct pipeline *pipeline, const struct cst_unit *unit,
		    enum cst_framing framing, uint64_t offset)
{
	struct element_queue *queue = &pipeline->queue;

	source_parser_init(&pipeline->parser, unit, framing, offset, &pipeline->follower.rules);
	queue->list.count = queue->first = queue->ready = queue->depth = 0;
	follower_restart(&pipeline->follower);
	pipeline->has_ended = false;
}

void pipeline_free(struct pipeline *pipeline)
{
	array_free(&pipeline->queue.list);
}

static void drop_followed(struct element_queue *queue)
{
	if (!queue->first)
		return;
	queue->list.count -= queue->first;
	queue->ready -= queue->first;
	memmove(queue->list.items, queue->list.items + queue->first,
		queue->list.count * sizeof(struct element));
	queue->first = 0;
}

/* Where the parser writes: with no speculation, straight into the queue. */
static element_list *parser_output(struct pipeline *pipeline, struct worker_scratch *scratch)
{
	drop_followed(&pipeline->queue);
	scratch->parsed.count = 0;
	return pipeline->follower.rules.max_speculation ? &scratch->parsed : &pipeline->queue.list;
}

static bool enqueue(struct pipeline *pipeline, const element_list *output)
{
	if (output != &pipeline->queue.list)
		return speculation_add(&pipeline->queue, pipeline->follower.rules.max_speculation,
				       output->items, output->count);
	pipeline->queue.ready = output->count;
	return true;
}

int pipeline_lose(struct pipeline *pipeline, struct worker_scratch *scratch,
		  enum cst_gap_reason reason, const char *detail, struct cst_error **error)
{
	element_list *output = parser_output(pipeline, scratch);

	if (!source_parser_lose(&pipeline->parser, reason, detail, output) ||
	    !enqueue(pipeline, output))
		return error_no_memory(error);
	return 0;
}

ssize_t pipeline_feed(struct pipeline *pipeline, struct worker_scratch *scratch,
		      const uint8_t *bytes, size_t size, struct cst_error **error)
{
	element_list *output = parser_output(pipeline, scratch);
	struct thinning *thinning = &pipeline->parser.parser.thinning;
	ssize_t own;

	if (pipeline->follower.skips_time)
		*thinning = (struct thinning){ true, pipeline->follower.quiet };
	own = source_parser_feed(&pipeline->parser, bytes, size, output);
	/* Two pipelines that differ only in this are equal. */
	memset(thinning, 0, sizeof(*thinning));

	return own >= 0 && enqueue(pipeline, output) ? own : error_no_memory(error);
}

int pipeline_end(struct pipeline *pipeline, struct worker_scratch *scratch,
		 struct cst_error **error)
{
	element_list *output = parser_output(pipeline, scratch);

	if (!source_parser_finish(&pipeline->parser, output) || !enqueue(pipeline, output))
		return error_no_memory(error);
	speculation_finish(&pipeline->queue);
	/* Nothing is to come of the place where flow stands. */
	if (!array_reserve(&pipeline->queue.list, 1))
		return error_no_memory(error);
	element_add(&pipeline->queue.list, ELEMENT_DISCARD);
	pipeline->queue.ready++;
	pipeline->has_ended = true;
	return 0;
}

int pipeline_drain(struct pipeline *pipeline, struct worker_scratch *scratch, struct batch *batch,
		   size_t batch_limit, struct cst_error **error)
{
	struct element_queue *queue = &pipeline->queue;

	if (queue->first < queue->ready) {
		struct follow_request request = { queue->list.items + queue->first,
						  queue->ready - queue->first, pipeline->has_ended,
						  batch_limit };
		ssize_t done =
			follower_run(&pipeline->follower, &scratch->graph, &request, batch, error);

		if (done < 0)
			return -1;
		queue->first += done;
	}
	return batch->records.count >= batch_limit;
}

bool pipeline_copy(struct pipeline *copy, const struct pipeline *pipeline)
{
	const struct element_queue *queue = &pipeline->queue;
	element_list list = copy->queue.list;

	list.count = 0;
	if (!array_reserve(&list, queue->list.count - queue->first + 1))
		return false;
	for (size_t i = queue->first; i < queue->list.count; i++)
		list.items[list.count++] = queue->list.items[i];
	memcpy(copy, pipeline, sizeof(*copy));
	copy->queue = (struct element_queue){ list, 0, queue->ready - queue->first, queue->depth };
	return true;
}

/* All of these start zeroed, padding and all. */
static bool same_bytes(const void *a, const void *b, size_t size)
{
	return !size || memcmp(a, b, size) == 0;
}

bool pipeline_equal(struct pipeline *a, struct pipeline *b)
{
	drop_followed(&a->queue);
	drop_followed(&b->queue);
	return same_bytes(&a->parser, &b->parser, sizeof(a->parser)) &&
	       a->queue.list.count == b->queue.list.count && a->queue.ready == b->queue.ready &&
	       a->queue.depth == b->queue.depth &&
	       same_bytes(a->queue.list.items, b->queue.list.items,
			  a->queue.list.count * sizeof(struct element)) &&
	       follower_equal(&a->follower, &b->follower);
}
