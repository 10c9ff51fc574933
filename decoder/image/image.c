/* SPDX-License-Identifier: Apache-2.0 */
/* One image. Each part of it is read when it is first asked for. */
#include "common/format/runtime-names.h"
#include "common/util/text.h"
#include "decoder/image/elf-symbols.h"
#include "decoder/image/generated.h"
#include "decoder/image/go-symbols.h"
#include "decoder/image/image-private.h"
#include "decoder/image/kernel.h"
#include "decoder/image/maps.h"
#include "decoder/image/mini-debug-info.h"
#include "decoder/image/patch-sites.h"
#include "decoder/image/plt.h"

/* Callers hold images as constant, since nothing that they can see ever changes. */
static void once(const struct cst_image *image, const atomic_bool *is_done,
		 void (*work)(struct cst_image *))
{
	if (atomic_load_explicit(is_done, memory_order_acquire))
		return;
	pthread_mutex_lock(&image->set->lock);
	if (!atomic_load(is_done))
		work((struct cst_image *)image);
	atomic_store((atomic_bool *)is_done, true);
	pthread_mutex_unlock(&image->set->lock);
}

static void locate(struct cst_image *image)
{
	uint64_t module_address = image->description.module_address;
	cleanup_error struct cst_error *error = NULL;

	image->found = search_code(&image->set->search, &image->description);
	if (!image->found.file || !module_address ||
	    module_load(image->found.file, module_address, &image->set->kernel, &error) == 0)
		return;
	elf_file_free(image->found.file);
	image->found =
		(struct search_result){ .problem = text_format("%s; record with perf's --kcore",
							       cst_error_message(error)) };
}

static const struct search_result *found(const struct cst_image *image)
{
	once(image, &image->is_located, locate);
	return &image->found;
}

const struct elf_file *image_file(const struct cst_image *image)
{
	return found(image)->file;
}

const struct image_description *image_described(const struct cst_image *image)
{
	return &image->description;
}

const char *cst_image_path(const struct cst_image *image)
{
	return image->description.path;
}

const char *cst_image_name(const struct cst_image *image)
{
	return path_last_part(image->description.path);
}

const char *cst_image_build_id(const struct cst_image *image)
{
	const struct elf_file *file;

	if (image->description.build_id)
		return image->description.build_id;
	file = image_file(image);
	return file && file->build_id.text[0] ? file->build_id.text : NULL;
}

const char *cst_image_file(const struct cst_image *image)
{
	const struct elf_file *file = image_file(image);

	return file ? file->path : NULL;
}

const char *cst_image_problem(const struct cst_image *image)
{
	return image_file(image) ? NULL : image->found.problem ?: "out of memory";
}

const uint8_t *cst_image_bytes(const struct cst_image *image, uint64_t *size)
{
	const struct elf_file *file = image_file(image);

	*size = file ? file->size : 0;
	return file ? file->bytes : NULL;
}

bool cst_image_is_elf(const struct cst_image *image)
{
	const struct elf_file *file = image_file(image);

	return file && file->elf;
}

bool cst_image_is_fixed(const struct cst_image *image)
{
	return cst_image_is_elf(image) && image_file(image)->header.e_type == ET_EXEC;
}

bool cst_image_is_module(const struct cst_image *image)
{
	return image->description.module_address;
}

static void list_patch_sites(struct cst_image *image)
{
	patch_sites_add_vmlinux(image->found.file);
	patch_sites_sort(image->found.file);
}

const struct cst_image *image_narrow(const struct cst_image *image, uint64_t offset,
				     uint64_t *start, uint64_t *end)
{
	/* A vDSO has the same tables, but it is always copied from memory, after the patching. */
	if (!cst_image_is_elf(image) || maps_names_vdso(cst_image_path(image)))
		return image;
	once(image, &image->has_patch_sites, list_patch_sites);
	return patch_sites_narrow(image->found.file, offset, start, end) ? &image->set->patched_code
									 : image;
}

bool image_is_anonymous(const struct cst_image *image)
{
	return is_anonymous_path(cst_image_path(image));
}

bool image_is_generated(const struct cst_image *image)
{
	return image_is_anonymous(image) || jitdump_pid(cst_image_path(image));
}

bool image_describes_code(const struct cst_image *image)
{
	return image->description.file && describes_code(cst_image_path(image));
}

bool image_is_live_kernel(const struct cst_image *image)
{
	return (image->description.address || image->description.symbols) &&
	       image->description.file;
}

bool image_has_interpreter(const struct cst_image *image)
{
	return cst_image_is_elf(image) && image_file(image)->has_interpreter;
}

bool cst_image_entry(const struct cst_image *image, uint64_t *offset)
{
	const uint64_t thumb_bit = 1;

	return cst_image_is_elf(image) && image_file(image)->header.e_entry &&
	       cst_image_offset_of(image, image_file(image)->header.e_entry & ~thumb_bit, offset);
}

enum image_origin image_origin(const struct cst_image *image)
{
	return found(image)->origin;
}

bool image_is_verified(const struct cst_image *image)
{
	const struct elf_file *file = image_file(image);

	return file && image->description.build_id &&
	       cst_build_id_matches(image->description.build_id, file->build_id.text);
}

const struct cst_segment *cst_image_segments(const struct cst_image *image, size_t *count)
{
	const struct elf_file *file = image_file(image);

	*count = file ? file->segments.count : 0;
	return file ? file->segments.items : NULL;
}

