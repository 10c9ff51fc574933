/* SPDX-License-Identifier: Apache-2.0 */
/* Names the files that people pass by mistake for trace or for code, and says how to convert them.
 */
#pragma once

#include "common/util/error.h"
#include "common/util/span.h"

enum file_role { FILE_AS_TRACE, FILE_AS_CODE };

/* Each of these returns 0 unless the file that starts with @head is of such a kind. */
int file_refuse_packed(const char *path, struct span head, enum file_role role,
		       struct cst_error **error);
int file_refuse_text(const char *path, struct span head, enum file_role role,
		     struct cst_error **error);
