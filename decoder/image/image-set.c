/* SPDX-License-Identifier: Apache-2.0 */
#include <ctype.h>

#include "decoder/image/image-private.h"

struct image_set *image_set_new(const struct cst_capture_options *options, struct cst_error **error)
{
	struct image_set *set = calloc(1, sizeof(*set));

	if (!set) {
		error_no_memory(error);
		return NULL;
	}
	set->patched_code = (struct cst_image){
		.description.path = "[patched kernel code]",
		.set = set,
		.is_located = true,
		.found.problem = "the kernel rewrites these instructions in memory; record with "
				 "perf's --kcore, or with `cstrace record`",
	};
	pthread_mutex_init(&set->lock, NULL);
	if (search_init(&set->search, options, error) < 0) {
		image_set_free(set);
		return NULL;
	}
	return set;
}

static void image_free(struct cst_image *image)
{
	symbol_table_free(&image->symbols);
	array_free(&image->code_map.marks);
	elf_file_free(image->name_file);
	elf_file_free(image->debug_file);
	elf_file_free(image->found.file);
	free(image->found.problem);
	free((char *)image->description.path);
	free((char *)image->description.build_id);
	free((char *)image->description.file);
	free((char *)image->description.symbols);
	free((char *)image->description.perf_map);
	free(image);
}
DEFINE_CLEANUP(struct cst_image *, image_free)

void image_set_free(struct image_set *set)
{
	if (!set)
		return;
	array_for_each(image, &set->images)
		image_free(*image);
	array_free(&set->images);
	hash_map_free(&set->indexes);
	search_free(&set->search);
	pthread_mutex_destroy(&set->lock);
	free(set);
}

void image_set_trust_host(struct image_set *set)
{
	set->search.trusts_host = true;
}

static bool copy_text(const char **copy, const char *text)
{
	*copy = text ? strdup(text) : NULL;
	return *copy || !text;
}

static struct cst_image *image_new(struct image_set *set, const struct image_description *wanted)
{
	CLEANUP(image_free) struct cst_image *image = calloc(1, sizeof(*image));

	if (!image || !copy_text(&image->description.path, wanted->path) ||
	    !copy_text(&image->description.build_id, wanted->build_id) ||
	    !copy_text(&image->description.file, wanted->file) ||
	    !copy_text(&image->description.perf_map, wanted->perf_map) ||
	    !copy_text(&image->description.symbols, wanted->symbols))
		return NULL;
	image->description.checksum = wanted->checksum;
	image->description.address = wanted->address;
	image->description.module_address = wanted->module_address;
	image->description.is_on_host = wanted->is_on_host;
	image->description.has_several_builds = wanted->has_several_builds;
	image->set = set;
	return TAKE(image);
}

static bool same_text(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}

static bool same_description(const struct image_description *a, const struct image_description *b)
{
	return same_text(a->path, b->path) && same_text(a->build_id, b->build_id) &&
	       same_text(a->file, b->file) && same_text(a->symbols, b->symbols) &&
	       same_text(a->perf_map, b->perf_map) && a->checksum == b->checksum &&
	       a->address == b->address && a->module_address == b->module_address;
}

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

static int find_or_add(struct image_set *set, const struct image_description *wanted,
		       struct cst_error **error)
{
	uint64_t hash = hash_text(wanted->path) + 3 * hash_text(wanted->build_id) +
			5 * hash_text(wanted->file) + hash_text(wanted->perf_map) +
			wanted->address + wanted->module_address;
	CLEANUP(image_free) struct cst_image *image = NULL;
	struct hash_entry *entry;
	uint64_t probe = 0;

	for (; (entry = hash_map_find(&set->indexes, hash, probe)); probe++)
		if (same_description(&set->images.items[entry->number]->description, wanted))
			return (int)entry->number;
	image = image_new(set, wanted);
	if (!image || !array_reserve(&set->images, 1) ||
	    !(entry = hash_map_put(&set->indexes, hash, probe)))
		return error_no_memory(error);
	entry->number = set->images.count;
	set->images.items[set->images.count++] = TAKE(image);
	return (int)entry->number;
}

int image_set_add(struct image_set *set, const struct image_description *description,
		  struct cst_error **error)
{
	struct image_description wanted = *description;
	struct build_id id = { "" };

	wanted.path = wanted.path ?: wanted.file ?: "";
	for (size_t i = 0; wanted.build_id && wanted.build_id[i] && i < sizeof(id.text) - 1; i++)
		id.text[i] = (char)tolower((unsigned char)wanted.build_id[i]);
	wanted.build_id = id.text[0] ? id.text : NULL;
	return find_or_add(set, &wanted, error);
}

size_t image_set_count(const struct image_set *set)
{
	return set->images.count;
}

const struct cst_image *image_set_get(const struct image_set *set, size_t index)
{
	return index < set->images.count ? set->images.items[index] : NULL;
}

int image_set_add_file(struct image_set *set, const char *path, struct cst_error **error)
{
	struct image_description description = { .path = path, .file = path };
	CLEANUP(elf_file_free) struct elf_file *file = elf_file_open(path, error);
	int index = file ? image_set_add(set, &description, error) : -1;

	if (index >= 0 && !set->images.items[index]->is_located) {
		set->images.items[index]->found =
			(struct search_result){ .file = TAKE(file), .origin = IMAGE_FROM_OPTION };
		set->images.items[index]->is_located = true;
	}
	return index;
}

const struct cst_image *image_set_open(struct image_set *set, const char *path,
				       struct cst_error **error)
{
	int index = image_set_add_file(set, path, error);

	return index < 0 ? NULL : image_set_get(set, index);
}

const struct cst_image *cst_image_open(const char *path, struct cst_error **error)
{
	struct image_set *set = image_set_new(NULL, error);
	const struct cst_image *image = set ? image_set_open(set, path, error) : NULL;

	if (!image)
		image_set_free(set);
	return image;
}

void cst_image_close(const struct cst_image *image)
{
	if (image)
		image_set_free(image->set);
}
