/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the loops of a function from the flow that really ran in it. */
#pragma once

#include "decoder/analysis/annotation.h"

/* Sets each loop's entries and trips. False if memory runs out. */
bool loops_find(struct annotation *annotation);
