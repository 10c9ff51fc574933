/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/function-exits.h"

enum { WORD_SIZE = 4, MAX_PARTS = 16 };

struct exit_search {
	const struct code_reader *reader;
	struct code_span parts[MAX_PARTS];
	size_t part_count;
	struct function_exits exits;
};

/* RET, RETAA and RETAB. */
static bool is_return(uint32_t word)
{
	return (word & 0xfffffc1f) == 0xd65f0000 || (word & 0xfffffbff) == 0xd65f0bff;
}

/* BR, and its forms that authenticate the pointer. */
static bool is_indirect_jump(uint32_t word)
{
	return (word & 0xfefff000) == 0xd61f0000;
}

/* A switch adds an entry of its table to a base, in the register that it then jumps to. */
static bool is_table_jump(uint32_t before, uint32_t word)
{
	return (before & 0xff000000) == 0x8b000000 && (before & 31) == (word >> 5 & 31);
}

static int64_t displacement(uint32_t word, unsigned int low, unsigned int width)
{
	int64_t field = word >> low & ((1U << width) - 1), sign = 1LL << (width - 1);

	return ((field ^ sign) - sign) * WORD_SIZE;
}

/* The distance of B, B.cond, CBZ, CBNZ, TBZ or TBNZ. It is 0 for anything else. */
static int64_t jump_distance(uint32_t word)
{
	if ((word & 0xfc000000) == 0x14000000)
		return displacement(word, 0, 26);
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return displacement(word, 5, 19);
	return (word & 0x7e000000) == 0x36000000 ? displacement(word, 5, 14) : 0;
}

static void add_exit(struct function_exits *exits, uint64_t place, bool is_open_jump)
{
	exits->has_open_jump |= is_open_jump;
	if (exits->count == MAX_EXITS)
		exits->are_too_many = true;
	else
		exits->places[exits->count++] = place;
}

static void follow(struct exit_search *search, uint64_t from, uint64_t to)
{
	const struct code_reader *reader = search->reader;

	for (size_t i = 0; i < search->part_count; i++)
		if (to - search->parts[i].start < search->parts[i].size)
			return;
	if (search->part_count < MAX_PARTS &&
	    reader->find_function(reader->context, to, &search->parts[search->part_count]))
		search->part_count++;
	else
		add_exit(&search->exits, from, true);
}

static void scan(struct exit_search *search, struct code_span part)
{
	const struct code_reader *reader = search->reader;
	uint32_t before = 0, word;

	for (uint64_t place = part.start;
	     place - part.start < part.size && reader->read_word(reader->context, place, &word);
	     place += WORD_SIZE, before = word) {
		if (is_return(word))
			add_exit(&search->exits, place, false);
		else if (is_indirect_jump(word) && !is_table_jump(before, word))
			add_exit(&search->exits, place, true);
		else if (jump_distance(word))
			follow(search, place, place + jump_distance(word));
	}
}

struct function_exits function_exits_find(const struct code_reader *reader,
					  struct code_span function)
{
	struct exit_search search = { .reader = reader, .parts = { function }, .part_count = 1 };

	for (size_t i = 0; i < search.part_count; i++)
		scan(&search, search.parts[i]);
	return search.exits;
}
