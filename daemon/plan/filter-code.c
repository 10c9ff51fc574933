/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/filter-code.h"

#include <inttypes.h>

#include "common/util/text.h"

#define NEAR_NAME_LIMIT 4
#define LISTED_MATCH_LIMIT 8

static const char *name_of(const struct code *code)
{
	return code->image ? cst_image_path(code->image) : "the kernel";
}

/* Start *@cursor at 0. */
static bool next_symbol(const struct code *code, size_t *cursor, struct cst_symbol *symbol)
{
	if (code->image)
		return cst_image_list_symbol(code->image, (*cursor)++, symbol);
	while (*cursor < code->kernel->symbols.count) {
		const struct kernel_symbol *next = &code->kernel->symbols.items[(*cursor)++];

		*symbol = (struct cst_symbol){ next->name, next->address, next->size };
		if (kernel_symbol_is_code(next))
			return true;
	}
	return false;
}

static bool next_match(const struct code *code, const char *name, size_t *cursor,
		       struct cst_symbol *symbol)
{
	/* The two symbol tables of an ELF file can both list a function. */
	uint64_t previous = *cursor ? symbol->offset : UINT64_MAX;

	while (next_symbol(code, cursor, symbol))
		if (strcmp(symbol->name, name) == 0 && symbol->offset != previous)
			return true;
	return false;
}

/* Misspellings, and names that hold the word, as compilers' clones and mangled names do. */
static void write_near_names(FILE *text, const struct code *code, const char *name)
{
	struct suggestion suggestion = { .typed = name };
	struct cst_symbol symbol;
	size_t cursor = 0, count = 0;

	while (next_symbol(code, &cursor, &symbol))
		if (!strstr(symbol.name, name))
			suggestion_offer(&suggestion, symbol.name);
	if (suggestion.best)
		count += fputs(suggestion.best, text) >= 0;
	for (cursor = 0; count < NEAR_NAME_LIMIT && next_symbol(code, &cursor, &symbol);)
		if (strstr(symbol.name, name) && !strchr(symbol.name, '@'))
			fprintf(text, "%s%s", count++ ? ", " : "", symbol.name);
}

static void write_matches(FILE *text, const struct code *code, const char *name)
{
	struct cst_symbol symbol = { 0 };
	size_t cursor = 0;

	for (int i = 1; i <= LISTED_MATCH_LIMIT && next_match(code, name, &cursor, &symbol); i++)
		fprintf(text, "%s'%s #%d' at 0x%" PRIx64, i > 1 ? ", " : "", name, i,
			code->image ? cst_image_link_address(code->image, symbol.offset)
				    : symbol.offset);
}

static int offer(void (*write_names)(FILE *, const struct code *, const char *),
		 const struct code *code, const char *name, struct cst_error **error)
{
	cleanup_free char *names = NULL;
	size_t length = 0;
	FILE *text = open_memstream(&names, &length);

	if (!text)
		return -1;
	write_names(text, code, name);
	if (fclose(text) == 0 && length > 0)
		return error_hint(error, "did you mean %s?", names);
	return error_hint(error, "add @FILE for a function in a library, or give an address if the "
				 "file is stripped");
}

static int find_symbol(const struct code *code, const struct filter_term *term,
		       struct code_span *span, struct cst_error **error)
{
	struct cst_symbol symbol = { 0 };
	size_t cursor = 0, count = 0;

	while (next_match(code, term->symbol, &cursor, &symbol))
		if (++count == MAX(term->number, 1))
			*span = (struct code_span){ symbol.offset, symbol.size };
	if (count == 0) {
		error_set(error, CST_ERROR_NOT_FOUND, "%s has no function '%s'", name_of(code),
			  term->symbol);
		return offer(write_near_names, code, term->symbol, error);
	}
	if (term->number ? term->number <= count : count == 1)
		return 0;
	error_set(error, CST_ERROR_BAD_ARGUMENT, "%s has %zu function%s named '%s'", name_of(code),
		  count, count == 1 ? "" : "s", term->symbol);
	return offer(write_matches, code, term->symbol, error);
}

static int find_all_code(const struct code *code, struct code_span *span, struct cst_error **error)
{
	size_t count = 0;
	const struct cst_segment *segments =
		code->image ? cst_image_segments(code->image, &count) : NULL;

	*span = (struct code_span){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (!segments[i].is_executable)
			continue;
		if (span->size == 0)
			span->start = segments[i].offset;
		span->size = segments[i].offset + segments[i].size - span->start;
	}
	return span->size ? 0
			  : error_set(error, CST_ERROR_BAD_ARGUMENT, "* needs a file with code");
}

const struct cst_segment *code_segment(const struct cst_image *image, uint64_t offset)
{
	size_t count;
	const struct cst_segment *segments = cst_image_segments(image, &count);

	for (size_t i = 0; i < count; i++)
		if (segments[i].is_executable && offset - segments[i].offset < segments[i].size)
			return &segments[i];
	return NULL;
}

bool code_offset_of(const struct cst_image *image, uint64_t address, uint64_t *offset)
{
	return cst_image_offset_of(image, address, offset) && code_segment(image, *offset);
}

int code_find(const struct code *code, const struct filter_term *term, struct code_span *span,
	      struct cst_error **error)
{
	if (term->symbol)
		return strcmp(term->symbol, "*") == 0 ? find_all_code(code, span, error)
						      : find_symbol(code, term, span, error);
	*span = (struct code_span){ term->number, 0 };
	if (!code->image || code_offset_of(code->image, term->number, &span->start))
		return 0;
	span->start = term->number;
	if (code_segment(code->image, term->number))
		return 0;
	error_set(error, CST_ERROR_BAD_ARGUMENT,
		  "0x%" PRIx64 " is neither an address nor a file offset in the code of %s",
		  term->number, name_of(code));
	return error_hint(error, "`objdump -d` shows the file's addresses");
}
