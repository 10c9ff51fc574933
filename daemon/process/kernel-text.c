/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/kernel-text.h"

#include <fcntl.h>

#include "common/util/file.h"
#include "common/util/text.h"
#include "daemon/hw/clock.h"
#include "daemon/hw/kernel-areas.h"
#include "daemon/hw/kpti.h"

enum {
	COPY_SIZE = 64 << 10,
	MAX_NOTES_SIZE = 64 << 10,
	/* No symbol says where a module's last function and its PLT end. */
	LAST_FUNCTION_ROOM = 64 << 10,
};

static int copy_range(int from, uint64_t offset, uint64_t size, struct cst_error **error)
{
	cleanup_close int copy = file_open_scratch(error);
	uint8_t bytes[COPY_SIZE];

	for (uint64_t done = 0; copy >= 0 && done < size; done += COPY_SIZE) {
		size_t piece = MIN(COPY_SIZE, size - done);

		if (file_read_at(from, "/proc/kcore", bytes, piece, offset + done, error) < 0 ||
		    file_write_all(copy, "a copy of the kernel's code", bytes, piece, error) < 0)
			return -1;
	}
	return take_fd(&copy);
}

struct build_id kernel_text_build_id(int root, const char *module)
{
	cleanup_free char *path =
		module ? text_format("sys/module/%s/notes/.note.gnu.build-id", module)
		       : strdup("sys/kernel/notes");
	size_t size = 0;
	cleanup_free char *notes =
		path ? file_read_text(root, path, MAX_NOTES_SIZE, &size, NULL) : NULL;

	return notes ? build_id_from_notes(notes, size) : (struct build_id){ "" };
}

/* The code runs from @start to @end, and can be read at @source. */
static int save_range(struct kernel_text *text, const struct kcore *kcore, const char *module,
		      uint64_t start, uint64_t end, uint64_t source, struct cst_error **error)
{
	cleanup_free char *name = text_format("[%s]", module ?: "kernel.kallsyms");
	struct history_event mapping = { .kind = HISTORY_MAP,
					 .pid = PID_EVERY,
					 .tid = TID_UNKNOWN,
					 .address = start,
					 .size = end - start };
	struct code_file *file;
	uint64_t offset;
	int copy = -1;

	if (!name)
		return error_no_memory(error);
	if (kcore_find(kcore, source, source + (end - start), &offset) &&
	    (copy = copy_range(kcore->fd, offset, end - start, error)) < 0)
		return -1;
	file = code_files_adopt(&text->files, name, copy);
	if (!file)
		return error_no_memory(error);
	file->address = start;
	file->build_id = kernel_text_build_id(kcore->root, module);
	mapping.image = file->id;
	return array_append(&text->mappings, mapping) ? 0 : error_no_memory(error);
}

static bool continues(const struct kernel_symbol *symbol, const struct kernel_symbol *next)
{
	return next->module && kernel_symbol_is_code(next) &&
	       strcmp(symbol->module, next->module) == 0 &&
	       next->address - symbol->address <= LAST_FUNCTION_ROOM;
}

/* Each run of one module's functions is an image. BPF programs count as a module. */
static int save_modules(struct kernel_text *text, const struct kcore *kcore,
			const struct kallsyms *kallsyms, struct cst_error **error)
{
	const struct kernel_symbol *symbols = kallsyms->symbols.items;

	for (size_t first = 0, last; first < kallsyms->symbols.count; first = last + 1) {
		last = first;
		if (!symbols[first].module || !kernel_symbol_is_code(&symbols[first]))
			continue;
		while (last + 1 < kallsyms->symbols.count &&
		       continues(&symbols[last], &symbols[last + 1]))
			last++;
		if (save_range(text, kcore, symbols[first].module, symbols[first].address,
			       symbols[last].address +
				       MIN(symbols[last].size ?: UINT64_MAX, LAST_FUNCTION_ROOM),
			       symbols[first].address, error) < 0)
			return -1;
	}
	return 0;
}

