/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/instruction-counts.h"

#include <cstrace/instruction.h>

#include "common/util/sorted.h"

/* Ranges come in order, so each one overlaps only the end of what is there. */
static bool add_range(instruction_counts *counts, const struct range_count *range,
		      const uint8_t *bytes)
{
	size_t i = counts->count;

	while (i && counts->items[i - 1].offset >= range->offset)
		i--;
	for (uint64_t offset = range->offset; offset <= range_last(range);
	     offset += cst_instruction_size(bytes + offset, range->isa)) {
		while (i < counts->count && counts->items[i].offset < offset)
			i++;
		if (i == counts->count &&
		    !array_append(counts, (struct instruction_count){ .offset = offset }))
			return false;
		/* Otherwise it starts inside another instruction, which no compiler does. */
		if (counts->items[i].offset == offset) {
			counts->items[i].runs += range->runs;
			counts->items[i].taken += offset == range_last(range) ? range->taken : 0;
		}
	}
	return true;
}

int instruction_counts_add_up(instruction_counts *counts, const struct count_tables *tables,
			      const struct target_binary *target, struct cst_error **error)
{
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(target->image, &size);

	/* Another capture's copy of the build can be longer than this one. */
	array_for_each(range, &tables->ranges)
		if (range->image == target->index && range->offset + range->size <= size &&
		    !add_range(counts, range, bytes))
			return error_no_memory(error);
	return 0;
}

struct instruction_count instruction_counts_at(const instruction_counts *counts, uint64_t offset)
{
	size_t i = PARTITION_POINT(at, counts->count, counts->items[at].offset < offset);

	return i < counts->count && counts->items[i].offset == offset
		       ? counts->items[i]
		       : (struct instruction_count){ .offset = offset };
}
