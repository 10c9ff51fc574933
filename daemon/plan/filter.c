/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/filter.h"

#include <inttypes.h>

#include "daemon/plan/filter-code.h"

struct resolver {
	const struct request *request;
	const char *program;
	int root;
	struct image_set *images;
	struct kallsyms kernel;
};

static const struct cst_image *open_image(struct resolver *resolver, const char *path,
					  struct cst_error **error)
{
	cleanup_free char *real = realpath(path, NULL);
	const struct cst_image *image;

	if (!real) {
		error_from_errno(error, errno, "cannot open %s", path);
		error_hint(error, "give the file's path after @; `ldd` shows those of libraries");
		return NULL;
	}
	image = image_set_open(resolver->images, real, error);
	if (!image || cst_image_is_elf(image))
		return image;
	error_set(error, CST_ERROR_BAD_ARGUMENT, "%s is not an ELF file", real);
	error_hint(error, "name the program or library that holds the code, with @FILE");
	return NULL;
}

static int read_kernel(struct resolver *resolver, struct cst_error **error)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/proc/kallsyms", resolver->root);
	if (!resolver->kernel.text && kallsyms_read(&resolver->kernel, path, error) < 0)
		return -1;
	if (resolver->kernel.symbols.count > 0)
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED, "/proc/kallsyms hides the kernel's addresses");
	return error_hint(error, "run as root, after `sysctl kernel.kptr_restrict=1`");
}

static int find_size(struct filter *filter, const struct filter_spec *spec, const struct code *code,
		     struct cst_error **error)
{
	struct code_span last = { filter->offset, spec->extent.number };

	if (spec->extent.symbol && code_find(code, &spec->extent, &last, error) < 0)
		return -1;
	if (spec->extent.is_given)
		filter->size = last.start + last.size - filter->offset;
	if (last.start < filter->offset || filter->size == 0 ||
	    filter->offset + filter->size - 1 < filter->offset)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the range ends before it begins");
	if (code->image && !code_segment(code->image, filter->offset + filter->size - 1)) {
		error_set(error, CST_ERROR_BAD_ARGUMENT, "the range ends outside the code of %s",
			  cst_image_path(code->image));
		return error_hint(error, "the number after / is a size, not an end address");
	}
	return 0;
}

static int resolve_in(struct filter *filter, const struct filter_spec *spec,
		      const struct code *code, struct cst_error **error)
{
	struct code_span span = { 0 };

	if (code_find(code, &spec->start, &span, error) < 0)
		return -1;
	filter->offset = span.start;
	filter->size = filter_is_range(filter) ? span.size : 0;
	if (filter_is_range(filter) && find_size(filter, spec, code, error) < 0)
		return -1;
	filter->is_placed = !code->image || cst_image_is_fixed(code->image);
	if (filter->is_placed)
		filter->address =
			code->image ? cst_image_link_address(code->image, span.start) : span.start;
	if (code->image && !(filter->path = strdup(cst_image_path(code->image))))
		return error_no_memory(error);
	return 0;
}

static int resolve_in_kernel(struct resolver *resolver, struct filter *filter,
			     const struct filter_spec *spec, struct cst_error **error)
{
	if ((spec->start.symbol || spec->extent.symbol) && read_kernel(resolver, error) < 0)
		return -1;
	return resolve_in(filter, spec, &(struct code){ .kernel = &resolver->kernel }, error);
}

/* Tries the program and then the kernel. If both fail, the code being traced gives the reason. */
static int resolve_without_file(struct resolver *resolver, struct filter *filter,
				const struct filter_spec *spec, struct cst_error **error)
{
	cleanup_error struct cst_error *in_program = NULL, *in_kernel = NULL;
	bool traces_user = request_traces_user(resolver->request);
	struct code code = { 0 };
	uint64_t offset;

	if (resolver->program && traces_user)
		code.image = open_image(resolver, resolver->program, &in_program);
	if (code.image &&
	    (spec->start.symbol || code_offset_of(code.image, spec->start.number, &offset))) {
		if (resolve_in(filter, spec, &code, &in_program) == 0)
			return 0;
		if (cst_error_code(in_program) != CST_ERROR_NOT_FOUND)
			return error_move(error, &in_program);
	}
	if (resolve_in_kernel(resolver, filter, spec, &in_kernel) == 0)
		return 0;
	if (resolver->request->kernel || !spec->start.symbol)
		error_move(error, &in_kernel);
	else if (in_program)
		error_move(error, &in_program);
	else
		error_set(error, CST_ERROR_NOT_FOUND, "add @FILE to say which file holds '%s'",
			  spec->start.symbol);
	return -1;
}

