/* SPDX-License-Identifier: Apache-2.0 */
/* Fetches files by build ID with elfutils' client, which is loaded only if DEBUGINFOD_URLS is set.
 */
#pragma once

#include <stdbool.h>

enum debuginfod_kind { DEBUGINFOD_CODE, DEBUGINFOD_DEBUG_FILE };

/* A zeroed one is ready. */
struct debuginfod {
	void *library, *client;
	bool has_tried_loading;
	const char *problem; /* a constant: why nothing more is asked for */
};

/* The path of the file in the client's cache, as a new string; or NULL. */
char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_kind kind,
		       const char *build_id);
void debuginfod_close(struct debuginfod *debuginfod);
