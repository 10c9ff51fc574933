/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/search.h"

#include <limits.h>
#include <stdarg.h>
#include <zlib.h>

#include "common/format/code-log.h"
#include "common/format/runtime-names.h"
#include "common/util/text.h"
#include "decoder/image/code-checksum.h"
#include "decoder/image/file-kind.h"
#include "decoder/image/kernel.h"
#include "decoder/image/maps.h"

/* One look through every place, for the code of an image or for its debug information. */
struct hunt {
	struct search *search;
	const struct image_description *wanted;
	const char *build_id; /* or NULL */
	bool (*accept)(struct hunt *hunt, const struct elf_file *file);
	enum image_origin origin; /* of the place that is being tried */
	struct search_result result;
	char *refusal; /* why the first file that was there would not do */
	const char *debug_section; /* what a debug file must have */
	const char *link_name; /* of the debug file, from .gnu_debuglink; or NULL */
	uint32_t link_checksum;
};

const char *path_last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

PRINTF_LIKE(2, 3) static bool refuse(struct hunt *hunt, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	hunt->refusal = hunt->refusal ?: text_vformat(format, arguments);
	va_end(arguments);
	return false;
}

/* True once the hunt has its file. */
PRINTF_LIKE(2, 3) static bool try_path(struct hunt *hunt, const char *format, ...)
{
	CLEANUP(elf_file_free) struct elf_file *file = NULL;
	cleanup_error struct cst_error *error = NULL;
	char path[PATH_MAX];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= (int)sizeof(path))
		return false;
	file = elf_file_open(path, &error);
	if (!file && hunt->origin != IMAGE_FROM_HOST && cst_error_errno(error) == EACCES)
		return refuse(hunt, "%s", cst_error_message(error));
	if (!file || !hunt->accept(hunt, file))
		return false;
	hunt->result.file = TAKE(file);
	hunt->result.origin = hunt->origin;
	return true;
}

/* A tree of links by build ID. In perf's newer layout each leads to a directory. */
static bool try_build_id_tree(struct hunt *hunt, const char *root, const char *below)
{
	static const char *const endings[] = { "", "/elf", "/vdso", "/debug", ".debug" };
	const char *id = hunt->build_id;

	if (!root || !id || strlen(id) < 3)
		return false;
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (try_path(hunt, "%s%s/.build-id/%.2s/%s%s", root, below, id, id + 2, endings[i]))
			return true;
	return false;
}

/* An archive of perf's cache may have lost its links. */
static bool try_cache(struct hunt *hunt, const char *root)
{
	static const char *const endings[] = { "", "/elf", "/vdso" };

	if (try_build_id_tree(hunt, root, ""))
		return true;
	for (size_t i = 0; root && hunt->build_id && i < COUNT_OF(endings); i++)
		if (try_path(hunt, "%s/%s/%s%s", root, hunt->wanted->path, hunt->build_id,
			     endings[i]))
			return true;
	return false;
}

static bool try_index(struct hunt *hunt, struct directory_index *index)
{
	const char *name = path_last_part(hunt->wanted->path);

	directory_index_read(index);
	array_for_each(file, &index->files)
		if (hunt->build_id && cst_build_id_matches(hunt->build_id, file->build_id) &&
		    try_path(hunt, "%s", file->path))
			return true;
	array_for_each(file, &index->files)
		if (strcmp(path_last_part(file->path), name) == 0 &&
		    try_path(hunt, "%s", file->path))
			return true;
	return false;
}

bool given_image_stands_for(const struct given_image *given, const struct image_description *wanted)
{
	return !given->has_address &&
	       ((wanted->build_id &&
		 cst_build_id_matches(wanted->build_id, given->build_id.text)) ||
		strcmp(path_last_part(given->path), path_last_part(wanted->path)) == 0);
}

static bool try_given(struct hunt *hunt)
{
	struct image_description wanted = { .path = hunt->wanted->path,
					    .build_id = hunt->build_id };

	hunt->origin = IMAGE_FROM_OPTION;
	if (hunt->search->vmlinux && is_kernel_path(wanted.path) &&
	    try_path(hunt, "%s", hunt->search->vmlinux))
		return true;
	array_for_each(given, &hunt->search->given)
		if (given_image_stands_for(given, &wanted) && try_path(hunt, "%s", given->path))
			return true;
	return false;
}

static bool try_spare(struct hunt *hunt)
{
	const struct given_image *spare = &hunt->search->spare;
	struct image_description wanted = { .path = hunt->wanted->path,
					    .build_id = hunt->build_id };

	hunt->origin = IMAGE_FROM_OPTION;
	return spare->path && given_image_stands_for(spare, &wanted) &&
	       try_path(hunt, "%s", spare->path);
}

