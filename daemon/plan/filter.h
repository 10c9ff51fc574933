/* SPDX-License-Identifier: Apache-2.0 */
/* Address filters, resolved to a place in a file and then to where that file is loaded. */
#pragma once

#include "daemon/plan/request.h"

struct filter {
	enum manifest_filter_kind kind;
	const char *text; /* as typed; the request owns it */
	char *path; /* absolute and free of links; NULL for a plain or kernel address */
	uint64_t offset; /* in the file, or else the address */
	uint64_t size; /* 0 for a start or stop */
	uint64_t address; /* at run time, once @is_placed */
	bool is_placed; /* from the outset, unless the file is position-independent */
	bool is_in_program; /* and not in a library, which each process loads somewhere else */
};

typedef ARRAY(struct filter) filter_list;

/*
 * Fills the empty @filters, in order of offset. A filter that names no file is looked up in
 * @program, which may be NULL, and then in the kernel of the machine under @root.
 */
int filters_resolve(filter_list *filters, const struct request *request, const char *program,
		    int root, struct cst_error **error);
/* Takes note that @path's bytes from @offset are now at @address. True if a filter moved. */
bool filters_place(filter_list *filters, const char *path, uint64_t address, uint64_t size,
		   uint64_t offset);
bool filters_have(const filter_list *filters, enum manifest_filter_kind kind);
/* The argument of PERF_EVENT_IOC_SET_FILTER, or NULL when memory runs out. */
char *filters_to_perf(const filter_list *filters);
void filters_free(filter_list *filters);

static inline bool filter_is_range(const struct filter *filter)
{
	return filter->kind == FILTER_INCLUDE || filter->kind == FILTER_EXCLUDE;
}

static inline bool filter_is_in_kernel(const struct filter *filter)
{
	return !filter->path && BIT(filter->address, 63);
}
