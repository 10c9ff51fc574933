/* SPDX-License-Identifier: Apache-2.0 */
/* What `cstrace diff` prints. @names are those of the two captures. */
#pragma once

#include <cstrace/source.h>

#include "decoder/analysis/divergence.h"
#include "decoder/output/writer.h"

/* @is_certain is false if a gap could be all the difference. @lines may be NULL. */
void divergence_write(const struct divergence *divergence, const char *const names[2],
		      bool is_certain, struct cst_lines *lines, struct writer *out);
/* The threads that have no partner in the other run. */
void divergence_write_unpaired(const struct divergence *divergence, const char *const names[2],
			       struct writer *out);
