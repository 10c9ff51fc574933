/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/connection.h"

#include <poll.h>
#include <string.h>

#include "common/util/cleanup.h"
#include "common/util/macros.h"

enum { PRINTED_PIECE = 1024 };

static bool fill(struct connection *connection)
{
	ssize_t count;

	do
		count = read(connection->in, connection->received, sizeof(connection->received));
	while (count < 0 && errno == EINTR);
	connection->next = 0;
	connection->count = MAX(count, 0);
	return count > 0;
}

static void answer_framing(struct connection *connection, enum packet_event event)
{
	if (event == PACKET_INCOMPLETE || connection->skips_acknowledgements)
		return;
	if (event != PACKET_REPEAT)
		fputc(event == PACKET_COMPLETE ? '+' : '-', connection->out);
	else if (connection->last_reply)
		packet_write(connection->out, connection->last_reply, connection->last_size);
	fflush(connection->out);
}

const char *connection_receive(struct connection *connection)
{
	while (!ferror(connection->out) &&
	       (connection->next < connection->count || fill(connection))) {
		enum packet_event event = packet_parser_feed(
			&connection->parser, connection->received[connection->next++]);

		answer_framing(connection, event);
		if (event == PACKET_COMPLETE)
			return connection->parser.body;
	}
	return NULL;
}

void connection_reply(struct connection *connection, char *body, size_t size)
{
	free(connection->last_reply);
	connection->last_reply = body;
	connection->last_size = size;
	packet_write(connection->out, body, size);
	fflush(connection->out);
}

void connection_print(struct connection *connection, const char *text, size_t size)
{
	for (size_t done = 0; done < size;) {
		char body[2 * PRINTED_PIECE + 2] = "O";
		size_t used = 1;

		for (; done < size && used < 2 * PRINTED_PIECE; used += 2)
			snprintf(body + used, 3, "%02x", (uint8_t)text[done++]);
		packet_write(connection->out, body, used);
	}
}

/* gdb passes over whatever lies between packets. */
void connection_keep_alive(struct connection *connection)
{
	time_t now = time(NULL);

	if (connection->last_sign_of_life && now != connection->last_sign_of_life) {
		fputc(' ', connection->out);
		fflush(connection->out);
	}
	connection->last_sign_of_life = now;
}

bool connection_is_interrupted(struct connection *connection)
{
	struct pollfd ends[] = { { connection->in, POLLIN, 0 }, { fileno(connection->out), 0, 0 } };

	if (poll(ends, COUNT_OF(ends), 0) > 0 && ends[1].revents)
		return true;
	if (ends[0].revents && connection->next == connection->count)
		fill(connection);
	while (connection->next < connection->count &&
	       connection->received[connection->next] != '$')
		if (connection->received[connection->next++] == PACKET_CTRL_C)
			return true;
	return false;
}

void connection_release(struct connection *connection)
{
	free(connection->last_reply);
}
