/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/kallsyms.h"

#include <fcntl.h>

#include "common/util/file.h"

enum { MAX_KALLSYMS_BYTES = 256 << 20 };

static bool parse_line(char *line, struct kernel_symbol *symbol)
{
	static const char separators[] = " \t\r[]";
	const char *type;
	char *rest;

	symbol->address = strtoull(line, &line, 16);
	type = strtok_r(line, separators, &rest);
	if (!symbol->address || !type || type[1])
		return false;
	symbol->type = type[0];
	symbol->name = strtok_r(NULL, separators, &rest);
	symbol->module = strtok_r(NULL, separators, &rest);
	return symbol->name && symbol->name[0] != '$';
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

int kallsyms_read(struct kallsyms *kallsyms, const char *path, struct cst_error **error)
{
	char *rest = kallsyms->text =
		file_read_text(AT_FDCWD, path, MAX_KALLSYMS_BYTES, NULL, error);

	if (!rest)
		return -1;
	while (rest) {
		struct kernel_symbol symbol = { 0 };

		if (parse_line(strsep(&rest, "\n"), &symbol) &&
		    !array_append(&kallsyms->symbols, symbol))
			return error_no_memory(error);
	}
	array_sort(&kallsyms->symbols, compare_symbols);
	for (size_t i = kallsyms->symbols.count; i > 1; i--) {
		struct kernel_symbol *next = &kallsyms->symbols.items[i - 1], *symbol = next - 1;

		symbol->size = next->address - symbol->address ?: next->size;
	}
	return 0;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	array_free(&kallsyms->symbols);
	free(TAKE(kallsyms->text));
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *name)
{
	for (size_t i = 0; i < kallsyms->symbols.count; i++)
		if (strcmp(kallsyms->symbols.items[i].name, name) == 0)
			return &kallsyms->symbols.items[i];
	return NULL;
}

bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->type);
}
