/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/functions.h"

#include <fnmatch.h>

/* strlen, strlen@plt and __strlen_asimd, but not a program's own strlen_utf8. */
static bool is_string_routine(const char *name)
{
	static const char *const routines[] = {
		"memchr", "memcmp",	"memcpy",  "memmove",	"memrchr", "memset", "rawmemchr",
		"stpcpy", "strcasecmp", "strchr",  "strchrnul", "strcmp",  "strcpy", "strcspn",
		"strlen", "strncmp",	"strncpy", "strnlen",	"strrchr", "strspn",
	};
	size_t prefix = strspn(name, "_"), length = strcspn(name + prefix, prefix ? "_@" : "@");

	for (size_t i = 0; i < COUNT_OF(routines); i++)
		if (strncmp(name + prefix, routines[i], length) == 0 && !routines[i][length])
			return true;
	return false;
}

/* Such as __aarch64_cas4_acq, which tries again if an interrupt comes within it. */
static bool is_atomic_routine(const char *name)
{
	return fnmatch("__aarch64_*[12468]_[ars]*", name, 0) == 0;
}

static void classify(struct function *function)
{
	const char *name = function->name + strspn(function->name, "_");
	const char *suffix = strrchr(name, '@');

	function->is_plt_header = strcmp(name, ".plt") == 0;
	function->is_stub = function->is_plt_header || (suffix && strcmp(suffix, "@plt") == 0) ||
			    strncmp(name, "dl_runtime_resolve", strlen("dl_runtime_resolve")) == 0;
	function->is_scheduler = strcmp(function->name, "__schedule") == 0;
	function->is_nondeterministic =
		is_string_routine(function->name) || is_atomic_routine(function->name);
	function->is_setjmp = strcmp(name, "setjmp") == 0 || strcmp(name, "sigsetjmp") == 0;
}

static uint32_t intern(struct functions *functions, const struct function *function, uint64_t key)
{
	uint64_t group = (uint64_t)function->kind << 32 | function->image_index;
	struct hash_entry *entry = hash_map_put(&functions->numbers, key, group);

	if (!entry || !array_extend_to(&functions->all, NO_FUNCTION + 1))
		return NO_FUNCTION;
	if (entry->number || !array_append(&functions->all, *function))
		return entry->number;
	entry->number = functions->all.count - 1;
	if (function->image && function->name)
		classify(&functions->all.items[entry->number]);
	return entry->number;
}

uint32_t functions_region(struct functions *functions, const struct cst_image *image,
			  uint64_t offset)
{
	struct function function = { .image_index = NO_IMAGE, .kind = FUNCTION_UNKNOWN };
	struct cst_symbol symbol;
	int index;

	if (!image)
		return intern(functions, &function, 0);
	index = image_registry_add(functions->registry, image, NULL);
	if (index < 0)
		return NO_FUNCTION;
	function.image_index = index;
	function.image = functions->registry->images.items[index].image;
	if (cst_image_symbol(function.image, offset, &symbol) ||
	    unwind_index_find(&functions->registry->images.items[index].unwind_index, offset,
			      &symbol)) {
		function.kind = FUNCTION_BOUNDED;
		function.name = symbol.name;
		function.offset = symbol.offset;
		function.size = symbol.size;
	}
	return intern(functions, &function, function.offset);
}

uint32_t functions_called(struct functions *functions, uint32_t region, uint64_t offset)
{
	struct function function = functions->all.items[region];

	function.kind = FUNCTION_CALLED;
	function.offset = offset;
	return intern(functions, &function, offset);
}

uint32_t functions_event(struct functions *functions, const char *name)
{
	struct function function = { .name = name,
				     .image_index = NO_IMAGE,
				     .kind = FUNCTION_EVENT };

	return intern(functions, &function, hash_bytes(name, strlen(name)));
}

void functions_release(struct functions *functions)
{
	array_free(&functions->all);
	hash_map_free(&functions->numbers);
}
