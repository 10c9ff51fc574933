/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/pc-samples.h"

#include <inttypes.h>

#include <cstrace/process.h>
#include <cstrace/source.h>

#include "common/util/text.h"

/* A sample of one byte stands for no address, and is counted under these. */
enum { AT_ADDRESS, WHILE_SLEEPING, WHILE_PROHIBITED };

bool pc_samples_take(struct pc_samples *samples, const struct cst_software *message)
{
	struct hash_entry *entry;

	if (message->kind != CST_SOFTWARE_DWT || message->channel != CST_DWT_PC_SAMPLE)
		return true;
	entry = message->bits == 32
			? hash_map_put(&samples->counts, message->value & ~1ULL, AT_ADDRESS)
			: hash_map_put(&samples->counts, 0,
				       message->value ? WHILE_PROHIBITED : WHILE_SLEEPING);
	if (entry)
		entry->number++;
	samples->total++;
	return entry;
}

static char *name_code(const struct pc_samples *samples, struct cst_lines *lines,
		       const struct cst_image *image, uint64_t offset)
{
	struct cst_symbol symbol;
	struct cst_line line;

	if (samples->by == SAMPLES_BY_IMAGE)
		return strdup(cst_image_name(image));
	if (cst_lines_find(lines, image, offset, &line) && line.file)
		return text_format("%s:%" PRIu32, line.file, line.line);
	if (cst_image_symbol(image, offset, &symbol))
		return cst_demangle(symbol.name, CST_NAME_SHORT);
	return text_format("%s+%#" PRIx64, cst_image_name(image),
			   cst_image_link_address(image, offset));
}

/* Takes @name. */
static bool add_to_row(struct pc_samples *samples, char *name, const char *image, uint64_t count)
{
	cleanup_free char *own_name = name;
	struct hash_entry *entry =
		name ? hash_map_put(&samples->rows_by_name, hash_bytes(name, strlen(name)),
				    image ? hash_bytes(image, strlen(image)) : 0)
		     : NULL;

	if (entry && !entry->number) {
		struct sample_row *row = array_push(&samples->rows);

		if (!row || (image && !(row->image = strdup(image))))
			return false;
		row->name = TAKE(own_name);
		entry->number = samples->rows.count;
	}
	if (entry)
		samples->rows.items[entry->number - 1].samples += count;
	return entry;
}

static int add_address(struct pc_samples *samples, const struct cst_capture *capture,
		       struct cst_lines *lines, const struct hash_entry *counted,
		       struct cst_error **error)
{
	struct cst_mapping mapping = { 0 };
	char *name;

	if (counted->subkey == AT_ADDRESS &&
	    cst_capture_find_mapping(capture, -1, 0, counted->key, &mapping, error) < 0)
		return -1;
	if (counted->subkey != AT_ADDRESS) {
		name = strdup(counted->subkey == WHILE_SLEEPING ? "[sleeping]" : "[prohibited]");
	} else if (mapping.image) {
		name = name_code(samples, lines, mapping.image,
				 counted->key - mapping.start + mapping.offset);
	} else {
		name = text_format("0x%08" PRIx64, counted->key);
		samples->unplaced += counted->number;
	}
	return add_to_row(samples, name, mapping.image ? cst_image_path(mapping.image) : NULL,
			  counted->number)
		       ? 0
		       : error_no_memory(error);
}

int pc_samples_end_capture(struct pc_samples *samples, const struct cst_capture *capture,
			   struct cst_error **error)
{
	struct cst_lines *lines = NULL;
	int result = 0;

	if (samples->by == SAMPLES_BY_LINE && !(lines = cst_lines_new(error)))
		return -1;
	hash_map_for_each(entry, &samples->counts)
		result = result ?: add_address(samples, capture, lines, entry, error);
	hash_map_free(&samples->counts);
	cst_lines_free(lines);
	return result;
}

static int compare_names(const void *left, const void *right)
{
	const struct sample_row *a = left, *b = right;

	return strcmp(a->name, b->name) ?: strcmp(a->image ?: "", b->image ?: "");
}

static int compare_samples(const void *left, const void *right)
{
	const struct sample_row *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: compare_names(left, right);
}

void pc_samples_sort(struct pc_samples *samples, bool by_name)
{
	hash_map_free(&samples->rows_by_name);
	array_sort(&samples->rows, by_name ? compare_names : compare_samples);
}

void pc_samples_release(struct pc_samples *samples)
{
	array_for_each(row, &samples->rows) {
		free(row->name);
		free(row->image);
	}
	array_free(&samples->rows);
	hash_map_free(&samples->rows_by_name);
	hash_map_free(&samples->counts);
}
