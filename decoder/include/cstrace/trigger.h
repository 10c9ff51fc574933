/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Lets a program ask for its own trace: cst_trigger("queue overran") has cstraced, or a
 * `cstrace record` that keeps a ring, save what led up to the call. This header is all that it
 * takes: no library, and no rights.
 *
 * The thread takes the label as its name, a piece at a time, and then its own name again. The
 * kernel reports each name to any recorder. That is three short system calls, and one more for each
 * further 13 bytes of label, whether or not anybody is recording.
 */
#pragma once

#include <errno.h>
#include <stddef.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A longer label is cut short. */
#define CST_TRIGGER_LABEL_MOST 64
/* A name that begins with this is a piece of a label. */
#define CST_TRIGGER_MARK "\037\024"

/* @label may be NULL. It keeps errno, and is safe in any thread and in a signal handler. */
static inline void cst_trigger(const char *label)
{
#ifdef __linux__
	char own[16], piece[16] = CST_TRIGGER_MARK;
	const char *text = label ? label : "";
	int saved_errno = errno;
	size_t done = 0;

	if (prctl(PR_GET_NAME, own, 0UL, 0UL, 0UL) == 0) {
		do {
			size_t size = sizeof(CST_TRIGGER_MARK) - 1;

			while (size + 1 < sizeof(piece) && done < CST_TRIGGER_LABEL_MOST &&
			       text[done])
				piece[size++] = text[done++];
			piece[size] = '\0';
			prctl(PR_SET_NAME, piece, 0UL, 0UL, 0UL);
		} while (done < CST_TRIGGER_LABEL_MOST && text[done]);
		prctl(PR_SET_NAME, own, 0UL, 0UL, 0UL);
	}
	errno = saved_errno;
#else
	(void)label;
#endif
}

#ifdef __cplusplus
}
#endif
