/* SPDX-License-Identifier: Apache-2.0 */
/* One cstrace at a time. The kernel drops the lock when its holder dies. */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"

struct lock {
	int directory; /* -1 for a user who may not write there, and holds nothing */
	int fd;
	const char *path; /* of the directory, from the root */
};

#define LOCK_NONE ((struct lock){ -1, -1, NULL })

/* Fails with CST_ERROR_BUSY, naming the holder and how to stop it. */
int lock_take(struct lock *lock, int root, bool is_service, struct cst_error **error);
void lock_release(struct lock *lock);
