/* SPDX-License-Identifier: Apache-2.0 */
/* Registers for a raw buffer that the typical ones do not fit. */
#pragma once

#include "decoder/input/raw/framing.h"

/*
 * If @unit is the typical one and @best shows that it meets mostly bad packets, tries other common
 * units. One that reads cleanly replaces both, and a warning names its registers.
 */
int other_units_try(struct cst_capture *capture, unsigned int allowed, struct cst_unit *unit,
		    struct trial *best, struct cst_error **error);
