/* SPDX-License-Identifier: Apache-2.0 */
/* Stacks for a decoder that is narrowed to one call: they begin with its callers and its time. */
#pragma once

#include "decoder/stacks/cpu-state.h"

int one_call_start(struct cst_stacks *stacks, struct cst_error **error);
/* Before the frames that are left are abandoned. */
void one_call_finish(struct cst_stacks *stacks);
