/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/capture-dir.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/format/fragment-table.h"
#include "common/format/shared-images.h"
#include "common/format/snapshot-ini.h"
#include "common/util/directory.h"
#include "common/util/text.h"

#define HIDDEN_PREFIX ".cstrace-partial-"

struct hidden_name {
	char text[64];
};

struct capture_dir {
	char *path; /* for messages */
	char *name; /* within @parent */
	struct capture_access access;
	int parent;
	int staging; /* locked, which tells a sweep that its writer is alive */
	struct hidden_name staging_name; /* empty once there is nothing to remove */
	unsigned int clashes; /* among the names of images */
};

static struct hidden_name new_hidden_name(void)
{
	struct hidden_name name;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	snprintf(name.text, sizeof(name.text), HIDDEN_PREFIX "%x-%llx%08lx", gettid(),
		 (long long)now.tv_sec, now.tv_nsec);
	return name;
}

static bool has_regular_file(int directory, const char *name)
{
	struct stat status;

	return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode);
}

bool capture_dir_is_ours(int directory, const char *path)
{
	cleanup_close int fd = directory_open(directory, path);

	return fd >= 0 && has_regular_file(fd, MANIFEST_FILE) &&
	       has_regular_file(fd, SNAPSHOT_FILE);
}

static bool is_part_of_a_capture(const char *name)
{
	static const char *const patterns[] = { "*.ini", "*.bin", MANIFEST_FILE,
						FRAGMENT_TABLE_FILE, IMAGE_FOLDER };

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static int check_replaceable(const struct capture_dir *dir, struct cst_error **error)
{
	bool is_capture = capture_dir_is_ours(dir->parent, dir->name);
	CLEANUP(closedir) DIR *list = directory_list(dir->parent, dir->name);
	const char *entry;

	if (!list && errno == ENOENT)
		return 0;
	if (!list && errno != ENOTDIR) {
		error_from_errno(error, errno, "cannot replace %s", dir->path);
		return error_hint(error, "choose another output with -o");
	}
	while ((entry = directory_next(list)) && is_capture && is_part_of_a_capture(entry))
		;
	if (list && !entry)
		return 0;
	if (is_capture)
		error_set(error, CST_ERROR_BAD_ARGUMENT,
			  "replacing the capture %s would lose %s, which is no part of it",
			  dir->path, entry);
	else
		error_set(error, CST_ERROR_BAD_ARGUMENT,
			  "%s exists and is not a capture of cstrace", dir->path);
	return error_hint(error, "choose another output with -o, or move it away");
}

static int make_staging(struct capture_dir *dir, struct cst_error **error)
{
	struct hidden_name name = new_hidden_name();

	if (mkdirat(dir->parent, name.text, S_IRWXU) < 0)
		return error_from_errno(error, errno, "cannot create %s", dir->path);
	dir->staging_name = name;
	dir->staging = directory_open(dir->parent, name.text);
	if (dir->staging < 0)
		return error_from_errno(error, errno, "cannot create %s", dir->path);
	/* Where the file system has no locks, a sweep gets none either. */
	flock(dir->staging, LOCK_EX | LOCK_NB);
	return 0;
}

struct capture_dir *capture_dir_begin(const char *path, const struct capture_access *access,
				      struct cst_error **error)
{
	static const struct capture_access private = { .file_mode = 0600, .group = (gid_t)-1 };
	CLEANUP(capture_dir_free) struct capture_dir *dir = calloc(1, sizeof(*dir));

	if (dir)
		*dir = (struct capture_dir){ .path = strdup(path),
					     .access = access ? *access : private,
					     .parent = -1,
					     .staging = -1 };
	if (!dir || !dir->path) {
		error_no_memory(error);
		return NULL;
	}
	dir->parent = directory_open_parent(path, &dir->name, error);
	if (dir->parent < 0 || check_replaceable(dir, error) < 0)
		return NULL;
	capture_dir_sweep(dir->parent);
	return make_staging(dir, error) < 0 ? NULL : TAKE(dir);
}

int capture_dir_fd(const struct capture_dir *dir)
{
	return dir->staging;
}

char *capture_dir_image_name(struct capture_dir *dir, const char *path, struct cst_error **error)
{
	const char *last = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	char base[128], number[16] = "";

	last += strspn(last, ".[");
	snprintf(base, sizeof(base), "%.*s", (int)strcspn(last, "]"), last);
	snapshot_ini_make_safe(base);
	for (;;) {
		char *name = text_format(IMAGE_FOLDER "/%s%s", base[0] ? base : "image", number);

		if (!name)
			error_no_memory(error);
		if (!name || !has_regular_file(dir->staging, name))
			return name;
		free(name);
		snprintf(number, sizeof(number), "-%u", 2 + dir->clashes++);
	}
}

int capture_dir_create(struct capture_dir *dir, const char *name, struct cst_error **error)
{
	const char *slash = strchr(name, '/');
	cleanup_free char *folder = slash ? strndup(name, slash - name) : strdup(".");
	cleanup_close int holder = -1;
	int fd;

	if (!folder)
		return error_no_memory(error);
	if (name[0] == '.' || (slash && strchr(slash + 1, '/')))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "a capture cannot hold %s", name);
	if (!slash || mkdirat(dir->staging, folder, S_IRWXU) == 0 || errno == EEXIST)
		holder = directory_open(dir->staging, folder);
	fd = holder < 0 ? -1
			: openat(holder, slash ? slash + 1 : name,
				 O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return fd >= 0 ? fd
		       : error_from_errno(error, errno, "cannot create %s/%s", dir->path, name);
}

bool capture_dir_reuse_image(struct capture_dir *dir, const char *name, int source)
{
	return dir->access.shares_images &&
	       shared_images_reuse(dir->parent, dir->staging, name, source);
}

void capture_dir_offer_image(const struct capture_dir *dir, int copy, int source)
{
	if (dir->access.shares_images)
		shared_images_mark(copy, source);
}

/* FAT and some network file systems keep no owners or modes, and say EPERM. */
static int set_access(int fd, const struct capture_access *access, bool is_directory)
{
	mode_t mode = access->file_mode | (is_directory ? (access->file_mode & 0444) >> 2 : 0);

	if (fchown(fd, access->has_owner ? access->owner : (uid_t)-1, access->group) < 0) {
		if (errno != EPERM)
			return -1;
		mode &= ~S_IRWXG;
	}
	return fchmod(fd, mode) < 0 && errno != EPERM ? -1 : 0;
}

static int sync_file(int fd, UNUSED const struct capture_access *access, UNUSED bool is_directory)
{
	return fsync(fd) < 0 && errno != EINVAL ? -1 : 0;
}

typedef int visit_fn(int fd, const struct capture_access *access, bool is_directory);

/* NOLINTNEXTLINE(misc-no-recursion): a capture is two folders deep. */
static int visit_within(int directory, const struct capture_access *access, visit_fn *visit)
{
	CLEANUP(closedir) DIR *list = directory_list(directory, ".");
	const char *name;

	while ((name = directory_next(list))) {
		cleanup_close int fd =
			openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) < 0 ||
		    (S_ISDIR(status.st_mode) && visit_within(fd, access, visit) < 0))
			return -1;
		/* A file with other names is not this capture's to change. */
		if ((S_ISDIR(status.st_mode) || status.st_nlink == 1) &&
		    visit(fd, access, S_ISDIR(status.st_mode)) < 0)
			return -1;
	}
	return list ? 0 : -1;
}

