/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the ini files of an Arm snapshot, within what trc_pkt_lister accepts. */
#pragma once

#include "common/format/capture-dir.h"

int snapshot_ini_write(struct capture_dir *dir, const struct manifest *manifest,
		       struct cst_error **error);

/* Replaces each byte that has a meaning in an ini file or a path. */
void snapshot_ini_make_safe(char *name);
