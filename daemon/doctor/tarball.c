/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/doctor/tarball.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <tar.h>
#include <zlib.h>

#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/text.h"

enum { TAR_BLOCK_SIZE = 512, COPY_SIZE = 64 * TAR_BLOCK_SIZE };

/* POSIX's ustar header. Numbers are octal text. */
struct tar_header {
	char name[100], mode[8], user[8], group[8], size[12], time[12], checksum[8], type;
	char link[100], magic[TMAGLEN], version[TVERSLEN], owner_and_device[80], folder[155];
	char padding[12];
};

static int put_bytes(gzFile out, const void *bytes, size_t size, struct cst_error **error)
{
	return gzwrite(out, bytes, size) > 0 ? 0
					     : error_from_errno(error, errno, "cannot write it");
}

static int put_header(gzFile out, const char *folder, const char *name, const struct stat *status,
		      struct cst_error **error)
{
	struct tar_header header = { .mode = "0000644",
				     .user = "0",
				     .group = "0",
				     .type = REGTYPE,
				     .magic = TMAGIC,
				     .version = { '0', '0' } };
	unsigned int sum = 0;

	if (strlen(name) > sizeof(header.name) || strlen(folder) > sizeof(header.folder) ||
	    status->st_size > UINT32_MAX)
		return error_set(error, CST_ERROR_LIMIT, "%s/%s does not fit in a tar file", folder,
				 name);
	memcpy(header.name, name, strlen(name));
	memcpy(header.folder, folder, strlen(folder));
	snprintf(header.size, sizeof(header.size), "%o", (unsigned int)status->st_size);
	snprintf(header.time, sizeof(header.time), "%o", (unsigned int)status->st_mtime);
	memset(header.checksum, ' ', sizeof(header.checksum));
	for (size_t i = 0; i < sizeof(header); i++)
		sum += ((const uint8_t *)&header)[i];
	snprintf(header.checksum, sizeof(header.checksum), "%06o", sum & 0777777);
	return put_bytes(out, &header, sizeof(header), error);
}

static int put_contents(gzFile out, int fd, const char *name, uint64_t size,
			struct cst_error **error)
{
	for (uint64_t done = 0; done < size; done += COPY_SIZE) {
		size_t piece = MIN(size - done, COPY_SIZE);
		size_t blocks = (piece + TAR_BLOCK_SIZE - 1) / TAR_BLOCK_SIZE;
		uint8_t bytes[COPY_SIZE] = { 0 };

		if (file_read_at(fd, name, bytes, piece, done, error) < 0 ||
		    put_bytes(out, bytes, blocks * TAR_BLOCK_SIZE, error) < 0)
			return -1;
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): a report's folders are three deep */
static int put_folder(gzFile out, int parent, const char *path, const char *folder,
		      struct cst_error **error)
{
	CLEANUP(closedir) DIR *list = directory_list(parent, path);
	const char *name;

	if (!list)
		return error_from_errno(error, errno, "cannot list %s", path);
	while ((name = directory_next(list))) {
		cleanup_close int fd = openat(dirfd(list), name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
		cleanup_free char *inner = text_format("%s/%s", folder, name);
		struct stat status;

		if (!inner || fd < 0 || fstat(fd, &status) < 0)
			return error_from_errno(error, errno, "cannot read %s", name);
		if (S_ISDIR(status.st_mode)
			    ? put_folder(out, fd, ".", inner, error) < 0
			    : put_header(out, folder, name, &status, error) < 0 ||
				      put_contents(out, fd, name, status.st_size, error) < 0)
			return -1;
	}
	return 0;
}

int tarball_write(int fd, const char *path, const char *name, struct cst_error **error)
{
	static const uint8_t end[2 * TAR_BLOCK_SIZE];
	cleanup_close int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	gzFile out = gzdopen(copy, "wb");
	bool is_whole;

	if (!out)
		return error_no_memory(error);
	take_fd(&copy);
	is_whole = put_folder(out, AT_FDCWD, path, name, error) == 0 &&
		   put_bytes(out, end, sizeof(end), error) == 0;
	if (gzclose(out) != Z_OK && is_whole)
		return error_from_errno(error, errno, "cannot write it");
	return is_whole ? 0 : -1;
}
