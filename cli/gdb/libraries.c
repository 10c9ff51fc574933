/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/libraries.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>

#include "cli/gdb/escape.h"
#include "cli/gdb/symbol-file.h"
#include "common/util/directory.h"
#include "common/util/text.h"

DEFINE_CLEANUP(Elf *, elf_end)

static void read_headers(struct library *library)
{
	cleanup_close int fd = open(library->path, O_RDONLY | O_CLOEXEC);
	CLEANUP(elf_end) Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	bool has_segment = false;
	GElf_Phdr header;

	library->is_64bit = gelf_getclass(elf) == ELFCLASS64;
	for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && !has_segment)
			library->first_segment = header.p_vaddr + library->shift;
		if (header.p_type == PT_DYNAMIC)
			library->dynamic = header.p_vaddr + library->shift;
		has_segment |= header.p_type == PT_LOAD;
	}
}

/* gdb tells libraries apart by name alone, so each place of a file gets its own spelling. */
static char *spell_anew(const struct libraries *libraries, const char *file)
{
	char *path = realpath(file, NULL);

	for (size_t i = 0; path && i < libraries->all.count; i++) {
		if (strcmp(path, libraries->all.items[i].path) == 0) {
			cleanup_free char *taken = path;

			path = text_format("/.%s", taken);
		}
	}
	return path;
}

static int make_folder(struct libraries *libraries, struct cst_error **error)
{
	const char *parent = getenv("TMPDIR") ?: "/tmp";
	cleanup_free char *folder = text_format("%s/cstrace-gdb-XXXXXX", parent);

	if (!folder || !mkdtemp(folder))
		return error_from_errno(error, errno, "cannot make a folder in %s", parent);
	libraries->folder = TAKE(folder);
	return 0;
}

static int make_file(struct libraries *libraries, struct library *library, bool is_64bit,
		     struct cst_error **error)
{
	cleanup_close int fd = -1;
	cleanup_free char *path = NULL;

	if (!libraries->folder && make_folder(libraries, error) < 0)
		return -1;
	path = text_format("%s/%zu-%.64s", libraries->folder, libraries->all.count,
			   cst_image_name(library->image));
	if (!path)
		return error_no_memory(error);
	for (char *at = path + strlen(libraries->folder) + 1; *at; at++)
		if (*at <= ' ' || *at > '~' || *at == '/')
			*at = '_';
	fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_from_errno(error, errno, "cannot write %s", path);
	if (symbol_file_write(fd, &library->named, is_64bit || library->named.end > UINT32_MAX,
			      error) < 0)
		return -1;
	library->path = TAKE(path);
	return 0;
}

const char *library_file(const struct cst_image *image)
{
	return cst_image_debug_file(image)
		       ?: image_suits_gdb(image)
			  ? cst_image_symbol_file(image) ?: cst_image_file(image)
			  : NULL;
}

static struct library *find_library(struct libraries *libraries, const struct placed_image *placed,
				    bool is_64bit, struct cst_error **error)
{
	const char *file = library_file(placed->mapping.image);
	struct library library = { placed->mapping.image, .bias = placed->bias };

	if (!file)
		library.named = placed->mapping;
	array_for_each(known, &libraries->all)
		if (known->image == library.image && known->bias == library.bias &&
		    known->named.start == library.named.start &&
		    known->named.end == library.named.end)
			return known;
	if (!array_reserve(&libraries->all, 1))
		return (void)error_no_memory(error), NULL;
	if (file && !(library.path = spell_anew(libraries, file)))
		return (void)error_from_errno(error, errno, "cannot find %s", file), NULL;
	if (!file && make_file(libraries, &library, is_64bit, error) < 0)
		return NULL;
	library.shift = file ? library.bias : 0;
	read_headers(&library);
	libraries->all.items[libraries->all.count] = library;
	return &libraries->all.items[libraries->all.count++];
}

static void write_library(const struct library *library, size_t index, enum library_list_form form,
			  FILE *out)
{
	fputs("<library name=\"", out);
	xml_write_path(out, library->path);
	if (form == LIBRARIES_PLAIN)
		fprintf(out, "\"><segment address=\"0x%" PRIx64 "\"/></library>",
			library->first_segment);
	else
		fprintf(out, "\" lm=\"0x%zx\" l_addr=\"0x%" PRIx64 "\" l_ld=\"0x%" PRIx64 "\"/>",
			index + 1, library->shift, library->dynamic);
}

int libraries_write(struct libraries *libraries, const struct code_view *view, bool is_64bit,
		    const struct cst_image *left_out, enum library_list_form form, FILE *out,
		    struct cst_error **error)
{
	const char *tag = form == LIBRARIES_PLAIN ? "library-list" : "library-list-svr4";

	libraries->listing++;
	fprintf(out, "<%s version=\"1.0\">", tag);
	array_for_each(placed, &view->images) {
		struct library *library;

		if (placed->mapping.image == left_out || !image_has_names(placed->mapping.image))
			continue;
		library = find_library(libraries, placed, is_64bit, error);
		if (!library)
			return -1;
		if (library->listing != libraries->listing && library->is_64bit == is_64bit)
			write_library(library, library - libraries->all.items, form, out);
		library->listing = libraries->listing;
	}
	fprintf(out, "</%s>", tag);
	return 0;
}

void libraries_release(struct libraries *libraries)
{
	if (libraries->folder)
		directory_remove_tree(AT_FDCWD, libraries->folder);
	free(libraries->folder);
	array_for_each(library, &libraries->all)
		free(library->path);
	array_free(&libraries->all);
}
