/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <string.h>

#include "common/util/error.h"
#include "common/util/text.h"
#include "tests/unit.h"

/* The message and the hint, joined by "; ", must hold @words. */
static inline void assert_error_says(const struct cst_error *error, const char *words)
{
	cleanup_free char *text =
		error ? text_format("%s; %s", cst_error_message(error), cst_error_hint(error) ?: "")
		      : strdup("no error");

	if (!strstr(text, words))
		fail_msg("'%s' does not say '%s'", text, words);
}
