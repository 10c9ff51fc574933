/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An input can name any file on this host, and the export is made to be handed on. So a file from
 * outside the input is copied only if the user supplied it, or if it is an ELF file with the build
 * ID that the input recorded.
 */
#include "decoder/export/snapshot-images.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/hash-map.h"

enum { MAX_SYMBOLS_BYTES = 256 << 20 };

/* The name comes from the input, and ".." in it would lead out of a directory that was given. */
static bool is_supplied(const struct cst_capture_options *options, const struct cst_image *image)
{
	const char *file = cst_image_file(image);

	for (size_t i = 0; i < options->image_count; i++)
		if (path_is_within(file, options->images[i].path))
			return true;
	if (path_is_within(file, options->vmlinux))
		return true;
	if (image_origin(image) != IMAGE_FROM_OPTION)
		return false;
	for (size_t i = 0; i < options->image_dir_count; i++)
		if (path_is_within(file, options->image_dirs[i]))
			return true;
	/* A machine's root holds much besides its programs. */
	return cst_image_is_elf(image) && path_is_within(file, options->symfs);
}

static bool may_copy(const struct cst_capture *capture, const struct cst_capture_options *options,
		     const struct cst_image *image)
{
	return image_is_verified(image) || capture_holds(capture, cst_image_file(image)) ||
	       is_supplied(options, image);
}

struct copier {
	struct capture_dir *dir;
	struct hash_map *names; /* of the copies, by device and inode; the manifest owns them */
};

/* Sets *@name. An input can spell one @file in many ways, and it is copied once. */
static int store(struct copier *copier, const char *file, const char *path, const void *bytes,
		 size_t size, char **name, struct cst_error **error)
{
	cleanup_close int fd = -1;
	struct hash_entry *copy;
	struct stat status;

	if (stat(file, &status) < 0)
		return error_from_errno(error, errno, "cannot read %s", file);
	copy = hash_map_put(copier->names, status.st_dev, status.st_ino);
	if (!copy)
		return error_no_memory(error);
	if (copy->pointer)
		return (*name = strdup(copy->pointer)) ? 0 : error_no_memory(error);
	copy->pointer = *name = capture_dir_image_name(copier->dir, path, error);
	if (*name)
		fd = capture_dir_create(copier->dir, *name, error);
	return fd < 0 ? -1 : file_write_all(fd, *name, bytes, size, error);
}

static int copy_code(struct copier *copier, const struct cst_image *image, char **name,
		     struct cst_error **error)
{
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(image, &size);

	return store(copier, cst_image_file(image), cst_image_path(image), bytes, size, name,
		     error);
}

static int copy_symbols(struct copier *copier, const struct cst_capture *capture, const char *path,
			char **name, struct cst_error **error)
{
	cleanup_free char *text = NULL;
	size_t size;

	if (!path || !capture_holds(capture, path))
		return 0;
	text = file_read_text(AT_FDCWD, path, MAX_SYMBOLS_BYTES, &size, error);
	return text ? store(copier, path, path, text, size, name, error) : -1;
}

static int describe(struct manifest_image *entry, const struct cst_image *image, bool is_copied,
		    struct cst_error **error)
{
	const struct image_description *recorded = image_described(image);
	/* The build ID of a file that was not vouched for must not vouch for it next time. */
	const char *build_id = is_copied ? cst_image_build_id(image) : recorded->build_id;

	entry->path = strdup(recorded->path);
	entry->build_id = build_id ? strdup(build_id) : NULL;
	entry->address = recorded->address;
	entry->checksum = recorded->checksum;
	return entry->path && (entry->build_id || !build_id) ? 0 : error_no_memory(error);
}

static bool check_file(struct cst_capture *capture, const struct cst_capture_options *options,
		       const struct cst_image *image)
{
	if (!cst_image_file(image))
		capture_warn(capture, "%s is left out: %s", cst_image_path(image),
			     cst_image_problem(image));
	else if (!may_copy(capture, options, image))
		capture_warn(capture,
			     "%s is left out: it lies outside the input, and no recorded build ID "
			     "vouches for it; pass it with --image to copy it",
			     cst_image_file(image));
	else
		return true;
	return false;
}

int snapshot_add_images(struct cst_capture *capture, const struct cst_capture_options *options,
			struct capture_dir *dir, struct manifest *manifest,
			struct cst_error **error)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map names = { 0 };
	struct copier copier = { dir, &names };
	size_t count = image_set_count(capture->images);
	cleanup_free bool *is_mapped = calloc(count + 1, sizeof(*is_mapped));

	if (!is_mapped || !array_extend_to(&manifest->images, count))
		return error_no_memory(error);
	array_for_each(event, &capture->history)
		if (event->kind == HISTORY_MAP)
			is_mapped[event->image] = true;
	for (size_t i = 0; i < count; i++) {
		const struct cst_image *image = image_set_get(capture->images, i);
		struct manifest_image *entry = &manifest->images.items[i];
		bool is_copied = (is_mapped[i] || image_describes_code(image)) &&
				 !image_is_anonymous(image) && check_file(capture, options, image);

		if (describe(entry, image, is_copied, error) < 0 ||
		    (is_copied && copy_code(&copier, image, &entry->file, error) < 0) ||
		    copy_symbols(&copier, capture, image_described(image)->symbols, &entry->symbols,
				 error) < 0)
			return -1;
	}
	return 0;
}
