/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a test inside an empty directory of its own. */
#pragma once

#include <fcntl.h>
#include <string.h>

#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/text.h"
#include "tests/unit.h"

static inline int scratch_enter(void **state)
{
	*state = text_format("%s/cstrace-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return *state && mkdtemp(*state) ? chdir(*state) : -1;
}

static inline int scratch_leave(void **state)
{
	cleanup_free char *path = *state;

	return chdir("/") < 0 ? -1 : directory_remove_tree(AT_FDCWD, path);
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

static inline void given_file(const char *path, const char *text)
{
	cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(file_write_all(fd, path, text, strlen(text), NULL), 0);
}

static inline void assert_error_says(const struct cst_error *error, const char *part)
{
	cleanup_free char *said =
		error ? text_format("%s; %s", cst_error_message(error), cst_error_hint(error) ?: "")
		      : NULL;

	if (!said || !strstr(said, part))
		fail_msg("'%s' is not in: %s", part, said ?: "(no error)");
}