static int check_level(const struct filter *filter, const struct request *request,
		       struct cst_error **error)
{
	bool is_in_kernel = filter_is_in_kernel(filter);

	/* A place in a program may start or stop kernel trace. */
	if (is_in_kernel ? request->kernel
			 : request_traces_user(request) || !filter_is_range(filter))
		return 0;
	error_set(error, CST_ERROR_BAD_ARGUMENT, "that is %s code, which is not being traced",
		  is_in_kernel ? "kernel" : "user");
	return error_hint(error, is_in_kernel ? "add --kernel, or @FILE for a library's function"
					      : "add --user");
}

static int resolve(struct resolver *resolver, struct filter *filter, const struct filter_spec *spec,
		   struct cst_error **error)
{
	struct code code = { 0 };

	*filter = (struct filter){ .kind = spec->kind, .text = spec->text };
	if (spec->file) {
		code.image = open_image(resolver, spec->file, error);
		if (!code.image || resolve_in(filter, spec, &code, error) < 0)
			return -1;
	} else if (resolve_without_file(resolver, filter, spec, error) < 0) {
		return -1;
	}
	return check_level(filter, resolver->request, error);
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(((const struct filter *)left)->offset,
		       ((const struct filter *)right)->offset);
}

int filters_resolve(filter_list *filters, const struct request *request, const char *program,
		    int root, struct cst_error **error)
{
	struct resolver resolver = { .request = request, .program = program, .root = root };
	cleanup_free char *own = program ? realpath(program, NULL) : NULL;
	int status = 0;

	if (request->filters.count == 0)
		return 0;
	if (!array_extend_to(filters, request->filters.count))
		return error_no_memory(error);
	resolver.images = image_set_new(NULL, error);
	if (!resolver.images)
		return -1;
	for (size_t i = 0; i < filters->count && status == 0; i++)
		if (resolve(&resolver, &filters->items[i], &request->filters.items[i], error) < 0)
			status = error_prefix(error, "'%s'", request->filters.items[i].text);
	array_for_each(filter, filters)
		filter->is_in_program = own && filter->path && strcmp(filter->path, own) == 0;
	array_sort(filters, compare_offsets);
	kallsyms_free(&resolver.kernel);
	image_set_free(resolver.images);
	return status;
}

bool filters_place(filter_list *filters, const char *path, uint64_t address, uint64_t size,
		   uint64_t offset)
{
	bool has_moved = false;

	array_for_each(filter, filters) {
		uint64_t within = filter->offset - offset;

		if (!filter->path || strcmp(filter->path, path) != 0 || within >= size)
			continue;
		has_moved |= !filter->is_placed || filter->address != address + within;
		filter->address = address + within;
		filter->is_placed = true;
	}
	return has_moved;
}

bool filters_have(const filter_list *filters, enum manifest_filter_kind kind)
{
	array_for_each(filter, filters)
		if (filter->kind == kind)
			return true;
	return false;
}

char *filters_to_perf(const filter_list *filters)
{
	cleanup_free char *joined = NULL;
	size_t length;
	FILE *text = open_memstream(&joined, &length);

	if (!text)
		return NULL;
	array_for_each(filter, filters) {
		const char *point = filter->kind == FILTER_START ? "start" : "stop";

		fprintf(text, "%s%s 0x%" PRIx64, filter > filters->items ? "," : "",
			filter_is_range(filter) ? "filter" : point, filter->offset);
		/* The driver ends the range at start + size, and the comparator includes its end.
		 */
		if (filter_is_range(filter))
			fprintf(text, "/0x%" PRIx64, MAX(filter->size - 1, 1));
		if (filter->path)
			fprintf(text, "@%s", filter->path);
	}
	return fclose(text) == 0 ? TAKE(joined) : NULL;
}

void filters_free(filter_list *filters)
{
	array_for_each(filter, filters)
		free(filter->path);
	array_free(filters);
}
