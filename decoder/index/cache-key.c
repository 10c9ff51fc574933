/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <link.h>
#include <sys/stat.h>

#include "common/util/hash-map.h"
#include "decoder/image/build-id.h"
#include "decoder/index/cache.h"

struct cache_key {
	uint64_t hash;
	bool is_unknown;
};

static void add_bytes(struct cache_key *key, const void *bytes, size_t size)
{
	uint64_t parts[] = { key->hash, size, size ? hash_bytes(bytes, size) : 0 };

	key->hash = hash_bytes(parts, sizeof(parts));
}

#define add_numbers(key, ...)                                                                      \
	add_bytes(key, (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))
#define add_array(key, array)                                                                      \
	add_bytes(key, (array)->items, (array)->count * sizeof(*(array)->items))

static void add_text(struct cache_key *key, const char *text)
{
	add_bytes(key, text, text ? strlen(text) + 1 : 0);
}

/* Any write changes a file's status time, which no program can set back. */
static void add_status(struct cache_key *key, int result, const struct stat *status)
{
	key->is_unknown |= result < 0 || !status->st_nlink;
	if (result == 0)
		add_numbers(key, status->st_dev, status->st_ino, status->st_size,
			    status->st_mtim.tv_sec, status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
			    status->st_ctim.tv_nsec);
}

static void add_file(struct cache_key *key, const char *path)
{
	struct stat status = { 0 };
	int result = path ? stat(path, &status) : -1;
	/* A capture also lists the files that it would read if they were there. */
	bool is_absent = !path || (result < 0 && errno == ENOENT);

	add_numbers(key, is_absent);
	if (!is_absent)
		add_status(key, result, &status);
}

static bool holds_this_code(const struct dl_phdr_info *object)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD &&
		    (uintptr_t)index_cache_key - object->dlpi_addr - object->dlpi_phdr[i].p_vaddr <
			    object->dlpi_phdr[i].p_memsz)
			return true;
	return false;
}

/* Two builds can have one version number. One that was linked with no build ID goes by its file. */
static int add_own_build(struct dl_phdr_info *object, UNUSED size_t size, void *key)
{
	struct build_id id = { "" };

	if (!holds_this_code(object))
		return 0;
	for (size_t i = 0; i < object->dlpi_phnum && !id.text[0]; i++)
		if (object->dlpi_phdr[i].p_type == PT_NOTE)
			id = build_id_from_notes(
				(const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr),
				object->dlpi_phdr[i].p_memsz);
	add_text(key, id.text);
	if (!id.text[0])
		add_file(key, object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe");
	return 1;
}

static void add_trace(struct cache_key *key, const struct cst_capture *capture)
{
	array_for_each(fd, &capture->descriptors) {
		struct stat status = { 0 };

		add_status(key, fstat(*fd, &status), &status);
	}
	array_for_each(path, &capture->files)
		add_file(key, *path);
	array_for_each(source, &capture->sources) {
		add_bytes(key, &source->public.unit, sizeof(source->public.unit));
		add_numbers(key, source->public.trace_id, source->is_selected);
	}
	array_for_each(buffer, &capture->buffers) {
		add_numbers(key, buffer->framing);
		add_array(key, &buffer->sources);
	}
	array_for_each(extent, &capture->extents)
		add_numbers(key, extent->offset, extent->size);
}

static void add_code(struct cache_key *key, const struct cst_capture *capture)
{
	const struct cst_image *image;

	for (size_t i = 0; (image = cst_capture_image(capture, i)); i++) {
		add_text(key, cst_image_path(image));
		add_file(key, cst_image_file(image));
		add_file(key, cst_image_symbol_file(image));
		add_file(key, image_described(image)->symbols);
	}
	array_for_each(event, &capture->history)
		add_numbers(key, event->time_ns, event->kind, event->pid, event->tid,
			    event->address, event->size, event->offset, event->image);
}

uint64_t index_cache_key(const struct cst_capture *capture)
{
	struct cache_key key = { 0 };

	add_text(&key, PACKAGE_STRING);
	key.is_unknown |= !dl_iterate_phdr(add_own_build, &key);
	add_trace(&key, capture);
	add_code(&key, capture);
	add_array(&key, &capture->selection.pids);
	add_array(&key, &capture->selection.tids);
	add_numbers(&key, capture->selection.time_begin, capture->selection.time_end);
	return key.is_unknown ? NO_CACHE_KEY : key.hash;
}
