/* SPDX-License-Identifier: Apache-2.0 */
/* gdb's remote protocol, from the framing to the commands, on a small capture. */
#include <fcntl.h>

#include "cli/gdb/server.h"
#include "tests/fuzz/fuzz.h"

/* Few checksums would survive mutation, so each line is sent as a whole packet, and then bare. */
static void save_packets(struct input input, const char *path)
{
	CLEANUP(fclose) FILE *file = fopen(path, "we");
	const char *text = (const char *)input.bytes;

	expect(file);
	for (size_t at = 0, size; at < input.size; at += size + 1) {
		const char *end = memchr(text + at, '\n', input.size - at);

		size = end ? (size_t)(end - (text + at)) : input.size - at;
		packet_write(file, text + at, size);
	}
	fwrite(input.bytes, 1, input.size, file);
}

/* Whatever it was sent, the server writes only whole packets and acknowledgements. */
static void check_replies(const char *text, size_t size)
{
	static struct packet_parser parser;

	for (size_t i = 0; i < size; i++) {
		expect(parser.state != PARSER_OUTSIDE || strchr("$+- ", text[i]));
		expect(packet_parser_feed(&parser, text[i]) != PACKET_DAMAGED ||
		       parser.size == PACKET_SIZE_LIMIT);
	}
	expect(parser.state == PARSER_OUTSIDE);
}

void fuzz_gdb_remote(struct input input)
{
	static struct cst_capture *capture;
	static struct cst_index *index;
	struct cst_index_options options = { sizeof(options), 1, .is_uncached = true };
	struct connection connection = { 0 };
	struct gdb_server server = { 0 };
	cleanup_free char *replies = NULL;
	size_t size;

	capture = capture ?: cst_capture_open("recording", NULL, NULL);
	expect(capture && (index = index ?: cst_index_open(capture, &options, NULL)));
	save_packets(input, "packets");
	connection.in = open("packets", O_RDONLY | O_CLOEXEC);
	connection.out = open_memstream(&replies, &size);
	expect(connection.in >= 0 && connection.out);
	expect(gdb_server_init(&server, capture, index, 1, NULL, NULL) == 0);
	expect(gdb_server_run(&server, &connection, NULL) == 0);
	expect(fclose(connection.out) == 0 && close(connection.in) == 0);
	check_replies(replies, size);
	gdb_server_release(&server);
	connection_release(&connection);
}
