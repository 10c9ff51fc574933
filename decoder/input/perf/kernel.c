/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's code: the copy that `perf record --kcore` made, or vmlinux and the modules. */
#include "decoder/image/kernel.h"
#include "common/util/text.h"
#include "decoder/input/perf/reader.h"

static int compare_maps(const void *left, const void *right)
{
	const struct history_event *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->image, b->image);
}

/* The name of the kernel's mapping ends with a symbol, whose address perf puts in the offset. */
static int map_vmlinux(struct perf_reader *reader, const struct history_event *map,
		       struct cst_error **error)
{
	const struct mapped_file *file = &reader->files.items[map->image];
	struct kernel_place place = { .start = map->address,
				      .size = map->size,
				      .symbol = file->path + strlen(KERNEL_IMAGE),
				      .symbol_address = map->offset ?: map->address };
	struct image_description wanted = { .path = KERNEL_IMAGE, .build_id = file->build_id };
	int image = perf_add_image(reader, wanted, error);

	if (image < 0)
		return -1;
	return image_set_map_kernel(reader->capture->images, image, &place,
				    &reader->capture->history, error);
}

static int map_module(struct perf_reader *reader, struct history_event map,
		      struct cst_error **error)
{
	const struct mapped_file *file = &reader->files.items[map.image];
	struct image_description wanted = { .path = file->path,
					    .build_id = file->build_id,
					    .module_address = map.address };
	int image = perf_add_image(reader, wanted, error);

	if (image < 0)
		return -1;
	map.image = image;
	map.time_ns = map.offset = 0;
	return array_append(&reader->capture->history, map) ? 0 : error_no_memory(error);
}

static int map_kcore(struct perf_reader *reader, const char *directory, struct cst_error **error)
{
	struct cst_capture *capture = reader->capture;
	cleanup_free char *kcore = text_format("%s/kcore_dir/kcore", directory);
	cleanup_free char *symbols = text_format("%s/kcore_dir/kallsyms", directory);
	struct image_description wanted = { .path = KERNEL_IMAGE,
					    .file = kcore,
					    .symbols = symbols };
	cleanup_error struct cst_error *cause = NULL;
	int image;

	if (!kcore || !symbols)
		return error_no_memory(error);
	if (access(kcore, F_OK) < 0 && errno == ENOENT)
		return 0;
	image = perf_add_image(reader, wanted, error);
	if (image >= 0 &&
	    image_set_map_whole(capture->images, image, 0, 0, &capture->history, &cause) < 0)
		capture_warn(capture, "%s", cst_error_message(cause));
	return image < 0 ? -1 : !cause;
}

static int map_code(struct perf_reader *reader, const char *directory, struct cst_error **error)
{
	const history_log *maps = &reader->kernel_maps;
	int has_kcore = directory ? map_kcore(reader, directory, error) : 0;
	bool has_vmlinux = false;

	if (has_kcore)
		return MIN(has_kcore, 0);
	array_sort(&reader->kernel_maps, compare_maps);
	for (size_t i = 0; i < maps->count && !has_vmlinux; i++) {
		has_vmlinux = is_kernel_path(reader->files.items[maps->items[i].image].path);
		if (has_vmlinux && map_vmlinux(reader, &maps->items[i], error) < 0)
			return -1;
	}
	/* A module's size counts its data too, so each one replaces the end of the one below. */
	array_for_each(map, maps)
		if (map->address && !is_kernel_path(reader->files.items[map->image].path) &&
		    map_module(reader, *map, error) < 0)
			return -1;
	return 0;
}

int perf_map_kernel(struct perf_reader *reader, const char *directory, struct cst_error **error)
{
	enum { THREAD_IN_VMID = 15 };
	history_log *history = &reader->capture->history;
	size_t first = history->count;

	if (map_code(reader, directory, error) < 0)
		return -1;
	if (!reader->units.count ||
	    !BIT(reader->units.items[0].unit.registers[CST_TRCCONFIGR], THREAD_IN_VMID))
		return 0;
	/* This kernel ran at EL2. What ran at EL1 was a guest, with other code at its addresses. */
	for (size_t i = first; i < history->count; i++)
		history->items[i].spaces =
			SPACE_EL2_NON_SECURE | SPACE_EL2_SECURE | SPACE_EL2_REALM;
	return 0;
}
