/* SPDX-License-Identifier: Apache-2.0 */
/* Stands in for the rest of this folder in a build without libdw. */
#include <cstrace/source.h>

#include "common/util/error.h"
struct cst_lines *cst_lines_new(struct cst_error **error)
{
	error_set(error, CST_ERROR_UNSUPPORTED, "this build cannot read source lines");
	error_hint(error, "use a build that was configured without --disable-analysis");
	return NULL;
}

void cst_lines_free(UNUSED struct cst_lines *lines)
{
}

bool cst_lines_were_found(UNUSED const struct cst_lines *lines)
{
	return false;
}

const char *cst_lines_obstacle(UNUSED const struct cst_lines *lines)
{
	return NULL;
}

bool cst_lines_find(UNUSED struct cst_lines *lines, UNUSED const struct cst_image *image,
		    UNUSED uint64_t offset, UNUSED struct cst_line *frame)
{
	return false;
}

size_t cst_lines_frames(UNUSED struct cst_lines *lines, UNUSED const struct cst_image *image,
			UNUSED uint64_t offset, UNUSED const struct cst_line **frames)
{
	return 0;
}
bool cst_lines_describe(UNUSED struct cst_lines *lines, UNUSED const struct cst_image *image)
{
	return false;
}

int cst_lines_unit(UNUSED struct cst_lines *lines, UNUSED const struct cst_image *image,
		   UNUSED size_t index, UNUSED const struct cst_compile_unit **unit,
		   UNUSED struct cst_error **error)
{
	return 0;
}
