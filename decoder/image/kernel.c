/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/kernel.h"

#include "decoder/image/elf-symbols.h"
#include "decoder/image/image-private.h"
#include "decoder/image/veneers.h"

/* The symbols by which recorders place the kernel, and the sections that they begin. */
static const struct {
	const char *symbol, *section;
} anchors[] = { { "_stext", ".text" }, { "_text", ".head.text" } };

static bool find_anchor(const struct elf_file *vmlinux, const char *wanted, uint64_t *address)
{
	GElf_Shdr section;

	if (elf_symbols_find(vmlinux, wanted, address))
		return true;
	for (size_t i = 0; i < COUNT_OF(anchors); i++) {
		if (strcmp(anchors[i].symbol, wanted) == 0 &&
		    elf_file_section(vmlinux, anchors[i].section, &section)) {
			*address = section.sh_addr;
			return true;
		}
	}
	return false;
}

bool kernel_slide(const struct elf_file *vmlinux, const char *symbols, uint64_t *slide)
{
	struct kallsyms kallsyms = { 0 };
	bool is_read = kallsyms_read(&kallsyms, symbols, NULL) == 0, is_found = false;

	for (size_t i = 0; is_read && i < COUNT_OF(anchors) && !is_found; i++) {
		const struct kernel_symbol *live = kallsyms_find(&kallsyms, anchors[i].symbol);
		uint64_t linked;

		is_found = live && find_anchor(vmlinux, anchors[i].symbol, &linked);
		if (is_found)
			*slide = live->address - linked;
	}
	kallsyms_free(&kallsyms);
	return is_found;
}

static int map_missing_kernel(uint32_t index, const struct kernel_place *place,
			      history_log *history, struct cst_error **error)
{
	/* A recorder that was not told where the kernel is claims every address for it. */
	const uint64_t upper_half = 1ULL << 63;
	struct history_event map = { .kind = HISTORY_MAP,
				     .pid = PID_EVERY,
				     .tid = TID_UNKNOWN,
				     .address = place->start ?: upper_half,
				     .size = place->start ? place->size : upper_half,
				     .image = index };

	return array_append(history, map) ? 0 : error_no_memory(error);
}

int image_set_map_kernel(struct image_set *set, uint32_t index, const struct kernel_place *place,
			 history_log *history, struct cst_error **error)
{
	const struct elf_file *vmlinux = image_file(image_set_get(set, index));
	uint64_t linked = place->symbol_address;

	set->is_kernel_mapped = true;
	if (!vmlinux)
		return map_missing_kernel(index, place, history, error);
	if (place->symbol_address && place->symbol[0] &&
	    !find_anchor(vmlinux, place->symbol, &linked)) {
		error_set(error, CST_ERROR_BAD_INPUT,
			  "%s has no symbol %s, by which the capture places the kernel",
			  vmlinux->path, place->symbol);
		return error_hint(error,
				  "give --vmlinux the kernel as it was linked, not stripped");
	}
	set->kernel = (struct placed_kernel){ vmlinux, place->symbol_address - linked };
	return image_set_map_whole(set, index, set->kernel.slide, 0, history, error);
}

int image_set_map_vmlinux(struct image_set *set, history_log *history, struct cst_error **error)
{
	const struct cst_image *recorded = NULL;
	const struct elf_file *vmlinux;
	uint64_t slide = 0;
	int index;

	if (!set->search.vmlinux || set->is_kernel_mapped)
		return 0;
	array_for_each(image, &set->images)
		if (!recorded &&
		    ((*image)->description.symbols || is_kernel_path((*image)->description.path)))
			recorded = *image;
	/* The kernel patches its code as it runs, so the copy is the better of the two. */
	if (recorded && image_file(recorded))
		return 0;
	index = image_set_add_file(set, set->search.vmlinux, error);
	if (index < 0)
		return -1;
	vmlinux = image_file(image_set_get(set, index));
	if (recorded && recorded->description.build_id &&
	    !cst_build_id_matches(recorded->description.build_id, vmlinux->build_id.text))
		return error_set(error, CST_ERROR_BAD_INPUT, "%s is not the traced build, %s",
				 vmlinux->path, recorded->description.build_id);
	if (recorded && recorded->description.symbols)
		kernel_slide(vmlinux, recorded->description.symbols, &slide);
	return image_set_map_whole(set, index, slide, 0, history, error);
}

static void add_veneers(struct symbol_table *table, const struct kallsyms *kallsyms,
			const struct image_description *description, const struct elf_file *memory)
{
	const struct span all = { memory->bytes, memory->size };

	if (!memory->elf && !is_kernel_path(description->path))
		veneer_symbols_add(table, kallsyms, all,
				   (struct cst_segment){ .address = description->address });
	array_for_each(segment, &memory->segments)
		veneer_symbols_add(table, kallsyms,
				   span_first(span_from(all, segment->offset), segment->size),
				   *segment);
}

void kernel_symbols_add(struct symbol_table *table, const struct image_description *description,
			const struct elf_file *memory)
{
	struct cst_segment whole = { description->address, 0, memory->size, true };
	struct kallsyms kallsyms = { 0 };

	if (kallsyms_read(&kallsyms, description->symbols, NULL) < 0 ||
	    !symbol_table_keep(table, TAKE(kallsyms.text)))
		kallsyms.symbols.count = 0;
	array_for_each(symbol, &kallsyms.symbols) {
		const struct cst_segment *segment =
			memory->elf ? elf_file_segment_at(memory, symbol->address) : &whole;
		bool is_local = symbol->type == 't';

		if (!segment || symbol->address < segment->address ||
		    !kernel_symbol_is_code(symbol))
			continue;
		symbol_table_add(table,
				 (struct symbol_entry){
					 { symbol->name,
					   segment->offset + (symbol->address - segment->address),
					   symbol->size },
					 segment->offset + segment->size,
					 RANK_FUNCTION + (is_local ? RANK_LOCAL : RANK_GLOBAL) });
	}
	add_veneers(table, &kallsyms, description, memory);
	kallsyms_free(&kallsyms);
}
