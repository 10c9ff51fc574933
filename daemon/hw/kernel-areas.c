/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/kernel-areas.h"

#include <string.h>

#include "common/util/file.h"
#include "common/util/text.h"

enum { MAX_LIST_SIZE = 16 << 20, MAX_AREA_SIZE = 128 << 20, MAX_PACKS = 64, PIECE = 4096 };

/* Nothing gives an area's size. But an unmapped page follows each, and that reads as zeros. */
static void visit_area(const struct kcore *kcore, const char *module, uint64_t address,
		       kernel_area_visitor *visit, void *context)
{
	static const uint8_t zeros[PIECE];
	uint64_t start = address - address % getpagesize(), size = 0;
	uint8_t bytes[PIECE];

	while (address && size < MAX_AREA_SIZE && kcore_read(kcore, start + size, bytes, PIECE) &&
	       memcmp(bytes, zeros, PIECE) != 0)
		size += PIECE;
	if (size)
		visit(context, module, start, size);
}

static uint64_t section_address(int root, const char *module, const char *section)
{
	cleanup_free char *path = text_format("sys/module/%s/sections/%s", module, section);
	cleanup_free char *text = path ? file_read_text(root, path, PIECE, NULL, NULL) : NULL;

	return text ? strtoull(text, NULL, 16) : 0;
}

static uint64_t text_address(int root, const char *module)
{
	return section_address(root, module, ".text")
		       ?: section_address(root, module, ".exit.text");
}

void kernel_areas_of_new_modules(const struct kcore *kcore, kernel_area_visitor *visit,
				 void *context)
{
	cleanup_free char *modules =
		file_read_text(kcore->root, "proc/modules", MAX_LIST_SIZE, NULL, NULL);

	for (char *rest = modules, *line; (line = strsep(&rest, "\n"));) {
		/* The newest comes first, and may have finished starting. */
		bool is_new = line == modules || strstr(line, " Loading ");
		const char *name = strsep(&line, " ");

		if (!is_new)
			continue;
		visit_area(kcore, name, text_address(kcore->root, name), visit, context);
		if (line && strstr(line, " Loading "))
			visit_area(kcore, name, section_address(kcore->root, name, ".init.text"),
				   visit, context);
	}
}

bool kernel_areas_have_module(int root, const char *module, uint64_t address, uint64_t size)
{
	return text_address(root, module) - address < size ||
	       section_address(root, module, ".init.text") - address < size;
}

void kernel_areas_of_bpf(const struct kcore *kcore, uint64_t list, kernel_area_visitor *visit,
			 void *context)
{
	struct {
		uint64_t next, previous, memory;
	} pack;

	if (!kcore_read(kcore, list, &pack.next, sizeof(pack.next)))
		return;
	for (int i = 0; i < MAX_PACKS && pack.next != list &&
			kcore_read(kcore, pack.next, &pack, sizeof(pack));
	     i++)
		visit_area(kcore, "bpf", pack.memory, visit, context);
}