/* The staging directory opens to others last, when nothing more is done inside it. */
static int seal(const struct capture_dir *dir)
{
	if (visit_within(dir->staging, &dir->access, set_access) < 0)
		return -1;
	if (dir->access.shares_images)
		shared_images_link(dir->parent, dir->staging);
	if (visit_within(dir->staging, NULL, sync_file) < 0 ||
	    set_access(dir->staging, &dir->access, true) < 0)
		return -1;
	return sync_file(dir->staging, NULL, true);
}

/* Afterwards @dir's hidden name is that of the capture that was replaced, if any. */
static int move_into_place(struct capture_dir *dir)
{
	const char *staged = dir->staging_name.text;
	struct hidden_name old = new_hidden_name();
	int parent = dir->parent, failure;

	if (renameat(parent, staged, parent, dir->name) == 0)
		return 0;
	if (errno != ENOTEMPTY && errno != EEXIST)
		return -1;
	if (syscall(SYS_renameat2, parent, staged, parent, dir->name, RENAME_EXCHANGE) == 0)
		return 0;
	/* NFS and 9p cannot exchange. */
	if (renameat(parent, dir->name, parent, old.text) < 0)
		return -1;
	if (renameat(parent, staged, parent, dir->name) == 0) {
		dir->staging_name = old;
		return 0;
	}
	failure = errno;
	renameat(parent, old.text, parent, dir->name);
	errno = failure;
	return -1;
}

