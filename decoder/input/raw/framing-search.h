/* SPDX-License-Identifier: Apache-2.0 */
/* Finds how a buffer is framed and where its trace starts, by scoring whole readings of a sample.
 */
#pragma once

#include "decoder/input/raw/aligner.h"

/* Sets of enum cst_framing. */
#define FRAMING_BIT(framing) (1U << (framing))
#define ANY_FRAMING (~0U)

struct framing_question {
	const char *name; /* of the buffer, for messages */
	const struct guesses *guesses;
	unsigned int allowed;
	bool has_first_byte; /* it was stated, and the sample starts there */
};

struct framing_answer {
	enum cst_framing framing;
	size_t start; /* within the sample */
	struct score score;
	bool is_known[TRACE_ID_COUNT]; /* the IDs that are sure to be sources */
	/* A reading that is as good and says something else, if its framing is not
	 * CST_FRAMING_AUTO. */
	enum cst_framing rival_framing;
	size_t rival_start;
};

/* @sample has at most MAX_SCORED bytes. @aligner is room to work in. */
struct framing_answer framing_search(const struct framing_question *question, struct span sample,
				     struct aligner *aligner);
/* Refuses an answer that has a rival, or that makes no sense of a sample at @offset. */
int framing_check_answer(const struct framing_question *question,
			 const struct framing_answer *answer, uint64_t offset,
			 struct cst_error **error);
