/* SPDX-License-Identifier: Apache-2.0 */
/* The service's directory of captures: their names, their order, and which of them are kept. */
#pragma once

#include <time.h>

#include "common/format/capture-dir.h"

#define ARCHIVE_PATH "/var/lib/cstrace"
#define ARCHIVE_GROUP "cstrace"
/* What a probe's bytes are decoded with. */
#define BASELINE_NAME "baseline"
#define PREVIOUS_BASELINE_NAME "baseline-previous"

struct archive {
	const char *path; /* borrowed */
	int fd;
	struct capture_access access;
};

struct retention {
	uint64_t count, size;
};

/* Captures are ordered by number, since many boards forget the time at each boot. */
struct archive_entry {
	char name[80];
	uint64_t number;
	time_t time;
	char trigger[16];
};

typedef ARRAY(struct archive_entry) archive_listing;

static inline void archive_listing_free(archive_listing *listing)
{
	array_free(listing);
}

#define cleanup_listing __attribute__((cleanup(archive_listing_free)))

/* Makes the directory if need be, and removes what a killed service left half written. */
int archive_open(struct archive *archive, const char *path, struct cst_error **error);
void archive_close(struct archive *archive);

/* Fills the empty @listing with the captures that the service itself named, oldest first. */
int archive_list(const struct archive *archive, archive_listing *listing, struct cst_error **error);
/* The path for the next capture, as a new string. @trigger is a trigger_name(). */
char *archive_next_path(const struct archive *archive, const char *trigger, time_t time,
			struct cst_error **error);
/* A property from the capture's manifest, as a new string. NULL if it has none. */
char *archive_property(const struct archive *archive, const char *name, const char *property);
/* What a copy of the capture would take. */
uint64_t archive_size_of(const struct archive *archive, const char *name);
/* Removes the oldest until the rest fit, but never the newest. Returns how many went, or -1. */
int archive_prune(const struct archive *archive, const struct retention *retention,
		  struct cst_error **error);
