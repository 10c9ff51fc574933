/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/generated.h"

#include <ctype.h>

#include "decoder/image/jitdump.h"

typedef ARRAY(struct cst_symbol) symbol_list;

static void add_function(struct symbol_table *table, struct cst_symbol symbol)
{
	symbol_table_add(
		table, (struct symbol_entry){ symbol, symbol.offset + symbol.size, RANK_FUNCTION });
}

void jitdump_symbols_add(struct symbol_table *table, struct span file)
{
	struct jitdump dump;
	struct jit_load load;
	bool is_jitdump = jitdump_open(&dump, file);

	while (is_jitdump && jitdump_next(&dump, &load))
		if (load.name[0])
			add_function(table,
				     (struct cst_symbol){ load.name, load.offset, load.size });
	jitdump_close(&dump);
}

static bool parse_number(char **line, uint64_t *number)
{
	*line += strspn(*line, " \t");
	if (!isxdigit((unsigned char)**line))
		return false;
	*number = strtoull(*line, line, 16);
	return isblank((unsigned char)**line);
}

static bool parse_line(char *line, struct cst_symbol *symbol)
{
	line[strcspn(line, "\r")] = '\0';
	if (!parse_number(&line, &symbol->offset) || !parse_number(&line, &symbol->size))
		return false;
	symbol->name = line + strspn(line, " \t");
	return symbol->name[0] && symbol->size && symbol->size <= UINT64_MAX - symbol->offset;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct cst_symbol *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->size, b->size);
}

/* Takes each chain of overlapping entries whole, if they agree on the name. */
static void add_undisputed(struct symbol_table *table, const symbol_list *symbols)
{
	for (size_t first = 0, next; first < symbols->count; first = next) {
		struct cst_symbol whole = symbols->items[first];
		bool is_disputed = false;

		for (next = first + 1; next < symbols->count &&
				       symbols->items[next].offset - whole.offset < whole.size;
		     next++) {
			const struct cst_symbol *other = &symbols->items[next];

			is_disputed |= strcmp(other->name, whole.name) != 0;
			whole.size = MAX(whole.size, other->offset + other->size - whole.offset);
		}
		if (!is_disputed)
			add_function(table, whole);
	}
}

void perf_map_symbols_add(struct symbol_table *table, struct span text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	symbol_list symbols = { 0 };
	struct cst_symbol symbol;
	char *rest;

	if (span_is(span_first(text, strlen(byte_order_mark)), byte_order_mark))
		text = span_from(text, strlen(byte_order_mark));
	rest = symbol_table_keep(table, strndup((const char *)text.bytes, text.size));
	while (rest)
		if (parse_line(strsep(&rest, "\n"), &symbol) && !array_append(&symbols, symbol))
			break;
	array_sort(&symbols, compare_symbols);
	add_undisputed(table, &symbols);
	array_free(&symbols);
}
