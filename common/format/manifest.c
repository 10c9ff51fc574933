/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/manifest.h"

#include <stdarg.h>

#include "common/util/text.h"

const char *const manifest_framing_names[] = { "auto", "none", "memory", "tpiu", "dstream", NULL };
const char *const manifest_filter_names[] = { "include", "exclude", "start", "stop", NULL };
const char *const manifest_event_names[] = { "fork",  "name", "exec",	"map",
					     "unmap", "exit", "switch", NULL };

int manifest_set_property(struct manifest *manifest, struct cst_error **error, const char *name,
			  const char *format, ...)
{
	struct manifest_property added;
	va_list arguments;

	va_start(arguments, format);
	added.value = text_vformat(format, arguments);
	va_end(arguments);
	if (!added.value)
		return error_no_memory(error);
	array_for_each(property, &manifest->properties) {
		if (strcmp(property->name, name) == 0) {
			free(property->value);
			property->value = added.value;
			return 0;
		}
	}
	added.name = strdup(name);
	if (added.name && array_append(&manifest->properties, added))
		return 0;
	free(added.name);
	free(added.value);
	return error_no_memory(error);
}

const char *manifest_property(const struct manifest *manifest, const char *name)
{
	array_for_each(property, &manifest->properties)
		if (strcmp(property->name, name) == 0)
			return property->value;
	return NULL;
}

void manifest_free(struct manifest *manifest)
{
	array_for_each(source, &manifest->sources)
		free(source->name);
	array_for_each(buffer, &manifest->buffers) {
		free(buffer->name);
		free(buffer->file);
	}
	array_for_each(image, &manifest->images) {
		free(image->path);
		free(image->build_id);
		free(image->file);
		free(image->symbols);
	}
	array_for_each(property, &manifest->properties) {
		free(property->name);
		free(property->value);
	}
	free(manifest->sources.items);
	free(manifest->buffers.items);
	free(manifest->extra_routes.items);
	free(manifest->fragments.items);
	free(manifest->images.items);
	free(manifest->filters.items);
	free(manifest->properties.items);
	free(manifest->history.items);
	free(manifest->pauses.items);
	*manifest = (struct manifest){ 0 };
}
