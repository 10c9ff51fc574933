/* SPDX-License-Identifier: Apache-2.0 */
/* What each record says, as named values, so that every format tells the same. */
#pragma once

#include <cstrace/capture.h>
#include <cstrace/record.h>

#include "decoder/output/listing/printer.h"

enum field_type {
	FIELD_NUMBER,
	FIELD_HEX,
	FIELD_SECONDS, /* @value is in nanoseconds */
	FIELD_FLAG,
	FIELD_TEXT, /* untrusted */
	FIELD_WORD, /* a constant that the line formats show without its name */
};

struct field {
	const char *name;
	enum field_type type;
	union {
		uint64_t value;
		const char *text;
	};
};

struct fields {
	const char *kind; /* such as "gap" */
	size_t count;
	struct field items[12];
};

/* For any record but a range. False for a kind that is not known. */
bool fields_of(const struct cst_capture *capture, const struct cst_record *record,
	       struct fields *fields);
/* The thread whose stack it is, and its fate. */
struct fields fields_of_stack(const struct printed_stack *stack);
void fields_add_thread(struct fields *fields, const struct cst_thread *thread);
/* Adds nothing for NULL. */
void fields_add_text(struct fields *fields, const char *name, enum field_type type,
		     const char *text);
void fields_add_fatal(struct fields *fields, const char *signal);
void fields_append(struct fields *fields, const char *name, enum field_type type, uint64_t value);

/* A number, a hexadecimal number or seconds. */
char *put_field_value(char *at, const struct field *field);

/* "call", "return", "exception-return" or "jump", for the flags of a branch. */
const char *branch_kind_name(unsigned int flags);
