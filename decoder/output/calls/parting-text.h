/* SPDX-License-Identifier: Apache-2.0 */
/* What `cstrace diff` prints. @names are those of the two captures. */
#pragma once

#include "decoder/analysis/parting.h"
#include "decoder/output/source-lines.h"
#include "decoder/output/writer.h"

/* @is_certain is false if a gap could be all the difference. @lines may be NULL. */
void parting_write(const struct parting *parting, const char *const names[2], bool is_certain,
		   struct source_lines *lines, struct writer *out);
/* The threads that have no partner in the other run. */
void parting_write_unpaired(const struct parting *parting, const char *const names[2],
			    struct writer *out);
