/* SPDX-License-Identifier: Apache-2.0 */
#include "speculation.h"

#include "encoder.h"

/* These stay below the unit's TRCIDR8 together. */
enum { IN_FLIGHT = 6, COMMIT_BATCH = 16, LONGEST_WRONG_PATH = 3 };

static unsigned int uncommitted, mistakes;

/* A saturating counter of two bits. */
static bool predict(uint8_t *predictor, bool taken)
{
	bool guess = *predictor >= 2;

	if (taken && *predictor < 3)
		++*predictor;
	if (!taken && *predictor > 0)
		--*predictor;
	return guess;
}

void speculate_branch(uint8_t *predictor, bool taken)
{
	bool guess = predictor ? predict(predictor, taken) : taken;

	if (uncommitted == IN_FLIGHT + COMMIT_BATCH) {
		put_commit(COMMIT_BATCH);
		uncommitted = IN_FLIGHT;
	}
	put_atom(guess);
	uncommitted++;
	if (guess != taken) {
		unsigned int wrong_path = mistakes++ % (LONGEST_WRONG_PATH + 1);

		for (unsigned int i = 0; i < wrong_path; i++)
			put_atom(mistakes >> (i + 2) & 1);
		put_mispredict(wrong_path);
	}
}

void speculation_settle(unsigned int exceptions)
{
	if (uncommitted + exceptions)
		put_commit(uncommitted + exceptions);
	uncommitted = 0;
}
