/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/call-comparison.h"

#include <cstrace/process.h>

#define NO_CHAIN UINT32_MAX

struct open_chain {
	uint32_t chain;
	uint64_t instructions, wall;
};

struct chain_reader {
	struct call_comparison *comparison;
	int side;
	const struct cst_call *call;
	const struct cst_capture *capture;
	struct cst_stacks *stacks;
	ARRAY(uint64_t) hashes; /* of each function's name; 0 until it is known */
	struct open_chain open[MAX_COMPARED_DEPTH]; /* by depth below the call */
};

static const struct hash_entry *name_of(struct chain_reader *reader, uint32_t function)
{
	struct hash_map *names = &reader->comparison->names;
	cleanup_free char *name = NULL;
	struct hash_entry *entry;

	if (!array_extend_to(&reader->hashes, function + 1))
		return NULL;
	if (reader->hashes.items[function])
		return hash_map_find(names, reader->hashes.items[function], 0);
	name = cst_function_label(cst_stacks_function(reader->stacks, function), CST_NAME_SHORT);
	entry = name ? hash_map_put(names,
				    reader->hashes.items[function] = hash_bytes(name, strlen(name)),
				    0)
		     : NULL;
	if (entry && !entry->pointer)
		entry->pointer = TAKE(name);
	return entry;
}

/* False when memory runs out. Two functions that a glob names are compared as one. */
static bool find_chain(struct chain_reader *reader, size_t level, uint32_t function,
		       uint32_t *chain)
{
	struct call_comparison *comparison = reader->comparison;
	uint32_t parent = level ? reader->open[level - 1].chain : 0;
	const struct hash_entry *name = name_of(reader, function);
	struct hash_entry *entry;

	*chain = NO_CHAIN;
	if (!name || parent == NO_CHAIN)
		return name;
	entry = hash_map_find(&comparison->children, parent, level ? name->key : 0);
	if (!entry && comparison->chains.count < MAX_COMPARED_CHAINS) {
		entry = hash_map_put(&comparison->children, parent, level ? name->key : 0);
		if (!entry ||
		    !array_append(&comparison->chains,
				  (struct compared_chain){ parent, .name = name->pointer }))
			return false;
		entry->number = comparison->chains.count - 1;
	}
	*chain = entry ? entry->number : NO_CHAIN;
	return true;
}

static void close_chain(struct chain_reader *reader, const struct open_chain *open,
			struct open_chain now)
{
	struct chain_cost *cost =
		&reader->comparison->chains.items[open->chain].sides[reader->side];

	cost->calls++;
	cost->instructions += now.instructions - open->instructions;
	if (now.wall > open->wall)
		cost->duration += now.wall - open->wall -
				  cst_capture_paused(reader->capture, open->wall, now.wall);
}

static int listen_to_calls(void *listener, const struct cst_call_batch *batch,
			   struct cst_error **error)
{
	struct chain_reader *reader = listener;

	for (size_t i = 0; i < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];
		struct open_chain now = { 0, cst_call_batch_cost(batch, i).instructions,
					  cst_call_batch_wall(batch, i) };
		size_t level = (size_t)event->depth - reader->call->depth;

		if (level >= MAX_COMPARED_DEPTH)
			continue;
		if (cst_call_event_leaves(event) && reader->open[level].chain != NO_CHAIN)
			close_chain(reader, &reader->open[level], now);
		if (!cst_call_event_enters(event))
			continue;
		if (!find_chain(reader, level, event->function, &now.chain))
			return error_no_memory(error);
		reader->open[level] = now;
	}
	return 0;
}

int call_comparison_read(struct call_comparison *comparison, int side, struct passes *passes,
			 const struct cst_call *call, struct cst_error **error)
{
	const struct cst_decoder *decoder = passes->restart(passes, NULL, error);
	struct chain_reader reader = { comparison, side, .call = call };
	int result = -1;

	reader.stacks =
		decoder ? stacks_new(NULL, listen_to_calls, &reader, CST_BLOCKS_NONE, error) : NULL;
	if (reader.stacks) {
		reader.capture = cst_decoder_capture(decoder);
		result = cst_stacks_start(reader.stacks, decoder, error) ?: passes->pump(passes, stacks_feed, reader.stacks, error) ?: cst_stacks_finish(reader.stacks, error);
	}
	comparison->has_time = call->start && (side == 0 || comparison->has_time);
	cst_stacks_free(reader.stacks);
	array_free(&reader.hashes);
	return result;
}

void call_comparison_release(struct call_comparison *comparison)
{
	hash_map_for_each(entry, &comparison->names)
		free(entry->pointer);
	hash_map_free(&comparison->names);
	hash_map_free(&comparison->children);
	array_free(&comparison->chains);
}
