/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a session, or the copy of its ring, into the archive. A session is left frozen. */
#pragma once

#include "daemon/service/config.h"
#include "daemon/session/incident.h"

/* Logs the capture, and returns its path as a new string. An empty ring is CST_ERROR_EMPTY. */
char *save_incident(struct session *session, const struct archive *archive,
		    const struct profile *profile, const struct incident *incident,
		    struct cst_error **error);
