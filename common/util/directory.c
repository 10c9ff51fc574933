/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/directory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/text.h"

enum { MAX_LINKS = 40, MAX_DEPTH = 32 };

struct path_walk {
	const char *whole; /* for messages */
	int directory;
	char *text; /* holds @rest */
	char *rest;
	unsigned int links;
};

static void walk_free(struct path_walk *walk)
{
	close_at_exit(&walk->directory);
	free(walk->text);
}

static int enter(struct path_walk *walk, int directory, struct cst_error **error)
{
	if (directory < 0)
		return error_from_errno(error, errno, "cannot reach %s", walk->whole);
	close_at_exit(&walk->directory);
	walk->directory = directory;
	return 0;
}

/* Goes on along @path, and then along what was left. */
static int divert(struct path_walk *walk, const char *path, struct cst_error **error)
{
	char *text = text_format("%s/%s", path, walk->rest ?: "");

	if (!text)
		return error_no_memory(error);
	free(walk->text);
	walk->text = walk->rest = text;
	if (path[0] != '/' && walk->directory >= 0)
		return 0;
	return enter(walk, open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC), error);
}

static int follow(struct path_walk *walk, int link, const char *name, uid_t owner,
		  struct cst_error **error)
{
	char target[PATH_MAX] = "";

	if (owner != 0 && owner != geteuid()) {
		error_set(error, CST_ERROR_BAD_ARGUMENT,
			  "%s leads through %s, a link that belongs to another user", walk->whole,
			  name);
		return error_hint(error, "name the real directory, or choose another");
	}
	if (++walk->links > MAX_LINKS || readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return error_from_errno(error, ELOOP, "cannot reach %s", walk->whole);
	return divert(walk, target, error);
}

/* Cuts off the next part, and every "." around it. NULL at the end. */
static char *next_part(char **rest)
{
	char *part = NULL;

	for (;;) {
		*rest += strspn(*rest, "/");
		if (strncmp(*rest, "./", 2) == 0)
			*rest += 2;
		else if (part || !**rest)
			return part;
		else
			part = strsep(rest, "/");
	}
}

int directory_open_parent(const char *path, char **name, struct cst_error **error)
{
	__attribute__((cleanup(walk_free))) struct path_walk walk = { .whole = path,
								      .directory = -1 };
	const char *part;
	int parent;

	if (divert(&walk, path, error) < 0)
		return -1;
	while ((part = next_part(&walk.rest))) {
		cleanup_close int fd =
			openat(walk.directory, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;

		if (fd >= 0 && fstat(fd, &status) == 0 && S_ISLNK(status.st_mode)) {
			if (follow(&walk, fd, part, status.st_uid, error) < 0)
				return -1;
		} else if (!*walk.rest) {
			break;
		} else if (enter(&walk, take_fd(&fd), error) < 0) {
			return -1;
		}
	}
	if (!part || strcmp(part, "..") == 0)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "'%s' does not end in a name",
				 path);
	parent = directory_open(walk.directory, ".");
	if (parent < 0)
		return error_from_errno(error, errno, "cannot reach %s", path);
	*name = strdup(part);
	if (*name)
		return parent;
	close(parent);
	return error_no_memory(error);
}

int directory_open(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

DIR *directory_list(int parent, const char *name)
{
	cleanup_close int fd = directory_open(parent, name);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);

	if (list)
		take_fd(&fd);
	return list;
}

const char *directory_next(DIR *list)
{
	const struct dirent *entry;

	while (list && (entry = readdir(list)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static int remove_tree(int parent, const char *name, unsigned int depth)
{
	CLEANUP(closedir) DIR *list = depth < MAX_DEPTH ? directory_list(parent, name) : NULL;
	const char *entry;

	while ((entry = directory_next(list)))
		if (remove_tree(dirfd(list), entry, depth + 1) < 0)
			return -1;
	return unlinkat(parent, name, list ? AT_REMOVEDIR : 0) < 0 && errno != ENOENT ? -1 : 0;
}

int directory_remove_tree(int parent, const char *name)
{
	return remove_tree(parent, name, 0);
}

bool path_is_within(const char *path, const char *root)
{
	cleanup_free char *real_root = path && root ? realpath(root, NULL) : NULL;
	cleanup_free char *real = real_root ? realpath(path, NULL) : NULL;
	size_t length = real ? strlen(real_root) : 0;

	return real && strncmp(real, real_root, length) == 0 &&
	       (real[length] == '/' || real[length] == '\0' || length == 1);
}
