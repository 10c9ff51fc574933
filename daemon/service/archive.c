/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/archive.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/format/shared-images.h"
#include "common/util/directory.h"
#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "daemon/trigger/trigger.h"

#define NAME_PREFIX "capture-"
#define TIME_FORMAT "%Y%m%dT%H%M%SZ"

enum { STAT_BLOCK_SIZE = 512 };

int archive_open(struct archive *archive, const char *path, struct cst_error **error)
{
	const struct group *group = getgrnam(ARCHIVE_GROUP);

	*archive = (struct archive){ .path = path,
				     .access = { .file_mode = group ? 0640 : 0600,
						 .group = group ? group->gr_gid : (gid_t)-1,
						 .shares_images = true } };
	if (mkdir(path, 0700) == 0 && group && chown(path, (uid_t)-1, group->gr_gid) == 0)
		chmod(path, 0750);
	archive->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (archive->fd < 0)
		return error_from_errno(error, errno, "cannot open %s", path);
	capture_dir_sweep(archive->fd);
	return 0;
}

void archive_close(struct archive *archive)
{
	close_at_exit(&archive->fd);
}

static void give_name(struct archive_entry *entry)
{
	char time[32] = "";
	struct tm parts;

	if (gmtime_r(&entry->time, &parts))
		strftime(time, sizeof(time), TIME_FORMAT, &parts);
	snprintf(entry->name, sizeof(entry->name), NAME_PREFIX "%06" PRIu64 "-%s-%s", entry->number,
		 time, entry->trigger);
}

/* Only a name that comes out the same again is ours: any renaming takes a capture out of reach. */
static bool parse_name(const char *name, struct archive_entry *entry)
{
	struct tm parts = { 0 };
	char *rest;

	if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
		return false;
	entry->number = strtoull(name + strlen(NAME_PREFIX), &rest, 10);
	rest = strptime(rest, "-" TIME_FORMAT "-", &parts);
	if (!rest || !trigger_is_name(rest))
		return false;
	entry->time = timegm(&parts);
	snprintf(entry->trigger, sizeof(entry->trigger), "%s", rest);
	give_name(entry);
	return strcmp(entry->name, name) == 0;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct archive_entry *)a)->number,
		       ((const struct archive_entry *)b)->number);
}

int archive_list(const struct archive *archive, archive_listing *listing, struct cst_error **error)
{
	CLEANUP(closedir) DIR *list = directory_list(archive->fd, ".");
	struct archive_entry entry;
	const char *name;

	if (!list)
		return error_from_errno(error, errno, "cannot list %s", archive->path);
	while ((name = directory_next(list)))
		if (parse_name(name, &entry) && capture_dir_is_ours(archive->fd, name) &&
		    !array_append(listing, entry))
			return error_no_memory(error);
	array_sort(listing, compare_entries);
	return 0;
}

char *archive_next_path(const struct archive *archive, const char *trigger, time_t time,
			struct cst_error **error)
{
	cleanup_listing archive_listing listing = { 0 };
	struct archive_entry entry = { .number = 1, .time = time };
	char *path;

	if (archive_list(archive, &listing, error) < 0)
		return NULL;
	if (listing.count)
		entry.number += listing.items[listing.count - 1].number;
	snprintf(entry.trigger, sizeof(entry.trigger), "%s", trigger);
	give_name(&entry);
	path = text_format("%s/%s", archive->path, entry.name);
	if (!path)
		error_no_memory(error);
	return path;
}

char *archive_property(const struct archive *archive, const char *name, const char *property)
{
	cleanup_free char *path = text_format("%s/%s/" MANIFEST_FILE, archive->path, name);
	cleanup_manifest struct manifest manifest = { 0 };
	const char *value;

	if (!path || manifest_read(&manifest, path, NULL) < 0)
		return NULL;
	value = manifest_property(&manifest, property);
	return value ? strdup(value) : NULL;
}

/* A file with several names counts only if @seen, which may be NULL, does not hold it yet. */
static uint64_t size_of_files(int parent, const char *folder, struct hash_map *seen)
{
	CLEANUP(closedir) DIR *list = directory_list(parent, folder);
	uint64_t size = 0;
	const char *name;

	while ((name = directory_next(list))) {
		struct stat status;

		if (fstatat(dirfd(list), name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    (seen && hash_map_find(seen, status.st_ino, 0)))
			continue;
		if (seen && status.st_nlink > 1)
			hash_map_put(seen, status.st_ino, 0);
		size += MAX(status.st_size, status.st_blocks * STAT_BLOCK_SIZE);
	}
	return size;
}

static uint64_t size_of_capture(int parent, const char *name, struct hash_map *seen)
{
	cleanup_close int capture = directory_open(parent, name);

	if (capture < 0)
		return 0;
	return size_of_files(capture, ".", seen) + size_of_files(capture, IMAGE_FOLDER, seen);
}

uint64_t archive_size_of(const struct archive *archive, const char *name)
{
	return size_of_capture(archive->fd, name, NULL);
}

static size_t count_kept(const struct archive *archive, const archive_listing *listing,
			 const struct retention *retention)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map seen = { 0 };
	uint64_t size = size_of_capture(archive->fd, BASELINE_NAME, &seen);
	size_t kept = 0;

	size += size_of_capture(archive->fd, PREVIOUS_BASELINE_NAME, &seen);
	for (; kept < MIN(listing->count, retention->count); kept++) {
		size += size_of_capture(archive->fd, listing->items[listing->count - 1 - kept].name,
					&seen);
		if (kept && size > retention->size)
			break;
	}
	return kept;
}

int archive_prune(const struct archive *archive, const struct retention *retention,
		  struct cst_error **error)
{
	cleanup_listing archive_listing listing = { 0 };
	size_t excess;
	int status = 0;

	if (archive_list(archive, &listing, error) < 0)
		return -1;
	excess = listing.count - count_kept(archive, &listing, retention);
	for (size_t i = 0; i < excess; i++)
		status |= capture_dir_remove(archive->fd, listing.items[i].name, error);
	return status < 0 ? -1 : (int)excess;
}
