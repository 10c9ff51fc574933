/* SPDX-License-Identifier: Apache-2.0 */
/* Gets a flattened tree, from a file or from the running kernel. */
#include <fcntl.h>
#include <libfdt.h>

#include "common/util/file.h"
#include "daemon/hw/device-tree.h"

static bool flatten_property(void *blob, int directory, const char *name)
{
	size_t size;
	cleanup_free char *value =
		file_read_text(directory, name, DEVICE_TREE_SIZE_LIMIT, &size, NULL);

	/* A few are kept from other users, and none of those matters here. */
	return !value || fdt_property(blob, name, value, size) == 0;
}

static bool flatten_node(void *blob, const struct sysfs_dir *parent, const char *name, int depth)
{
	CLEANUP(closedir) DIR *listing = sysfs_list(parent, name);
	const struct dirent *entry;

	if (!listing || depth >= DEVICE_TREE_DEPTH_LIMIT ||
	    fdt_begin_node(blob, depth ? name : "") < 0)
		return false;
	/* A node's properties must come before its children. */
	while ((entry = readdir(listing)))
		if (entry->d_type != DT_DIR &&
		    !flatten_property(blob, dirfd(listing), entry->d_name))
			return false;
	rewinddir(listing);
	while ((entry = readdir(listing)))
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
		    !flatten_node(blob, &(struct sysfs_dir){ dirfd(listing), "." }, entry->d_name,
				  depth + 1))
			return false;
	return fdt_end_node(blob) == 0;
}

void *device_tree_read_live(int root, struct cst_error **error)
{
	cleanup_free void *blob = malloc(DEVICE_TREE_SIZE_LIMIT);

	if (!blob) {
		error_no_memory(error);
		return NULL;
	}
	if (fdt_create(blob, DEVICE_TREE_SIZE_LIMIT) < 0 || fdt_finish_reservemap(blob) < 0 ||
	    !flatten_node(blob, &(struct sysfs_dir){ root, "sys" }, DEVICE_TREE_BASE, 0) ||
	    fdt_finish(blob) < 0) {
		error_set(error, CST_ERROR_BAD_INPUT,
			  "cannot read the device tree in /sys/" DEVICE_TREE_BASE);
		return NULL;
	}
	return TAKE(blob);
}

/* libfdt 1.6 takes a property's length to be signed, and can then walk in a circle. */
static bool has_negative_length(const void *blob)
{
	for (int offset = 0, next; offset >= 0; offset = next) {
		uint32_t tag = fdt_next_tag(blob, offset, &next);
		int length;

		if (tag == FDT_END)
			break;
		if (tag == FDT_PROP &&
		    (!fdt_get_property_by_offset(blob, offset, &length) || length < 0))
			return true;
	}
	return false;
}

static int check_blob(const void *blob, size_t size)
{
	/* libfdt's own check is not safe on the versions before 16, which no kernel has used. */
	int status = fdt_version(blob) < 16 ? -FDT_ERR_BADVERSION : fdt_check_header(blob);

	if (status < 0)
		return status;
	if (fdt_totalsize(blob) > size)
		return -FDT_ERR_TRUNCATED;
	return has_negative_length(blob) ? -FDT_ERR_BADSTRUCTURE : fdt_check_full(blob, size);
}

static void *read_blob(const char *path, struct cst_error **error)
{
	size_t size;
	cleanup_free void *blob =
		file_read_text(AT_FDCWD, path, DEVICE_TREE_SIZE_LIMIT, &size, error);
	int status;

	if (!blob)
		return NULL;
	if (size < sizeof(struct fdt_header) || fdt_magic(blob) != FDT_MAGIC) {
		error_set(error, CST_ERROR_BAD_INPUT, "%s is not a compiled device tree", path);
		error_hint(error, "compile a source file with `dtc -O dtb -o board.dtb board.dts`");
		return NULL;
	}
	status = check_blob(blob, size);
	if (status == 0)
		return TAKE(blob);
	error_set(error, CST_ERROR_BAD_INPUT, "%s: damaged device tree (%s)", path,
		  fdt_strerror(status));
	return NULL;
}

struct topology *topology_read_dtb(const char *path, struct cst_error **error)
{
	cleanup_free void *blob = read_blob(path, error);
	CLEANUP(topology_free) struct topology *topology = NULL;

	if (!blob)
		return NULL;
	topology = device_tree_parse(blob, error);
	if (topology && topology->devices.count > 0)
		return TAKE(topology);
	error_set(error, CST_ERROR_NOT_FOUND, "describes no enabled CoreSight device");
	error_prefix(error, "%s", path);
	return NULL;
}
