/* SPDX-License-Identifier: Apache-2.0 */
/* Traces branches as a core that guesses them would: wrong paths, cancels and late commits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* @predictor is the branch's own state, at first 0; NULL for one that is always taken. */
void speculate_branch(uint8_t *predictor, bool taken);
/* Commits everything, and the @exceptions that were traced since the last branch. */
void speculation_settle(unsigned int exceptions);
