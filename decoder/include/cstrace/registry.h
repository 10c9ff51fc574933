/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Numbers the images that ran in one capture or several, so that counts can be added up across
 * them. Images of the same build share an entry.
 */
#pragma once

#include <cstrace/capture.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_registry;

#define CST_NO_IMAGE UINT32_MAX

/* Captures are numbered from 0, in the order in which they were started. */
struct cst_registry_entry {
	const struct cst_image *image; /* the first of its build */
	const struct cst_image *namesake; /* another build that earlier captures ran, or NULL */
	size_t first_capture;
	/* Every capture of it had a filter, and one of those was not a plain range of code. */
	bool has_unknown_filter;
};

struct cst_registry *cst_registry_new(struct cst_error **error);
void cst_registry_free(struct cst_registry *registry);

void cst_registry_start_capture(struct cst_registry *registry, const struct cst_capture *capture);
/* Returns whether an entry points into that capture, which must then outlive the registry. */
bool cst_registry_end_capture(struct cst_registry *registry);
size_t cst_registry_capture_count(const struct cst_registry *registry);

/* Notes that @image ran in the present capture, if one has started. Returns its index, or -1. */
int cst_registry_add(struct cst_registry *registry, const struct cst_image *image,
		     struct cst_error **error);
/* In order of first execution, and NULL past the end. It is lent until the next image is added. */
const struct cst_registry_entry *cst_registry_get(const struct cst_registry *registry,
						  size_t index);
bool cst_registry_ran_in(const struct cst_registry *registry, size_t index, size_t capture);
/* False if address filters kept @offset of image @index out of every capture. */
bool cst_registry_covers(const struct cst_registry *registry, size_t index, uint64_t offset);

#ifdef __cplusplus
}
#endif