static uint64_t link_bias(const struct cst_image *image)
{
	return image->description.symbols && cst_image_debug_file(image) ? image->link_bias : 0;
}

uint64_t cst_image_link_address(const struct cst_image *image, uint64_t offset)
{
	size_t count;
	const struct cst_segment *segments = cst_image_segments(image, &count);

	for (size_t i = 0; i < count; i++)
		if (offset - segments[i].offset < segments[i].size)
			return segments[i].address + (offset - segments[i].offset) +
			       link_bias(image);
	return offset + link_bias(image);
}

bool cst_image_offset_of(const struct cst_image *image, uint64_t link_address, uint64_t *offset)
{
	const struct elf_file *file = image_file(image);
	const struct cst_segment *segment;

	link_address -= link_bias(image);
	segment = file ? elf_file_segment_at(file, link_address) : NULL;
	*offset = segment ? segment->offset + (link_address - segment->address) : link_address;
	return segment || (file && !file->segments.count && link_address < file->size);
}

static bool has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return file && (elf_file_section(file, ".debug_info", &header) ||
			elf_file_section(file, ".zdebug_info", &header));
}

static void find_debug_file(struct cst_image *image)
{
	const struct image_description *description = &image->description;
	const struct elf_file *file = image->found.file;
	uint64_t slide = 0;

	if (has_dwarf(file)) {
		image->dwarf_path = file->path;
		return;
	}
	image->debug_file = search_debug(&image->set->search, description, file);
	if (!has_dwarf(image->debug_file) ||
	    (description->symbols && image->debug_file->header.e_type != ET_REL &&
	     !kernel_slide(image->debug_file, description->symbols, &slide)))
		return;
	image->dwarf_path = image->debug_file->path;
	image->link_bias = (file->elf ? 0 : description->address) - slide;
}

const char *cst_image_debug_file(const struct cst_image *image)
{
	if (image_file(image) && (cst_image_is_elf(image) || image->description.symbols))
		once(image, &image->has_debug_file, find_debug_file);
	return image->dwarf_path;
}

const char *cst_image_symbol_file(const struct cst_image *image)
{
	cst_image_debug_file(image);
	return image->debug_file ? image->debug_file->path : NULL;
}

static void read_code_map(struct cst_image *image)
{
	code_map_read(&image->code_map, image->debug_file ?: image->found.file);
}

enum cst_isa cst_image_isa_at(const struct cst_image *image, uint64_t link_address, uint64_t *end)
{
	cst_image_debug_file(image);
	once(image, &image->has_code_map, read_code_map);
	return code_map_at(&image->code_map, link_address, end);
}

static void read_elf_symbols(struct cst_image *image, const struct elf_file *file)
{
	GElf_Shdr header;

	elf_symbols_add(&image->symbols, file, file);
	if (image->description.module_address)
		return;
	if (image->debug_file)
		elf_symbols_add(&image->symbols, image->debug_file, file);
	else if (!elf_file_section_of_type(file, SHT_SYMTAB, &header))
		go_symbols_add(&image->symbols, file);
	if (!image->debug_file && (image->name_file = mini_debug_info_open(file)))
		elf_symbols_add(&image->symbols, image->name_file, file);
	plt_symbols_add(&image->symbols, file);
}

static struct span bytes_of(const struct elf_file *file)
{
	return (struct span){ file->bytes, file->size };
}

static void read_symbols(struct cst_image *image)
{
	const struct image_description *description = &image->description;
	const struct elf_file *file = image->found.file;

	if (file && description->symbols)
		kernel_symbols_add(&image->symbols, description, file);
	else if (file && file->elf)
		read_elf_symbols(image, file);
	else if (file && jitdump_pid(description->path))
		jitdump_symbols_add(&image->symbols, bytes_of(file));
	else if (description->perf_map &&
		 (image->name_file = elf_file_open(description->perf_map, NULL)))
		perf_map_symbols_add(&image->symbols, bytes_of(image->name_file));
	symbol_table_finish(&image->symbols);
}

static const struct symbol_table *symbols_of(const struct cst_image *image)
{
	cst_image_debug_file(image);
	once(image, &image->has_symbols, read_symbols);
	return &image->symbols;
}

bool cst_image_symbol(const struct cst_image *image, uint64_t offset, struct cst_symbol *symbol)
{
	const struct cst_symbol *function = symbol_table_at(symbols_of(image), offset);

	if (function)
		*symbol = *function;
	return function;
}

bool cst_image_list_symbol(const struct cst_image *image, size_t index, struct cst_symbol *symbol)
{
	const struct symbol_table *table = symbols_of(image);
	const struct cst_symbol *function;

	if (index >= table->entries.count)
		return false;
	*symbol = table->entries.items[index].symbol;
	function = symbol->size ? NULL : symbol_table_at(table, symbol->offset);
	if (function)
		symbol->size = function->offset + function->size - symbol->offset;
	return true;
}

bool cst_image_find_symbol(const struct cst_image *image, const char *name, size_t *cursor,
			   struct cst_symbol *symbol)
{
	while (cst_image_list_symbol(image, (*cursor)++, symbol))
		if (strcmp(symbol->name, name) == 0)
			return true;
	return false;
}

bool cst_image_is_live(const struct cst_image *image)
{
	return image_is_live_kernel(image) || image_is_generated(image);
}
