/* SPDX-License-Identifier: Apache-2.0 */
/* A file holds an index's bytes, and then its key and their checksum. */
#include "decoder/index/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/hash-map.h"
#include "common/util/text.h"

/* Past either limit, those that were used longest ago go. */
enum { MAX_CACHE_BYTES = 512 << 20, MAX_CACHE_FILES = 256 };

struct cache_trailer {
	uint64_t key, checksum;
};

struct cached_file {
	char name[64];
	struct timespec used;
	uint64_t size;
};

/* An index tells what a program did, so only its user may read it. */
static int open_folder(bool may_create)
{
	const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
	cleanup_free char *path = base && *base == '/' ? text_format("%s/cstrace/index", base)
				  : home && *home ? text_format("%s/.cache/cstrace/index", home)
						  : NULL;
	cleanup_close int fd = -1;
	struct stat status;

	for (char *slash = path; may_create && slash;) {
		slash = strchr(slash + 1, '/');
		if (slash)
			*slash = '\0';
		mkdir(path, 0700);
		if (slash)
			*slash = '/';
	}
	fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	return fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() ? take_fd(&fd) : -1;
}

static struct cached_file file_of(uint64_t key)
{
	struct cached_file file = { 0 };

	snprintf(file.name, sizeof(file.name), "%016" PRIx64, key);
	return file;
}

uint8_t *index_cache_read(uint64_t key, size_t *size)
{
	struct cached_file file = file_of(key);
	cleanup_close int folder = key == NO_CACHE_KEY ? -1 : open_folder(false);
	cleanup_close int fd =
		folder < 0 ? -1 : file_open_regular(folder, file.name, &file.size, NULL);
	cleanup_free uint8_t *bytes = NULL;
	struct cache_trailer trailer;

	if (fd < 0 || file.size <= sizeof(trailer) || file.size > MAX_CACHE_BYTES ||
	    !(bytes = malloc(file.size)) ||
	    file_read_at(fd, file.name, bytes, file.size, 0, NULL) < 0)
		return NULL;
	*size = file.size - sizeof(trailer);
	memcpy(&trailer, bytes + *size, sizeof(trailer));
	if (trailer.key != key || trailer.checksum != hash_bytes(bytes, *size))
		return NULL;
	futimens(fd, NULL);
	return TAKE(bytes);
}

static int compare_uses(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return COMPARE(b->used.tv_sec, a->used.tv_sec) ?: COMPARE(b->used.tv_nsec, a->used.tv_nsec);
}

static void make_room(int folder, uint64_t wanted)
{
	CLEANUP(closedir) DIR *list = directory_list(folder, ".");
	ARRAY(struct cached_file) files = { 0 };
	const char *name;
	struct stat status;

	while ((name = directory_next(list))) {
		struct cached_file *file;

		if (strlen(name) < sizeof(file->name) &&
		    fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    (file = array_push(&files))) {
			*file = (struct cached_file){ .used = status.st_mtim,
						      .size = status.st_size };
			memcpy(file->name, name, strlen(name));
		}
	}
	array_sort(&files, compare_uses);
	for (size_t i = 0; i < files.count; i++) {
		wanted += files.items[i].size;
		if (wanted > MAX_CACHE_BYTES || i + 1 >= MAX_CACHE_FILES)
			unlinkat(folder, files.items[i].name, 0);
	}
	array_free(&files);
}

/* A reader that finds the file half written takes it for damaged, so it needs no other name first.
 */
void index_cache_write(uint64_t key, const uint8_t *bytes, size_t size)
{
	struct cached_file file = file_of(key);
	struct cache_trailer trailer = { key, hash_bytes(bytes, size) };
	cleanup_close int folder = key == NO_CACHE_KEY || size + sizeof(trailer) > MAX_CACHE_BYTES
					   ? -1
					   : open_folder(true);
	cleanup_close int fd = -1;

	if (folder < 0)
		return;
	unlinkat(folder, file.name, 0);
	make_room(folder, size + sizeof(trailer));
	fd = openat(folder, file.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && (file_write_all(fd, file.name, bytes, size, NULL) < 0 ||
			file_write_all(fd, file.name, &trailer, sizeof(trailer), NULL) < 0))
		unlinkat(folder, file.name, 0);
}
