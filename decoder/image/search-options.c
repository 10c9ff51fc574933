/* SPDX-License-Identifier: Apache-2.0 */
/* Checks and keeps the options that say where images are. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/text.h"
#include "decoder/image/file-kind.h"
#include "decoder/image/search.h"

static int keep(char **copy, const char *path, struct cst_error **error)
{
	*copy = path ? strdup(path) : NULL;
	return path && !*copy ? error_no_memory(error) : 0;
}

static int keep_directory(char **copy, const char *path, const char *option,
			  struct cst_error **error)
{
	struct stat status;

	if (path && stat(path, &status) < 0)
		return error_from_errno(error, errno, "%s: cannot open %s", option, path);
	if (path && !S_ISDIR(status.st_mode)) {
		error_set(error, CST_ERROR_BAD_INPUT, "%s: %s is not a directory", option, path);
		return error_hint(error, "give a single file with --image");
	}
	return keep(copy, path, error);
}

static int check_machine(const struct elf_file *file, struct cst_error **error)
{
	if (!file->elf || elf_file_is_arm(file))
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT,
		  "%s is not an Arm program (its ELF machine type is %u)", file->path,
		  file->header.e_machine);
	return error_hint(error, "give the file that ran on the traced machine");
}

/* The table of sections comes last in a file, and the program headers say how far the code goes. */
static bool is_cut_short(const struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	GElf_Phdr segment;

	if (!file->elf || header->e_shoff > file->size ||
	    (uint64_t)header->e_shnum * header->e_shentsize > file->size - header->e_shoff)
		return true;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_filesz &&
		    !elf_file_is_debug_only(file) &&
		    (segment.p_offset > file->size ||
		     segment.p_filesz > file->size - segment.p_offset))
			return true;
	return false;
}

static int check_kind(const struct elf_file *file, struct cst_error **error)
{
	struct span bytes = { file->bytes, file->size };

	if (!span_is(span_first(bytes, SELFMAG), ELFMAG))
		return file_refuse_packed(file->path, bytes, FILE_AS_CODE, error)
			       ?: file_refuse_text(file->path, bytes, FILE_AS_CODE, error);
	if (!is_cut_short(file))
		return check_machine(file, error);
	error_set(error, CST_ERROR_BAD_INPUT,
		  "%s is an ELF file that is truncated or damaged, with %" PRIu64 " bytes",
		  file->path, file->size);
	return error_hint(error, "copy it again in binary mode, or link it again; `cmp` will show "
				 "whether the copy is whole");
}

static int keep_vmlinux(struct search *search, const char *path, struct cst_error **error)
{
	CLEANUP(elf_file_free) struct elf_file *file = elf_file_open(path, error);

	if (!file || (file->elf && check_kind(file, error) < 0))
		return error_prefix(error, "--vmlinux");
	if (!file->elf) {
		error_set(error, CST_ERROR_BAD_INPUT, "--vmlinux: %s is not an ELF file", path);
		return error_hint(error,
				  "give the vmlinux from the kernel's build or debug package, "
				  "not Image or vmlinuz");
	}
	return keep(&search->vmlinux, path, error);
}

static int keep_image(struct search *search, const struct cst_image_option *option,
		      struct cst_error **error)
{
	CLEANUP(elf_file_free) struct elf_file *file = elf_file_open(option->path, error);
	struct given_image *given;

	if (!file || check_kind(file, error) < 0)
		return error_prefix(error, "--image");
	given = array_push(&search->given);
	if (!given)
		return error_no_memory(error);
	*given = (struct given_image){ TAKE(file->path), option->has_address, option->address,
				       file->build_id };
	return 0;
}

static int keep_spare(struct search *search, const char *path, struct cst_error **error)
{
	if (path)
		search->spare.build_id = build_id_from_file(path);
	return keep(&search->spare.path, path, error);
}

int search_init(struct search *search, const struct cst_capture_options *options,
		struct cst_error **error)
{
	const char *home = secure_getenv("HOME");

	if (home && !(search->cache = text_format("%s/.debug", home)))
		return error_no_memory(error);
	if (!options)
		return 0;
	for (size_t i = 0; i < options->image_count; i++)
		if (keep_image(search, &options->images[i], error) < 0)
			return -1;
	for (size_t i = 0; i < options->image_dir_count; i++) {
		struct directory_index *index = array_push(&search->directories);

		if (!index)
			return error_no_memory(error);
		if (keep_directory(&index->path, options->image_dirs[i], "--image-dir", error) < 0)
			return -1;
	}
	if (keep_directory(&search->symfs, options->symfs, "--symfs", error) < 0 ||
	    keep(&search->maps, options->maps, error) < 0 ||
	    keep_spare(search, options->spare_image, error) < 0)
		return -1;
	return options->vmlinux ? keep_vmlinux(search, options->vmlinux, error) : 0;
}

void search_free(struct search *search)
{
	debuginfod_close(&search->debuginfod);
	array_for_each(given, &search->given)
		free(given->path);
	array_free(&search->given);
	array_for_each(index, &search->directories)
		directory_index_free(index);
	array_free(&search->directories);
	free(search->spare.path);
	free(search->maps);
	free(search->symfs);
	free(search->vmlinux);
	free(search->cache);
}