static bool try_directories(struct hunt *hunt)
{
	const char *path = hunt->wanted->path, *symfs = hunt->search->symfs;

	hunt->origin = IMAGE_FROM_OPTION;
	array_for_each(index, &hunt->search->directories)
		if (try_cache(hunt, index->path) || try_path(hunt, "%s/%s", index->path, path) ||
		    try_path(hunt, "%s/%s", index->path, path_last_part(path)))
			return true;
	array_for_each(index, &hunt->search->directories)
		if (try_index(hunt, index))
			return true;
	return symfs && (try_path(hunt, "%s%s%s", symfs, path[0] == '/' ? "" : "/", path) ||
			 try_cache(hunt, symfs) || try_build_id_tree(hunt, symfs, "/.debug"));
}

/* Every system has files of these names, and nothing but a build ID tells them apart. */
static bool is_system_path(const char *path)
{
	static const char *const roots[] = { "/lib",	 "/usr/",    "/bin/", "/sbin/",
					     "/system/", "/vendor/", "/apex/" };

	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (strncmp(path, roots[i], strlen(roots[i])) == 0)
			return true;
	return false;
}

static bool try_host(struct hunt *hunt)
{
	const struct search *search = hunt->search;
	const char *path = hunt->wanted->path;

	hunt->origin = IMAGE_FROM_HOST;
	if (try_cache(hunt, search->cache))
		return true;
	if (path[0] != '/')
		return false;
	if (!hunt->build_id && (search->symfs || (is_system_path(path) && !search->trusts_host &&
						  !hunt->wanted->is_on_host)))
		return false;
	return try_path(hunt, "%s", path);
}

static bool try_server(struct hunt *hunt, enum debuginfod_kind kind)
{
	cleanup_free char *path = debuginfod_fetch(&hunt->search->debuginfod, kind, hunt->build_id);

	hunt->origin = IMAGE_FROM_HOST;
	if (hunt->search->debuginfod.problem && hunt->build_id)
		refuse(hunt, "no file was found, and %s", hunt->search->debuginfod.problem);
	return path && try_path(hunt, "%s", path);
}

bool describes_code(const char *path)
{
	return strcmp(path, CODE_LOG_PATH) == 0 || perf_map_pid(path) || jitdump_pid(path);
}

static bool accept_code(struct hunt *hunt, const struct elf_file *file)
{
	bool is_own = hunt->origin == IMAGE_FROM_CAPTURE;
	cleanup_error struct cst_error *text = NULL;

	if (is_own && describes_code(hunt->wanted->path))
		return true;
	if (!file->elf && file_refuse_text(file->path, (struct span){ file->bytes, file->size },
					   FILE_AS_CODE, &text) < 0)
		return refuse(hunt, "%s", cst_error_message(text));
	/* Only what the capture would have held as a dump of memory may be plain bytes. */
	if (!file->elf)
		return is_own ||
		       (hunt->wanted->file && !hunt->build_id && hunt->origin != IMAGE_FROM_HOST) ||
		       refuse(hunt, "%s is not an ELF file", file->path);
	if (!is_own && !elf_file_is_arm(file))
		return hunt->origin != IMAGE_FROM_HOST &&
		       refuse(hunt, "%s is not an Arm program", file->path);
	if (hunt->build_id && !cst_build_id_matches(hunt->build_id, file->build_id.text) &&
	    (file->build_id.text[0] || !is_own))
		return refuse(hunt, "%s is another build (%s)", file->path,
			      file->build_id.text[0] ? file->build_id.text : "no build ID");
	if (!is_own && hunt->wanted->checksum && !elf_file_is_debug_only(file) &&
	    code_checksum_of_file(file->path) != hunt->wanted->checksum)
		return refuse(hunt, "%s is another build (its code differs from what was recorded)",
			      file->path);
	return !elf_file_is_debug_only(file) ||
	       refuse(hunt, "%s holds debug information and no code", file->path);
}

static const char *remedy(const struct image_description *wanted)
{
	if (wanted->module_address)
		return "supply the unpacked module with --image-dir, or record with perf's --kcore";
	if (wanted->address && !is_kernel_path(wanted->path))
		return "record without --no-images to have it copied from the kernel's memory";
	if (is_kernel_path(wanted->path))
		return "supply it with --vmlinux, or record with perf's --kcore";
	if (maps_names_vdso(wanted->path))
		return "supply the traced machine's copy with --image or --image-dir";
	return "supply it with --image, --image-dir or --symfs";
}

bool is_anonymous_path(const char *path)
{
	return !path[0] || strncmp(path, ANONYMOUS_IMAGE, strlen(ANONYMOUS_IMAGE)) == 0 ||
	       strncmp(path, "[anon", strlen("[anon")) == 0 ||
	       strcmp(path, CST_GENERATED_IMAGE) == 0;
}

static char *describe_problem(const struct hunt *hunt)
{
	const struct image_description *wanted = hunt->wanted;

	if (strcmp(wanted->path, CST_CHANGED_IMAGE) == 0)
		return strdup(
			"the code there changed as it ran, and the recorder did not see which "
			"bytes it had at that moment");
	if (is_anonymous_path(wanted->path))
		return strdup("code made at run time is in no file; record with `cstrace record`, "
			      "or supply a dump of it with --image FILE@ADDRESS");
	if (wanted->has_several_builds)
		return strdup("the capture lists several builds of this path; supply the one that "
			      "ran with --image, or record with perf's --buildid-mmap");
	if (!hunt->refusal && wanted->file)
		return text_format("cannot read %s; %s", wanted->file, remedy(wanted));
	return text_format("%s; %s", hunt->refusal ?: "no file was found", remedy(wanted));
}

