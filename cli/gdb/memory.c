/* SPDX-License-Identifier: Apache-2.0 */
/* The memory that is known: code and constants, and at the crash whatever the core file holds. */
#include <inttypes.h>

#include "cli/gdb/server.h"

static const uint8_t *bytes_at(const struct gdb_server *server, uint64_t address, uint64_t *size)
{
	const struct moment *now = &server->playback.now;
	const uint8_t *bytes = NULL;

	if (now->block && address - now->start < now->block->size) {
		*size = now->block->size - (address - now->start);
		return now->block->code + (address - now->start);
	}
	if (server_has_real_state(server))
		bytes = core_file_bytes(&server->core, address, size);
	return bytes ?: code_view_bytes(&server->code, address, size);
}

int answer_memory(struct gdb_server *server, const char *text, FILE *reply,
		  struct cst_error **error)
{
	uint64_t address, wanted, size;
	const uint8_t *bytes;

	if (!packet_take_pair(&text, &address, &wanted))
		return refuse_packet(reply);
	if (address - FRAME_RECORDS < FRAME_RECORDS_SIZE)
		return answer_frame_record(server, address, wanted, reply, error);
	bytes = bytes_at(server, address, &size);
	if (!bytes)
		return refuse_packet(reply);
	packet_write_hex(reply, bytes, MIN(MIN(wanted, size), PACKET_SIZE_LIMIT / 2));
	return 0;
}

/*
 * gdb shows memory as <unavailable>, and not as an error, only while a tracepoint's frame is
 * selected. It does that for any frame but -1, and refuses to run only from frame 0 on. So `tfind`
 * selects -2 or -3 here. They take turns, since a change makes gdb ask again what is available.
 */
int answer_trace_frame(struct gdb_server *server, const char *text, FILE *reply,
		       UNUSED struct cst_error **error)
{
	uint64_t wanted;

	if (!packet_take_number(&text, &wanted))
		server->trace_frame = -1;
	else if ((int32_t)wanted < 0)
		server->trace_frame = (int32_t)wanted;
	else
		server->trace_frame = server->trace_frame == -2 ? -3 : -2;
	fprintf(reply, "F-%x", -(unsigned int)server->trace_frame);
	return 0;
}

static void write_span(FILE *out, uint64_t address, uint64_t size)
{
	fprintf(out, "<memory start=\"0x%" PRIx64 "\" length=\"0x%" PRIx64 "\"/>", address, size);
}

void write_available_memory(const struct gdb_server *server, FILE *out)
{
	fputs("<traceframe-info>", out);
	write_span(out, FRAME_RECORDS, FRAME_RECORDS_SIZE);
	array_for_each(placed, &server->code.images)
		array_for_each(span, &placed->spans)
			if (!span->holds_data_too)
				write_span(out, span->address, span->size);
	if (server_has_real_state(server))
		array_for_each(segment, &server->core.segments)
			write_span(out, segment->address, segment->size);
	fputs("</traceframe-info>", out);
}
