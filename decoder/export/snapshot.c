/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/export/snapshot.h"

#include "common/format/snapshot-ini.h"
#include "common/util/directory.h"
#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "decoder/export/snapshot-images.h"
#include "decoder/export/trace-copy.h"

enum { NO_BUFFER = MAX_BUFFERS };

/* Names must differ in an ini file. @taken holds the hashes of those given out. */
static char *unique_name(const char *wanted, struct hash_map *taken)
{
	char base[64], number[16] = "";

	snprintf(base, sizeof(base), "%s",
		 strrchr(wanted, '/') ? strrchr(wanted, '/') + 1 : wanted);
	snapshot_ini_make_safe(base);
	for (size_t count = taken->count;; count++) {
		char *name = text_format("%s%s", base[0] ? base : "unnamed", number);
		uint64_t hash = name ? hash_bytes(name, strlen(name)) : 0;
		/* The writer names cores in these ways. */
		bool is_for_core =
			!number[0] && (strncmp(base, "cpu_", strlen("cpu_")) == 0 ||
				       strncmp(base, "core_of_", strlen("core_of_")) == 0);

		if (!name || (!is_for_core && !hash_map_find(taken, hash, 0) &&
			      hash_map_put(taken, hash, 0)))
			return name;
		free(name);
		snprintf(number, sizeof(number), "-%zu", count);
	}
}

static bool add_routes(const struct buffer *buffer, uint32_t index, struct manifest *manifest)
{
	array_for_each(routed, &buffer->sources) {
		struct manifest_source *source = &manifest->sources.items[*routed];

		if (source->buffer == NO_BUFFER)
			source->buffer = index;
		else if (!array_append(&manifest->extra_routes,
				       (struct manifest_route){ *routed, index }))
			return false;
	}
	return true;
}

static bool add_sources(const struct cst_capture *capture, struct manifest *manifest)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map names = { 0 };

	array_for_each(source, &capture->sources) {
		struct manifest_source *entry = array_push(&manifest->sources);

		if (!entry)
			return false;
		*entry = (struct manifest_source){ unique_name(source->public.name, &names),
						   source->public.cpu, source->public.unit,
						   NO_BUFFER };
		if (!entry->name)
			return false;
	}
	return true;
}

static bool add_buffers(const struct cst_capture *capture, struct manifest *manifest)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map names = { 0 };

	array_for_each(buffer, &capture->buffers) {
		uint32_t index = manifest->buffers.count;
		struct manifest_buffer *entry = array_push(&manifest->buffers);

		if (!entry)
			return false;
		*entry = (struct manifest_buffer){ unique_name(buffer->name, &names),
						   text_format("trace%u.bin", index),
						   buffer->framing };
		if (!entry->name || !entry->file || !add_routes(buffer, index, manifest))
			return false;
	}
	return true;
}

static int describe(const struct cst_capture *capture, struct manifest *manifest,
		    struct cst_error **error)
{
	manifest->clock = capture->clock;
	manifest->crash = capture->crash;
	manifest->main_pid = capture->main_pid;
	manifest->sampled = capture->sampled;
	manifest->only_known_threads = capture->selection.only_known_threads;
	if (!add_sources(capture, manifest) || !add_buffers(capture, manifest) ||
	    !array_extend_to(&manifest->fragments, capture->fragments.count))
		return error_no_memory(error);
	array_for_each(event, &capture->history)
		if (!array_append(&manifest->history, *event))
			return error_no_memory(error);
	array_for_each(pause, &capture->pauses)
		if (!array_append(&manifest->pauses, *pause))
			return error_no_memory(error);
	array_for_each(filter, &capture->filters)
		if (!array_append(&manifest->filters, *filter))
			return error_no_memory(error);
	array_for_each(property, &capture->properties)
		if (manifest_set_property(manifest, error, property->name, "%s", property->value) <
		    0)
			return -1;
	return 0;
}

static int check_input(const struct cst_capture *capture, struct cst_error **error)
{
	if (cst_capture_trace_bytes(capture) == 0)
		return error_set(error, CST_ERROR_EMPTY, "there are no trace bytes to export%s%s",
				 capture->why_empty ? ": " : "", capture->why_empty ?: "");
	if (capture->buffers.count > MAX_BUFFERS)
		return error_set(error, CST_ERROR_LIMIT,
				 "the input has more than the limit of %d buffers", MAX_BUFFERS);
	if (!capture->outside_trace)
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT,
		  "the input takes its trace from %s, which lies outside it and is not copied",
		  capture->outside_trace);
	if (strcmp(capture->format, "snapshot") != 0)
		return error_hint(error, "name that file itself");
	return error_hint(error, "pass that file with --trace, or move it into the snapshot");
}

/* Writing the output replaces all that is within it. */
static const char *find_input_within(const struct cst_capture *capture,
				     const struct cst_capture_options *options, const char *output)
{
	const char *named[] = { capture->root, options->trace_file, options->maps };

	if (access(output, F_OK) < 0)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(named); i++)
		if (path_is_within(named[i], output))
			return named[i];
	if (path_is_within(output, capture->root))
		return capture->root;
	return capture_find_file(capture, path_is_within, output);
}

int snapshot_export(struct cst_capture *capture, const struct cst_capture_options *options,
		    const char *path, struct cst_error **error)
{
	const char *input = find_input_within(capture, options, path);
	CLEANUP(capture_dir_free) struct capture_dir *dir = NULL;
	cleanup_manifest struct manifest manifest = { 0 };

	if (input) {
		error_set(error, CST_ERROR_BAD_ARGUMENT, "writing %s would overwrite the input %s",
			  path, input);
		return error_hint(error, "choose another name for the output");
	}
	if (check_input(capture, error) < 0 || describe(capture, &manifest, error) < 0)
		return -1;
	dir = capture_dir_begin(path, NULL, error);
	if (!dir)
		return -1;
	if (trace_copy_buffers(capture, dir, &manifest, error) < 0 ||
	    snapshot_add_images(capture, options, dir, &manifest, error) < 0)
		return error_prefix(error, "%s", path);
	return capture_dir_commit(dir, &manifest, error);
}
