/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/shared-images.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/format/capture-dir.h"
#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/hash-map.h"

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

static bool read_mark(int source, struct stat *status, struct timespec *mark)
{
	if (fstat(source, status) < 0)
		return false;
	/* No user can choose a file's change time. */
	*mark = status->st_ctim;
	mark->tv_nsec =
		hash_pair(hash_pair(status->st_dev, status->st_ino), mark->tv_nsec) % 1000000000;
	return true;
}

static void set_mark(int directory, const char *name, struct timespec mark)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, mark };

	if (name)
		utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW);
	else
		futimens(directory, times);
}

void shared_images_mark(int copy, int source)
{
	struct timespec mark;
	struct stat status;

	if (read_mark(source, &status, &mark))
		set_mark(copy, NULL, mark);
}

/* The images of another capture, or -1. */
static int open_images(int parent, const char *sibling)
{
	cleanup_close int other = sibling[0] == '.' ? -1 : directory_open(parent, sibling);

	if (other < 0 || !capture_dir_is_ours(other, "."))
		return -1;
	return directory_open(other, IMAGE_FOLDER);
}

static bool is_copy(int images, const char *name, off_t size, struct timespec mark)
{
	struct stat status;

	return fstatat(images, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode) && status.st_uid == geteuid() && status.st_size == size &&
	       status.st_mtim.tv_sec == mark.tv_sec && status.st_mtim.tv_nsec == mark.tv_nsec;
}

bool shared_images_reuse(int parent, int capture, const char *name, int source)
{
	CLEANUP(closedir) DIR *siblings = directory_list(parent, ".");
	const char *sibling, *last = name + strlen(IMAGE_FOLDER "/");
	struct timespec mark;
	struct stat status;

	if (!read_mark(source, &status, &mark) ||
	    (mkdirat(capture, IMAGE_FOLDER, S_IRWXU) < 0 && errno != EEXIST))
		return false;
	while ((sibling = directory_next(siblings))) {
		cleanup_close int images = open_images(parent, sibling);

		if (is_copy(images, last, status.st_size, mark) &&
		    linkat(images, last, capture, name, 0) == 0)
			return true;
	}
	return false;
}

/* The shared file takes over the mark, so that the next capture finds it without a copy. */
static bool share_image(int images, const char *name, const struct stat *own, int other_images,
			const char *other_name)
{
	struct stat other;

	if (linkat(other_images, other_name, images, CANDIDATE, 0) < 0)
		return false;
	if (fstatat(images, CANDIDATE, &other, AT_SYMLINK_NOFOLLOW) < 0 || !is_alike(own, &other) ||
	    !has_same_bytes(images, name, own->st_size) ||
	    renameat(images, CANDIDATE, images, name) < 0) {
		unlinkat(images, CANDIDATE, 0);
		return false;
	}
	set_mark(images, name, own->st_mtim);
	return true;
}

/* What a capture has not yet shared. */
struct lone_image {
	char name[NAME_MAX + 1];
	struct stat status;
};

typedef ARRAY(struct lone_image) lone_images;

static void list_lone_images(int images, lone_images *lone)
{
	CLEANUP(closedir) DIR *list = directory_list(images, ".");
	struct lone_image image;
	const char *name;

	while ((name = directory_next(list))) {
		snprintf(image.name, sizeof(image.name), "%s", name);
		if (fstatat(images, name, &image.status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    image.status.st_nlink == 1)
			(void)array_append(lone, image);
	}
}

static void share_with(int images, lone_images *lone, int other_images)
{
	CLEANUP(closedir) DIR *list = directory_list(other_images, ".");
	struct stat other;
	const char *name;

	while (lone->count && (name = directory_next(list))) {
		if (fstatat(other_images, name, &other, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		for (size_t i = lone->count; i-- > 0;)
			if (is_alike(&lone->items[i].status, &other) &&
			    share_image(images, lone->items[i].name, &lone->items[i].status,
					other_images, name))
				lone->items[i] = lone->items[--lone->count];
	}
}

void shared_images_link(int parent, int capture)
{
	cleanup_close int images = directory_open(capture, IMAGE_FOLDER);
	CLEANUP(closedir) DIR *siblings = directory_list(parent, ".");
	lone_images lone = { 0 };
	const char *sibling;

	list_lone_images(images, &lone);
	while (lone.count && (sibling = directory_next(siblings))) {
		cleanup_close int other_images = open_images(parent, sibling);

		share_with(images, &lone, other_images);
	}
	array_free(&lone);
}
