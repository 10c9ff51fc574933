/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/directory-index.h"

#include <sys/stat.h>

#include "common/util/cleanup.h"
#include "common/util/text.h"
#include "decoder/image/build-id.h"

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void add_file(struct directory_index *index, const char *path)
{
	struct build_id id = build_id_from_file(path);
	cleanup_free char *path_copy = strdup(path);
	cleanup_free char *id_copy = strdup(id.text);

	if (path_copy && id_copy && array_reserve(&index->files, 1))
		index->files.items[index->files.count++] =
			(struct indexed_file){ TAKE(path_copy), TAKE(id_copy) };
}

/* Goes in order of name. It follows no link to a directory, and stays on one file system. */
static void add_tree(struct directory_index *index, const char *path, const struct stat *status,
		     dev_t device)
{
	const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
	cleanup_free struct dirent **entries = NULL;
	int count = 0;

	if (S_ISREG(status->st_mode) || S_ISLNK(status->st_mode))
		add_file(index, path);
	else if (S_ISDIR(status->st_mode) && status->st_dev == device)
		count = scandir(path, &entries, is_child, compare_names);
	for (int i = 0; i < count; i++) {
		cleanup_free char *child = text_format("%s%s%s", path, slash, entries[i]->d_name);
		struct stat child_status;

		free(entries[i]);
		if (child && lstat(child, &child_status) == 0)
			add_tree(index, child, &child_status, device);
	}
}

void directory_index_read(struct directory_index *index)
{
	struct stat status;

	if (!index->is_read && stat(index->path, &status) == 0)
		add_tree(index, index->path, &status, status.st_dev);
	index->is_read = true;
}

void directory_index_free(struct directory_index *index)
{
	array_for_each(file, &index->files) {
		free(file->path);
		free(file->build_id);
	}
	array_free(&index->files);
	free(index->path);
}
