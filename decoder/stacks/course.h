/* SPDX-License-Identifier: Apache-2.0 */
/* Takes a stack through a run of ranges and paths. This is the inner loop of every profile. */
#pragma once

#include "decoder/stacks/sites.h"

/* Follows a range or a path, and some of the records after it. Returns the next record, or NULL. */
const struct cst_record *course_follow(struct sites *sites, struct stack *stack,
				       const struct cst_record *record,
				       const struct cst_record *end);
