/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A capture with everything but trace, written ahead of a hang or a panic. The trace that a probe
 * pulls, or that a sink keeps through a reset, is decoded with it.
 */
#pragma once

#include "daemon/service/config.h"
#include "daemon/session/session.h"

/*
 * Writes the baseline of a session, or of the copy of one, whose ring holds nothing from before
 * @since. That of an earlier boot is kept beside it. A session is left frozen.
 */
int baseline_save(struct session *session, const struct archive *archive,
		  const struct profile *profile, uint64_t since, struct cst_error **error);

/*
 * Joins an earlier boot's baseline with the trace that its sinks kept, unless that has been done.
 * Returns 1 if it saved a capture, 0 if there was none to save, or -1.
 */
int baseline_join_panic(const struct archive *archive, struct cst_error **error);