static void remove_hidden(struct capture_dir *dir)
{
	if (dir->staging_name.text[0])
		directory_remove_tree(dir->parent, dir->staging_name.text);
	dir->staging_name.text[0] = '\0';
}

int capture_dir_commit(struct capture_dir *dir, const struct manifest *manifest,
		       struct cst_error **error)
{
	if (snapshot_ini_write(dir, manifest, error) < 0)
		return error_prefix(error, "%s", dir->path);
	return capture_dir_commit_manifest(dir, manifest, error);
}

/* Leaves @manifest, which is a copy that owns nothing, with only a count of its fragments. */
static int table_fragments(struct capture_dir *dir, struct manifest *manifest,
			   struct cst_error **error)
{
	cleanup_close int fd = capture_dir_create(dir, FRAGMENT_TABLE_FILE, error);

	if (fd < 0 || fragment_table_write(manifest, fd, error) < 0)
		return -1;
	manifest->tabled_fragments = manifest->fragments.count;
	manifest->fragments.count = 0;
	return 0;
}

int capture_dir_commit_manifest(struct capture_dir *dir, const struct manifest *manifest,
				struct cst_error **error)
{
	cleanup_close int fd = capture_dir_create(dir, MANIFEST_FILE, error);
	struct manifest rest = *manifest;

	if (fd < 0)
		return -1;
	rest.tabled_fragments = 0;
	if ((rest.fragments.count > MOST_FRAGMENTS_IN_YAML &&
	     table_fragments(dir, &rest, error) < 0) ||
	    manifest_write(&rest, fd, error) < 0)
		return error_prefix(error, "%s", dir->path);
	if (seal(dir) < 0)
		return error_from_errno(error, errno, "cannot write %s", dir->path);
	if (check_replaceable(dir, error) < 0)
		return -1;
	if (move_into_place(dir) < 0 || sync_file(dir->parent, NULL, true) < 0)
		return error_from_errno(error, errno, "cannot put %s in place", dir->path);
	remove_hidden(dir);
	return 0;
}

void capture_dir_free(struct capture_dir *dir)
{
	if (!dir)
		return;
	remove_hidden(dir);
	close_at_exit(&dir->staging);
	close_at_exit(&dir->parent);
	free(dir->path);
	free(dir->name);
	free(dir);
}

int capture_dir_remove(int directory, const char *path, struct cst_error **error)
{
	struct hidden_name name = new_hidden_name();

	if (!capture_dir_is_ours(directory, path))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "%s is not a capture of cstrace",
				 path);
	if (renameat(directory, path, directory, name.text) < 0 ||
	    directory_remove_tree(directory, name.text) < 0)
		return error_from_errno(error, errno, "cannot remove %s", path);
	return 0;
}

/* A writer locks its directory just after making it, so one that is new and empty may be alive. */
static bool is_abandoned(DIR *staging)
{
	enum { GRACE_SECONDS = 60 };
	struct stat status;

	return fstat(dirfd(staging), &status) == 0 && status.st_uid == geteuid() &&
	       (directory_next(staging) || time(NULL) - status.st_mtime > GRACE_SECONDS) &&
	       flock(dirfd(staging), LOCK_EX | LOCK_NB) == 0;
}

void capture_dir_sweep(int directory)
{
	CLEANUP(closedir) DIR *list = directory_list(directory, ".");
	const char *name;

	while ((name = directory_next(list))) {
		bool is_hidden = strncmp(name, HIDDEN_PREFIX, strlen(HIDDEN_PREFIX)) == 0;
		CLEANUP(closedir) DIR *staging = is_hidden ? directory_list(directory, name) : NULL;

		if (staging && is_abandoned(staging))
			directory_remove_tree(directory, name);
	}
}
