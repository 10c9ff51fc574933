/* SPDX-License-Identifier: Apache-2.0 */
/* What the listing, ranges and branches share: the lines that start with '#', and the ID column. */
#pragma once

#include "decoder/output/listing/format.h"

void comment_event(struct printer *printer, struct printed_source *printed,
		   const struct cst_record *record);
void comment_notice(struct printer *printer, struct printed_source *printed,
		    const struct fields *fields);
void comment_source(struct printer *printer, struct printed_source *printed);
void comment_stack(struct printer *printer, struct printed_source *printed,
		   const struct printed_stack *stack);

char *put_id_column(char *at, const struct printed_source *printed);

static ALWAYS_INLINE void write_id_column(struct writer *out, const struct printed_source *printed)
{
	enum { ROOM = 8 };
	char *at = writer_reserve(out, ROOM);

	memcpy(at, printed->prefix, ROOM);
	writer_commit(out, at + printed->prefix_size);
}

/* With source lines, writes @before and "FILE:LINE", where the code has them. */
void write_file_and_line(struct printer *printer, struct writer *out, const char *before,
			 const struct cst_image *image, uint64_t offset);
void write_frame_line(struct writer *out, const struct cst_line *frame);
