/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The traced stacks, for the unwinder in extension.py. An unwinder cannot send packets, but it can
 * read memory, so each frame is a record at an address that no process has. The register
 * trace_frame points to a thread's innermost, and each record to its caller's.
 */
#include "cli/gdb/server.h"

/*
 * gdb tells frames apart by their stack addresses, which must rise towards the callers. These lie
 * above every real one, and no memory can be read there, even by their lower 32 bits.
 */
#define FIRST_FRAME_ADDRESS 0x00f00000e0000000ULL
#define FRAME_SPACING 16

/* A record's address is its thread's slot and its level. It is read whole, so records can overlap.
 */
enum { LEVEL_BITS = 17, SLOTS = FRAME_RECORDS_SIZE >> LEVEL_BITS };

bool frame_records_start(struct gdb_server *server, uint32_t thread, uint64_t *address)
{
	size_t slot = 0;

	while (slot < server->frame_owners.count && server->frame_owners.items[slot] != thread)
		slot++;
	if (slot == SLOTS - 1)
		slot = server->frame_owners.count = 0;
	*address = FRAME_RECORDS + (slot << LEVEL_BITS);
	return slot < server->frame_owners.count || array_append(&server->frame_owners, thread);
}

/* A function that made a tail call stands just past that jump, as a caller does past its call. */
static uint64_t pc_of(const struct gdb_server *server, const struct playback_frame *frame)
{
	const uint8_t *code;
	uint64_t address, size;

	if (frame->pc ||
	    !(address = code_view_address_of(&server->code, frame->image, frame->offset)))
		return frame->pc;
	code = cst_image_bytes(frame->image, &size) + frame->offset;
	return address + (server->playback.now.isa == CST_ISA_T32 && code[1] < 0xe8 ? 2 : 4);
}

/* While gdb steps it is shown no function that made a tail call, since it would wait for it. */
static size_t caller_of(const struct gdb_server *server, const frame_array *stack, size_t level)
{
	while (++level < stack->count)
		if (pc_of(server, &stack->items[level]) &&
		    (!stack->items[level].made_tail_call || server->manner == MANNER_STEPI))
			return level;
	return 0;
}

/* The fields are those of Frame in extension.py. */
static void write_record(const struct gdb_server *server, uint64_t name, const frame_array *stack,
			 size_t level, FILE *out)
{
	const struct playback_frame *frame = &stack->items[level];
	const struct cst_function *function = frame->function;
	uint64_t address =
		frame->address ?: code_view_address_of(&server->code, frame->image, frame->offset);
	size_t caller = caller_of(server, stack, level);
	uint64_t fields[] = {
		FIRST_FRAME_ADDRESS - (uint64_t)frame->depth * FRAME_SPACING,
		function ? address - (frame->offset - function->offset) : address,
		caller ? pc_of(server, &stack->items[caller]) : 0,
		caller ? name + (caller - level) : 0,
		function && function->name && strcmp(function->name, "main") == 0,
		frame->made_tail_call,
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		packet_write_little_endian(out, fields[i], sizeof(fields[i]));
}

int answer_frame_record(struct gdb_server *server, uint64_t address, uint64_t size, FILE *reply,
			struct cst_error **error)
{
	struct playback *playback = &server->playback;
	size_t slot = (address - FRAME_RECORDS) >> LEVEL_BITS;
	size_t level = BITS(address, LEVEL_BITS - 1, 0);
	const frame_array *stack;

	if (slot >= server->frame_owners.count || size != FRAME_RECORD_SIZE)
		return refuse_packet(reply);
	stack = playback_backtrace(playback, &playback->now, server->frame_owners.items[slot],
				   error);
	if (!stack)
		return -1;
	if (level >= stack->count)
		return refuse_packet(reply);
	write_record(server, address, stack, level, reply);
	return 0;
}
