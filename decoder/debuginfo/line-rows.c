/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/line-rows.h"

#include <dwarf.h>

#include "common/util/dwarf-cursor.h"
#include "common/util/elf-section.h"
#include "common/util/sorted.h"

enum { LAST_OPCODE = 255 };

struct line_program {
	struct dwarf_cursor code;
	struct dwarf_cursor operand_counts; /* of the standard opcodes, from 1 */
	uint8_t address_step, line_range, opcode_base;
	int8_t line_base;
	struct line_row initial, state;

	const struct debug_unit *unit;
	line_rows *rows;
	size_t whole_count; /* of rows in sequences that have ended */
	bool is_out_of_memory;
};

/* libdw has already unpacked a compressed section in place. */
static struct dwarf_cursor table_of(const struct debug_info *info, struct debug_unit *unit)
{
	Elf *elf = dwarf_getelf(info->dwarf);
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".debug_line", &header)
					     ?: elf_section_named(elf, ".zdebug_line", &header),
				     NULL);
	struct dwarf_cursor section = { 0 };

	if (data && data->d_buf && dwarf_hasattr(&unit->die, DW_AT_stmt_list)) {
		section.at = data->d_buf;
		section.end = section.at + data->d_size;
		cursor_take(&section, die_number(&unit->die, DW_AT_stmt_list));
	}
	return section;
}

static bool read_header(struct line_program *program, struct dwarf_cursor table)
{
	uint64_t length = cursor_fixed(&table, 4), version;
	unsigned int offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	struct dwarf_cursor header;

	program->code = cursor_take(&table, offset_size == 8 ? cursor_fixed(&table, 8) : length);
	version = cursor_fixed(&program->code, 2);
	cursor_take(&program->code, version >= 5 ? 2 : 0); /* the sizes of an address */
	header = cursor_take(&program->code, cursor_fixed(&program->code, offset_size));
	program->address_step = cursor_fixed(&header, 1);
	cursor_take(&header, version >= 4); /* for VLIW machines */
	program->initial = (struct line_row){ .file = 1,
					      .line = 1,
					      .starts_statement = cursor_fixed(&header, 1) };
	program->line_base = (int8_t)cursor_fixed(&header, 1);
	program->line_range = cursor_fixed(&header, 1);
	program->opcode_base = cursor_fixed(&header, 1);
	program->operand_counts = header;
	program->state = program->initial;
	return program->line_range && program->opcode_base;
}

static void emit_row(struct line_program *program)
{
	program->is_out_of_memory |= !array_append(program->rows, program->state);
	program->state.discriminator = 0;
}

static void end_sequence(struct line_program *program)
{
	line_rows *rows = program->rows;
	uint64_t end = program->state.address;
	size_t first = program->whole_count;

	if (first < rows->count &&
	    !debug_unit_keeps(program->unit, rows->items[first].address, end))
		rows->count = first;
	for (size_t i = rows->count; i-- > first; end = rows->items[i].address)
		rows->items[i].size = end - MIN(end, rows->items[i].address);
	program->whole_count = rows->count;
	program->state = program->initial;
}

static void run_extended(struct line_program *program)
{
	struct dwarf_cursor operands = cursor_take(&program->code, cursor_leb128(&program->code));
	uint8_t opcode = cursor_fixed(&operands, 1);

	if (opcode == DW_LNE_set_address) {
		program->state.address = cursor_fixed(&operands, sizeof(uint64_t));
	} else if (opcode == DW_LNE_set_discriminator) {
		program->state.discriminator = cursor_leb128(&operands);
	} else if (opcode == DW_LNE_end_sequence) {
		end_sequence(program);
	}
}

static void skip_operands(struct line_program *program, uint8_t opcode)
{
	struct dwarf_cursor counts = program->operand_counts;

	cursor_take(&counts, opcode - 1);
	for (uint64_t left = cursor_fixed(&counts, 1); left; left--)
		cursor_leb128(&program->code);
}

static void advance(struct line_program *program, uint64_t steps)
{
	program->state.address += steps * program->address_step;
}

static void run_standard(struct line_program *program, uint8_t opcode)
{
	struct line_row *state = &program->state;

	switch (opcode) {
	case 0:
		return run_extended(program);
	case DW_LNS_copy:
		return emit_row(program);
	case DW_LNS_advance_pc:
		return advance(program, cursor_leb128(&program->code));
	case DW_LNS_const_add_pc:
		return advance(program, (LAST_OPCODE - program->opcode_base) / program->line_range);
	case DW_LNS_fixed_advance_pc:
		state->address += cursor_fixed(&program->code, 2);
		return;
	case DW_LNS_advance_line:
		state->line += (uint32_t)cursor_signed_leb128(&program->code);
		return;
	case DW_LNS_set_file:
		state->file = cursor_leb128(&program->code);
		return;
	case DW_LNS_negate_stmt:
		state->starts_statement = !state->starts_statement;
		return;
	default:
		return skip_operands(program, opcode);
	}
}

bool line_rows_read(const struct debug_info *info, struct debug_unit *unit, line_rows *rows)
{
	struct line_program program = { .unit = unit, .rows = rows, .whole_count = rows->count };
	struct dwarf_cursor table = table_of(info, unit);

	if (!table.at || !read_header(&program, table))
		return true;
	while (program.code.at < program.code.end) {
		uint8_t opcode = *program.code.at++;

		if (opcode < program.opcode_base) {
			run_standard(&program, opcode);
			continue;
		}
		opcode -= program.opcode_base;
		advance(&program, opcode / program.line_range);
		program.state.line += program.line_base + opcode % program.line_range;
		emit_row(&program);
	}
	rows->count = program.whole_count;
	return !program.is_out_of_memory;
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->size, b->size);
}

const struct line_row *line_rows_find(const struct debug_info *info, struct debug_unit *unit,
				      uint64_t address)
{
	const struct line_row *rows;
	size_t count;

	if (!unit->has_rows) {
		unit->has_rows = true;
		if (!line_rows_read(info, unit, &unit->rows))
			array_free(&unit->rows);
		array_sort(&unit->rows, compare_rows);
	}
	rows = unit->rows.items;
	count = PARTITION_POINT(i, unit->rows.count, rows[i].address <= address);
	return count && address - rows[count - 1].address < rows[count - 1].size ? &rows[count - 1]
										 : NULL;
}
