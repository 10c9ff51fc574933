/* SPDX-License-Identifier: Apache-2.0 */
/* Packets to and from one client, over a pair of pipes. */
#pragma once

#include <time.h>

#include "cli/gdb/packet.h"

/* Zero it and set @in and @out. */
struct connection {
	int in;
	FILE *out;
	bool skips_acknowledgements;
	struct packet_parser parser;
	char received[4096];
	size_t next, count;
	char *last_reply;
	size_t last_size;
	time_t last_sign_of_life;
};

/* Lends the body of the next packet. NULL once the client has gone. */
const char *connection_receive(struct connection *connection);
/* Takes over @body, which came from malloc(). */
void connection_reply(struct connection *connection, char *body, size_t size);
/* Shows @text on the client's console. The protocol allows it in a run or a monitor command. */
void connection_print(struct connection *connection, const char *text, size_t size);
/* Call it during long work: gdb gives up on a server that is silent for two seconds. */
void connection_keep_alive(struct connection *connection);
/* Whether the user has pressed Ctrl-C, or the client has gone. It does not wait. */
bool connection_is_interrupted(struct connection *connection);
void connection_release(struct connection *connection);
