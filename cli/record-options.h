/* SPDX-License-Identifier: Apache-2.0 */
/* The command line of cstrace record. */
#pragma once

#include "common/format/capture-dir.h"
#include "daemon/plan/request.h"

struct record_options {
	struct request request;
	const char *output;
	char **command; /* or NULL */
};

/* Fills the zeroed @options, or exits. */
void record_options_parse(struct record_options *options, int argc, char **argv);
/* A capture is private to the user who asked for it, who under sudo is not root. */
struct capture_access record_access(void);
