/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/directory-index.h"

#include <fts.h>

#include "common/util/cleanup.h"
#include "decoder/image/build-id.h"

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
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

void directory_index_read(struct directory_index *index)
{
	char *roots[] = { index->path, NULL };
	FTS *walk;

	if (index->is_read)
		return;
	index->is_read = true;
	walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV,
			compare_names);
	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			add_file(index, entry->fts_path);
	fts_close(walk);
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
