/* SPDX-License-Identifier: Apache-2.0 */
/* The counted lists of AutoFDO and LLVM, which differ in how they name an instruction. */
#include "decoder/output/pgo/compiler-profiles.h"

enum {
	LLVM_PAGE_SIZE = 4096, /* whatever the traced machine's */
	LLVM_EXTERNAL_ADDRESS = 1,
};

struct lists {
	const struct count_tables *tables;
	const struct target_binary *target;
	const struct cst_image *file; /* the ELF file that the consumer reads */
	bool is_llvm;
	uint64_t base;
	struct writer *out;
};

int compiler_profile_check(const struct target_binary *target, struct cst_error **error)
{
	if (cst_image_is_elf(target->image) ||
	    (target->named && cst_image_debug_file(target->image)))
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT, "the capture holds %s as plain bytes, not as ELF",
		  cst_image_name(target->image));
	return error_hint(error, "give its ELF file with --image, or for a kernel give --binary "
				 "a vmlinux with debug information");
}

static uint64_t name_of(const struct lists *lists, uint64_t offset)
{
	uint64_t address = cst_image_link_address(lists->target->image, offset);

	if (lists->is_llvm)
		return address - lists->base;
	cst_image_offset_of(lists->file, address, &offset);
	return offset;
}

static char *put_bare_hex(char *at, uint64_t value)
{
	return put_hex_digits(at, value, hex_width(value));
}

/* With no @separator there is no @to. */
static void write_count(struct writer *out, uint64_t from, const char *separator, uint64_t to,
			uint64_t count)
{
	char *at = put_bare_hex(writer_reserve(out, (size_t)4 * DIGITS_ROOM), from);

	if (separator)
		at = put_bare_hex(stpcpy(at, separator), to);
	at = put_decimal(put_literal(at, ":"), count);
	writer_commit(out, put_literal(at, "\n"));
}

static void write_ranges(const struct lists *lists)
{
	uint32_t index = lists->target->index;
	size_t length = 0;

	array_for_each(range, &lists->tables->ranges)
		length += range->image == index;
	writer_format(lists->out, "%zu\n", length);
	array_for_each(range, &lists->tables->ranges)
		if (range->image == index)
			write_count(lists->out, name_of(lists, range->offset), "-",
				    name_of(lists, range_last(range)), range->runs);
}

/* LLVM also takes calls from outside, which give a library's functions their entry counts. */
static bool is_listed(const struct lists *lists, const struct edge_count *edge)
{
	return edge->to_image == lists->target->index &&
	       (edge->from_image == edge->to_image ||
		(lists->is_llvm && !(edge->flags & CST_RANGE_RETURN)));
}

static void write_branches(const struct lists *lists)
{
	size_t length = 0;

	array_for_each(edge, &lists->tables->edges)
		length += is_listed(lists, edge);
	writer_format(lists->out, "%zu\n", length);
	array_for_each(edge, &lists->tables->edges)
		if (is_listed(lists, edge))
			write_count(lists->out,
				    edge->from_image == edge->to_image
					    ? name_of(lists, edge->from)
					    : LLVM_EXTERNAL_ADDRESS - lists->base,
				    "->", name_of(lists, edge->to), edge->count);
}

static struct lists lists_of(const struct count_tables *tables, const struct target_binary *target,
			     struct writer *out)
{
	return (struct lists){
		.tables = tables,
		.target = target,
		.file = cst_image_is_elf(target->image) ? target->image : target->named,
		.out = out,
	};
}

int autofdo_write(const struct count_tables *tables, const struct target_binary *target,
		  struct writer *out, struct cst_error **error)
{
	struct lists lists = lists_of(tables, target, out);
	instruction_counts counts = { 0 };
	int result = instruction_counts_add_up(&counts, tables, target, error);

	if (result == 0) {
		write_ranges(&lists);
		writer_format(out, "%zu\n", counts.count);
		array_for_each(count, &counts)
			write_count(out, name_of(&lists, count->offset), NULL, 0, count->runs);
		write_branches(&lists);
	}
	array_free(&counts);
	return result;
}

int llvm_profile_write(const struct count_tables *tables, const struct target_binary *target,
		       struct writer *out, UNUSED struct cst_error **error)
{
	struct lists lists = lists_of(tables, target, out);
	size_t count;
	const struct cst_segment *segments = cst_image_segments(lists.file, &count);

	lists.is_llvm = true;
	while (count--)
		if (segments[count].is_executable)
			lists.base = segments[count].address / LLVM_PAGE_SIZE * LLVM_PAGE_SIZE;
	write_ranges(&lists);
	write_branches(&lists);
	return 0;
}
