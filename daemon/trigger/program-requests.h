/* SPDX-License-Identifier: Apache-2.0 */
/* Puts together the labels that cst_trigger() sends as a thread's names. */
#pragma once

#include "daemon/trigger/trigger.h"

/* A zeroed one is empty. */
struct program_requests {
	trigger_list partial; /* one for each thread that is within the call */
};

/*
 * Give it every new name of a traced thread. True if that was part of a request, and so is no name.
 * The last part adds the request to @fired.
 */
bool program_requests_take(struct program_requests *requests, const struct history_event *name,
			   trigger_list *fired);
void program_requests_free(struct program_requests *requests);
