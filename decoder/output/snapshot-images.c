/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An input can name any file on this host, and the export is made to be handed on. So a file from
 * outside the input is copied only if the user supplied it, or if it is an ELF file with the build
 * ID that the input recorded.
 */
#include "decoder/output/snapshot-images.h"

#include <fcntl.h>

#include "common/directory.h"
#include "common/file.h"
#include "common/hash-map.h"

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
	return path_is_within(file, options->symfs);
}

static bool may_copy(const struct cst_capture *capture, const struct cst_capture_options *options,
		     const struct cst_image *image)
{
	return image_is_verified(image) || capture_holds(capture, cst_image_file(image)) ||
	       is_supplied(options, image);
}

/* Sets *@name. */
static int store(struct capture_dir *dir, const char *path, const void *bytes, size_t size,
		 char **name, struct cst_error **error)
{
	cleanup_close int fd = -1;

	*name = capture_dir_image_name(dir, path, error);
	if (*name)
		fd = capture_dir_create(dir, *name, error);
	return fd < 0 ? -1 : file_write_all(fd, *name, bytes, size, error);
}

static int copy_symbols(const struct cst_capture *capture, const char *path,
			struct capture_dir *dir, char **name, struct cst_error **error)
{
	cleanup_free char *text = NULL;
	size_t size;

	if (!path || !capture_holds(capture, path))
		return 0;
	text = file_read_text(AT_FDCWD, path, MAX_SYMBOLS_BYTES, &size, error);
	return text ? store(dir, path, text, size, name, error) : -1;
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

/* Images that share a file on this host share its copy. @copies holds their indexes plus one. */
static int copy_file(struct capture_dir *dir, struct manifest *manifest, size_t index,
		     const struct cst_image *image, struct hash_map *copies,
		     struct cst_error **error)
{
	const char *file = cst_image_file(image);
	char **name = &manifest->images.items[index].file;
	uint64_t size;
	const uint8_t *bytes = image_bytes(image, &size);
	struct hash_entry *copy = hash_map_put(copies, hash_bytes(file, strlen(file)), size);

	if (!copy)
		return error_no_memory(error);
	if (copy->number) {
		*name = strdup(manifest->images.items[copy->number - 1].file);
		return *name ? 0 : error_no_memory(error);
	}
	copy->number = index + 1;
	return store(dir, cst_image_path(image), bytes, size, name, error);
}

int snapshot_add_images(struct cst_capture *capture, const struct cst_capture_options *options,
			struct capture_dir *dir, struct manifest *manifest,
			struct cst_error **error)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map copies = { 0 };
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
		bool is_copied = is_mapped[i] && check_file(capture, options, image);

		if (describe(entry, image, is_copied, error) < 0 ||
		    (is_copied && copy_file(dir, manifest, i, image, &copies, error) < 0) ||
		    copy_symbols(capture, image_described(image)->symbols, dir, &entry->symbols,
				 error) < 0)
			return -1;
	}
	return 0;
}
