/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/symbol-table.h"

void symbol_table_add(struct symbol_table *table, struct symbol_entry entry)
{
	if (entry.symbol.offset < entry.limit)
		(void)array_append(&table->entries, entry);
}

char *symbol_table_keep(struct symbol_table *table, char *text)
{
	if (text && array_append(&table->texts, text))
		return text;
	free(text);
	return NULL;
}

/* Among aliases the name that people write comes first: malloc, not __libc_malloc. */
static int compare_entries(const void *left, const void *right)
{
	const struct symbol_entry *a = left, *b = right;
	const char *first = a->symbol.name, *second = b->symbol.name;

	return COMPARE(a->symbol.offset, b->symbol.offset)
		       ?: COMPARE(b->symbol.size != 0, a->symbol.size != 0)
		       ?: COMPARE(b->rank & RANK_FUNCTION, a->rank & RANK_FUNCTION)
		       ?: COMPARE(strchr(first, '@') != NULL, strchr(second, '@') != NULL)
		       ?: COMPARE(strspn(first, "_"), strspn(second, "_"))
		       ?: COMPARE(b->rank, a->rank)
		       ?: COMPARE(strlen(first), strlen(second)) ?: strcmp(first, second);
}

/* Returns whether the function's size is its own, not a guess. */
static bool add_function(struct symbol_table *table, const struct symbol_entry *entry,
			 bool last_is_sized)
{
	struct cst_symbol function = entry->symbol;
	uint64_t room = entry->limit - function.offset;

	if (table->functions.count) {
		struct cst_symbol *last = &table->functions.items[table->functions.count - 1];
		uint64_t distance = function.offset - last->offset;

		if (distance == 0)
			return last_is_sized;
		if (distance < last->size) {
			/* A plain label within a function does not end it; an entry point does. */
			if (last_is_sized && !function.size && !(entry->rank & RANK_FUNCTION))
				return true;
			if (last_is_sized && function.size)
				function.size = MAX(function.size, last->size - distance);
			last->size = distance;
		}
	}
	function.size = function.size ? MIN(function.size, room) : room;
	(void)array_append(&table->functions, function);
	return entry->symbol.size != 0;
}

void symbol_table_finish(struct symbol_table *table)
{
	struct symbol_entry *entries = table->entries.items;
	bool last_is_sized = false;
	size_t kept = 0;

	array_sort(&table->entries, compare_entries);
	array_for_each(entry, &table->entries) {
		/* A file and its debug file name the same functions. */
		if (kept && compare_entries(entry, &entries[kept - 1]) == 0)
			continue;
		last_is_sized = add_function(table, entry, last_is_sized);
		entries[kept++] = *entry;
	}
	table->entries.count = kept;
}

void symbol_table_free(struct symbol_table *table)
{
	array_for_each(text, &table->texts)
		free(*text);
	array_free(&table->texts);
	array_free(&table->entries);
	array_free(&table->functions);
}

static int compare_offset(const void *key, const void *item)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct cst_symbol *function = item;

	return offset < function->offset ? -1 : offset - function->offset >= function->size;
}

const struct cst_symbol *symbol_table_at(const struct symbol_table *table, uint64_t offset)
{
	if (!table->functions.count)
		return NULL;
	return bsearch(&offset, table->functions.items, table->functions.count,
		       sizeof(struct cst_symbol), compare_offset);
}
