/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/fragment-table.h"

#include <endian.h>
#include <fcntl.h>

#include "common/util/cleanup.h"
#include "common/util/file.h"
#include "common/util/macros.h"

enum { WRAPPED = 1 << 0, TRUNCATED = 1 << 1, ROWS_AT_ONCE = 512 };

/* As the file has it, in little-endian order. */
struct row {
	uint64_t offset, size, begin, end;
	uint32_t tid;
	uint16_t buffer, flags;
};

static struct row row_of(const struct manifest_fragment *fragment)
{
	return (struct row){ htole64(fragment->offset),
			     htole64(fragment->size),
			     htole64(fragment->window.begin),
			     htole64(fragment->window.end),
			     htole32(fragment->tid),
			     htole16(fragment->buffer),
			     htole16(fragment->wrapped * WRAPPED |
				     fragment->truncated * TRUNCATED) };
}

static struct manifest_fragment fragment_of(const struct row *row)
{
	return (struct manifest_fragment){ .buffer = le16toh(row->buffer),
					   .offset = le64toh(row->offset),
					   .size = le64toh(row->size),
					   .window = { le64toh(row->begin), le64toh(row->end) },
					   .tid = (int32_t)le32toh(row->tid),
					   .wrapped = le16toh(row->flags) & WRAPPED,
					   .truncated = le16toh(row->flags) & TRUNCATED };
}

int fragment_table_write(const struct manifest *manifest, int fd, struct cst_error **error)
{
	struct row rows[ROWS_AT_ONCE];

	for (size_t done = 0; done < manifest->fragments.count; done += ROWS_AT_ONCE) {
		size_t count = MIN(manifest->fragments.count - done, ROWS_AT_ONCE);

		for (size_t i = 0; i < count; i++)
			rows[i] = row_of(&manifest->fragments.items[done + i]);
		if (file_write_all(fd, FRAGMENT_TABLE_FILE, rows, count * sizeof(*rows), error) < 0)
			return -1;
	}
	return 0;
}

static int refuse(const char *path, const char *fault, struct cst_error **error)
{
	error_set(error, CST_ERROR_BAD_INPUT, "%s is damaged: %s", path, fault);
	return error_hint(error, "copy the capture again, with all of its files");
}

int fragment_table_read(struct manifest *manifest, const char *path, struct cst_error **error)
{
	const uint64_t total = manifest->tabled_fragments;
	struct row rows[ROWS_AT_ONCE];
	uint64_t size;
	cleanup_close int fd = file_open_regular(AT_FDCWD, path, &size, error);

	if (fd < 0)
		return error_hint(error, "copy the capture again, with all of its files");
	if (total > MAX_MANIFEST_ITEMS - manifest->fragments.count)
		return error_set(error, CST_ERROR_LIMIT, "%s is past the limit of %d fragments",
				 path, MAX_MANIFEST_ITEMS);
	if (size != total * sizeof(*rows))
		return refuse(path, "its size is not the one that " MANIFEST_FILE " gives", error);
	if (!array_reserve(&manifest->fragments, total))
		return error_no_memory(error);
	for (size_t done = 0; done < total; done += ROWS_AT_ONCE) {
		size_t count = MIN(total - done, ROWS_AT_ONCE);

		if (file_read_at(fd, path, rows, count * sizeof(*rows), done * sizeof(*rows),
				 error) < 0)
			return -1;
		for (size_t i = 0; i < count; i++) {
			if (le16toh(rows[i].buffer) >= manifest->buffers.count)
				return refuse(path,
					      "a fragment names a buffer that the capture lacks",
					      error);
			manifest->fragments.items[manifest->fragments.count++] =
				fragment_of(&rows[i]);
		}
	}
	return 0;
}
