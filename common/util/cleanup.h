/* SPDX-License-Identifier: Apache-2.0 */
/* Scope-bound ownership. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* After DEFINE_CLEANUP(struct thing *, thing_free), declare CLEANUP(thing_free) struct thing *t. */
#define DEFINE_CLEANUP(type, release)                                                              \
	static inline void release##_at_exit(type *pointer)                                        \
	{                                                                                          \
		if (*pointer)                                                                      \
			release(*pointer);                                                         \
	}
#define CLEANUP(release) __attribute__((cleanup(release##_at_exit)))

static inline void free_at_exit(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_at_exit(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#define cleanup_free CLEANUP(free)
#define cleanup_close CLEANUP(close)

/* These pass ownership out of a scope-bound variable. */
#define TAKE(variable)                                                                             \
	({                                                                                         \
		__typeof__(variable) taken_ = (variable);                                          \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