int kernel_text_copy_symbols(int root, struct cst_error **error)
{
	cleanup_close int live = openat(root, "proc/kallsyms", O_RDONLY | O_CLOEXEC), copy = -1;
	char bytes[COPY_SIZE];
	ssize_t size;

	if (live < 0) {
		error_from_errno(error, errno, "cannot read /proc/kallsyms");
		return error_hint(error, "build the kernel with CONFIG_KALLSYMS");
	}
	if ((copy = file_open_scratch(error)) < 0)
		return -1;
	while ((size = read(live, bytes, sizeof(bytes))) > 0)
		if (file_write_all(copy, "a copy of /proc/kallsyms", bytes, size, error) < 0)
			return -1;
	if (size < 0)
		return error_from_errno(error, errno, "cannot read /proc/kallsyms");
	return take_fd(&copy);
}

/* The kernel is slow to print them, so it is asked once and the copy is parsed. */
static int save_symbols(struct kernel_text *text, int root, struct kallsyms *kallsyms,
			struct cst_error **error)
{
	char path[32];

	if ((text->symbols = kernel_text_copy_symbols(root, error)) < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", text->symbols);
	return kallsyms_read(kallsyms, path, error);
}

static void find_writers(struct kernel_text *text, const struct kallsyms *kallsyms)
{
	static const char *const names[] = { [WRITES_WORD] = "aarch64_insn_patch_text_nosync",
					     [COPIES_CODE] = "aarch64_insn_copy",
					     [COPIES_PAGE] = "text_poke_memcpy" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct kernel_symbol *symbol = kallsyms_find(kallsyms, names[i]);

		text->writers[i] = symbol ? symbol->address : 0;
	}
}

struct area_saver {
	struct kernel_text *text;
	const struct kcore *kcore;
	struct cst_error *failure;
};

static void save_area(void *context, const char *module, uint64_t address, uint64_t size)
{
	struct area_saver *saver = context;

	if (!saver->failure)
		save_range(saver->text, saver->kcore, module, address, address + size, address,
			   &saver->failure);
}

static int save_bpf_areas(struct kernel_text *text, const struct kcore *kcore,
			  const struct kallsyms *kallsyms, struct cst_error **error)
{
	const struct kernel_symbol *list = kallsyms_find(kallsyms, "pack_list");
	struct area_saver saver = { text, kcore, NULL };

	if (list)
		kernel_areas_of_bpf(kcore, list->address, save_area, &saver);
	return saver.failure ? error_move(error, &saver.failure) : 0;
}

int kernel_text_save(struct kernel_text *text, int root, bool with_code, struct cst_error **error)
{
	__attribute__((cleanup(kcore_close))) struct kcore kcore = { root, -1, NULL };
	__attribute__((cleanup(kallsyms_free))) struct kallsyms kallsyms = { 0 };
	const struct kernel_symbol *start, *end;
	struct trampoline trampoline;

	text->time_ns = now_ns();
	if ((with_code && kcore_open(&kcore, error) < 0) ||
	    save_symbols(text, root, &kallsyms, error) < 0)
		return -1;
	start = kallsyms_find(&kallsyms, "_stext");
	end = kallsyms_find(&kallsyms, "_etext");
	if (!start || !end || end->address <= start->address) {
		error_set(error, CST_ERROR_UNSUPPORTED,
			  "/proc/kallsyms hides the kernel's addresses");
		return error_hint(error, "run it as root, after 'sysctl kernel.kptr_restrict=1'");
	}
	if (save_range(text, &kcore, NULL, start->address, end->address, start->address, error) < 0)
		return -1;
	if (kpti_find_trampoline(&kcore, &kallsyms, &trampoline) &&
	    save_range(text, &kcore, KPTI_IMAGE, trampoline.address,
		       trampoline.address + trampoline.size, trampoline.source, error) < 0)
		return -1;
	find_writers(text, &kallsyms);
	return save_bpf_areas(text, &kcore, &kallsyms, error)
		       ?: save_modules(text, &kcore, &kallsyms, error);
}

void kernel_text_free(struct kernel_text *text)
{
	code_files_free(&text->files);
	array_free(&text->mappings);
	close_at_exit(&text->symbols);
}