static bool try_own(struct hunt *hunt)
{
	hunt->origin = IMAGE_FROM_CAPTURE;
	return hunt->wanted->file && try_path(hunt, "%s", hunt->wanted->file);
}

struct search_result search_code(struct search *search, const struct image_description *wanted)
{
	struct hunt hunt = { .search = search,
			     .wanted = wanted,
			     .build_id = wanted->build_id,
			     .accept = accept_code };
	bool is_found;

	/* No other file has the layout of a copy of the kernel's memory. */
	if (wanted->address || wanted->symbols || is_anonymous_path(wanted->path) ||
	    describes_code(wanted->path) || strcmp(wanted->path, CST_CHANGED_IMAGE) == 0)
		is_found = try_own(&hunt);
	else if (wanted->has_several_builds)
		is_found = try_given(&hunt);
	else
		is_found = try_given(&hunt) || try_own(&hunt) || try_directories(&hunt) ||
			   try_host(&hunt) || try_spare(&hunt) ||
			   try_server(&hunt, DEBUGINFOD_CODE);
	if (!is_found)
		hunt.result.problem = describe_problem(&hunt);
	free(hunt.refusal);
	return hunt.result;
}

static bool accept_debug(struct hunt *hunt, const struct elf_file *file)
{
	GElf_Shdr header;

	if (!elf_file_section(file, hunt->debug_section, &header))
		return false;
	if (hunt->build_id)
		return cst_build_id_matches(hunt->build_id, file->build_id.text);
	return crc32_z(0, file->bytes, file->size) == hunt->link_checksum;
}

/* The section holds a file's name, padding to a word, and the CRC-32 of that whole file. */
static void read_debug_link(struct hunt *hunt, const struct elf_file *code)
{
	GElf_Shdr header;
	struct span link, name;

	/* A loaded module's bytes are no longer those of its file. */
	if (code->sections.count || !elf_file_section(code, ".gnu_debuglink", &header))
		return;
	link = elf_file_contents(code, &header);
	name = span_text(link);
	if (!name.size || (name.size | 3) + 5 > link.size || memchr(name.bytes, '/', name.size))
		return;
	hunt->link_name = (const char *)name.bytes;
	hunt->link_checksum = span_u32(link, (name.size | 3) + 1);
}

/* The places that gdb tries, for a file at @path below @root. */
static bool try_link_near(struct hunt *hunt, const char *root, const char *path)
{
	int length = (int)(path_last_part(path) - path);
	const char *name = hunt->link_name;

	return try_path(hunt, "%s%.*s%s", root, length, path, name) ||
	       try_path(hunt, "%s%.*s.debug/%s", root, length, path, name) ||
	       (path[0] == '/' &&
		try_path(hunt, "%s/usr/lib/debug%.*s%s", root, length, path, name));
}

static bool try_link(struct hunt *hunt, const struct elf_file *code)
{
	const struct search *search = hunt->search;

	if (!hunt->link_name)
		return false;
	array_for_each(given, &search->given)
		if (try_path(hunt, "%s", given->path))
			return true;
	array_for_each(index, &search->directories)
		if (try_path(hunt, "%s/%s", index->path, hunt->link_name) ||
		    try_link_near(hunt, index->path, hunt->wanted->path))
			return true;
	return try_link_near(hunt, "", code->path) ||
	       try_link_near(hunt, search->symfs ?: "", hunt->wanted->path);
}

static bool try_debug_places(struct hunt *hunt, const struct elf_file *code)
{
	return (hunt->build_id && (try_given(hunt) || try_directories(hunt) ||
				   try_build_id_tree(hunt, hunt->search->symfs, "/usr/lib/debug") ||
				   try_build_id_tree(hunt, "", "/usr/lib/debug") ||
				   try_host(hunt) || try_spare(hunt))) ||
	       try_link(hunt, code) || try_server(hunt, DEBUGINFOD_DEBUG_FILE);
}

struct elf_file *search_debug(struct search *search, const struct image_description *wanted,
			      const struct elf_file *code)
{
	const char *build_id = wanted->symbols ? wanted->build_id ?: "" : code->build_id.text;
	struct hunt hunt = { .search = search,
			     .wanted = wanted,
			     .build_id = build_id[0] ? build_id : NULL,
			     .accept = accept_debug,
			     .debug_section = ".debug_info" };
	GElf_Shdr header;

	if (wanted->symbols && !hunt.build_id && search->vmlinux)
		return elf_file_open(search->vmlinux, NULL);
	read_debug_link(&hunt, code);
	if (!try_debug_places(&hunt, code) && !wanted->symbols &&
	    !elf_file_section(code, ".symtab", &header)) {
		hunt.debug_section = ".symtab";
		try_debug_places(&hunt, code);
	}
	free(hunt.refusal);
	return hunt.result.file;
}
