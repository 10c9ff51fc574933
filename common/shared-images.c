/* SPDX-License-Identifier: Apache-2.0 */
#include "common/shared-images.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/capture-dir.h"
#include "common/directory.h"
#include "common/file.h"

/* The link is checked under this name, where no other user can change it. */
#define CANDIDATE ".candidate"

static bool is_alike(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && a->st_mode == b->st_mode && a->st_uid == b->st_uid &&
	       a->st_gid == b->st_gid;
}

static bool has_same_bytes(int images, const char *name, uint64_t size)
{
	cleanup_close int own = file_open_regular(images, name, NULL, NULL);
	cleanup_close int other = file_open_regular(images, CANDIDATE, NULL, NULL);
	char a[16384], b[sizeof(a)];

	for (uint64_t at = 0; at < size; at += sizeof(a)) {
		size_t part = MIN(size - at, sizeof(a));

		if (file_read_at(own, name, a, part, at, NULL) < 0 ||
		    file_read_at(other, name, b, part, at, NULL) < 0 || memcmp(a, b, part) != 0)
			return false;
	}
	return true;
}

static void share_image(int images, int other_images, const char *name)
{
	struct stat own, other;

	if (fstatat(images, name, &own, AT_SYMLINK_NOFOLLOW) < 0 || own.st_nlink > 1 ||
	    linkat(other_images, name, images, CANDIDATE, 0) < 0)
		return;
	if (fstatat(images, CANDIDATE, &other, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !is_alike(&own, &other) || !has_same_bytes(images, name, own.st_size) ||
	    renameat(images, CANDIDATE, images, name) < 0)
		unlinkat(images, CANDIDATE, 0);
}

static void share_with(int images, int parent, const char *sibling)
{
	cleanup_close int other = directory_open(parent, sibling);
	CLEANUP(closedir) DIR *list = other < 0 ? NULL : directory_list(other, IMAGE_FOLDER);
	const char *name;

	while (list && (name = directory_next(list)))
		share_image(images, dirfd(list), name);
}

void shared_images_link(int parent, int capture)
{
	cleanup_close int images = directory_open(capture, IMAGE_FOLDER);
	CLEANUP(closedir) DIR *siblings = images < 0 ? NULL : directory_list(parent, ".");
	const char *sibling;

	while ((sibling = directory_next(siblings)))
		if (sibling[0] != '.' && capture_dir_is_ours(parent, sibling))
			share_with(images, parent, sibling);
}
