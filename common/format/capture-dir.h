/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a capture directory so that it appears whole or not at all. */
#pragma once

#include <sys/types.h>

#include "common/format/manifest.h"

struct capture_dir;

struct capture_access {
	mode_t file_mode; /* directories also get search permission wherever they can be read */
	gid_t group; /* (gid_t)-1 leaves it alone */
	bool has_owner; /* give it to @owner, such as the user behind sudo */
	uid_t owner;
	/* An image that a capture beside this one has too becomes a hard link to that. */
	bool shares_images;
};

/*
 * Makes a hidden staging directory beside @path. Refuses at once if @path exists and is neither a
 * capture nor empty. A NULL @access makes the capture private to its owner.
 */
struct capture_dir *capture_dir_begin(const char *path, const struct capture_access *access,
				      struct cst_error **error);
/* The staging directory, to link files into or to ask for free space. Do not close it. */
int capture_dir_fd(const struct capture_dir *dir);
/*
 * A name under images/ that is free, is safe in an ini file, and recalls @path. A new string.
 * Create the file before asking for another.
 */
char *capture_dir_image_name(struct capture_dir *dir, const char *path, struct cst_error **error);
/* Creates @name, as "NAME.bin" for trace or under images/. Returns its descriptor. */
int capture_dir_create(struct capture_dir *dir, const char *name, struct cst_error **error);
/* Where images are shared: makes the image @name from an earlier copy of @source, if any. */
bool capture_dir_reuse_image(struct capture_dir *dir, const char *name, int source);
/* Lets later captures find the finished @copy of @source. */
void capture_dir_offer_image(const struct capture_dir *dir, int copy, int source);
/* Writes the ini files and the manifest, syncs, and moves the capture into place. */
int capture_dir_commit(struct capture_dir *dir, const struct manifest *manifest,
		       struct cst_error **error);
/* The same, where the ini files are there already. */
int capture_dir_commit_manifest(struct capture_dir *dir, const struct manifest *manifest,
				struct cst_error **error);

/* Removes the staging directory unless it was committed. */
void capture_dir_free(struct capture_dir *dir);

/* Whether @path is a capture that cstrace wrote, and so may be replaced or removed. */
bool capture_dir_is_ours(int directory, const char *path);
/* Removes such a capture without following links; it stops being a capture in one step. */
int capture_dir_remove(int directory, const char *path, struct cst_error **error);
/* Removes the staging directories that killed writers left in @directory. */
void capture_dir_sweep(int directory);

DEFINE_CLEANUP(struct capture_dir *, capture_dir_free)
