/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/functions.h"

#include <fnmatch.h>

#include "decoder/image/image.h"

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
	const char *name = function->public.name + strspn(function->public.name, "_");
	const char *suffix = strrchr(name, '@');

	function->is_plt_header = strcmp(name, ".plt") == 0;
	function->public.is_stub =
		function->is_plt_header || (suffix && strcmp(suffix, "@plt") == 0) ||
		strncmp(name, "dl_runtime_resolve", strlen("dl_runtime_resolve")) == 0;
	function->is_scheduler = strcmp(function->public.name, "__schedule") == 0;
	function->public.is_nondeterministic = is_string_routine(function->public.name) ||
					       is_atomic_routine(function->public.name);
	function->is_return_trampoline = strcmp(name, "kretprobe_trampoline") == 0 ||
					 strcmp(name, "arch_rethook_trampoline") == 0 ||
					 strcmp(name, "return_to_handler") == 0;
	function->is_probe_slot = strcmp(name, "kprobe_insn_page") == 0;
	function->is_setjmp = strcmp(name, "setjmp") == 0 || strcmp(name, "sigsetjmp") == 0;
}

/* An event's name may come from an index, which the function can outlive. */
static size_t own_name_size(const struct function *function)
{
	return function->public.kind == CST_FUNCTION_EVENT ? strlen(function->public.name) + 1 : 0;
}

static uint32_t intern(struct functions *functions, const struct function *function, uint64_t key)
{
	uint64_t group = (uint64_t)function->public.kind << 32 | function->public.image_index;
	struct hash_entry *entry = hash_map_put(&functions->numbers, key, group);
	struct function *added;

	if (!entry || !array_extend_to(&functions->all, CST_NO_FUNCTION + 1))
		return CST_NO_FUNCTION;
	if (entry->number || !array_reserve(&functions->all, 1) ||
	    !(added = malloc(sizeof(*added) + own_name_size(function))))
		return entry->number;
	*added = *function;
	if (own_name_size(function))
		added->public.name =
			memcpy(added + 1, function->public.name, own_name_size(function));
	if (function->public.image && function->public.name)
		classify(added);
	added->is_generated = function->public.image && image_is_generated(function->public.image);
	added->is_watched =
		functions->watches_all ||
		(functions->watched && cst_function_set_has(functions->watched, &added->public));
	functions->all.items[functions->all.count] = added;
	return entry->number = functions->all.count++;
}

/* Starts a function in @image, which is known by the first image of its build. */
static struct registered_image *place_in(struct functions *functions, const struct cst_image *image,
					 struct function *function)
{
	int index = image ? cst_registry_add(functions->registry, image, NULL) : -1;
	struct registered_image *entry =
		index < 0 ? NULL : &functions->registry->images.items[index];

	*function = (struct function){ .public = { .image = entry ? entry->public.image : NULL,
						   .image_index = index,
						   .kind = CST_FUNCTION_UNKNOWN } };
	return entry;
}

uint32_t functions_unknown(struct functions *functions, const struct cst_image *image)
{
	struct function function;

	return place_in(functions, image, &function) || !image ? intern(functions, &function, 0)
							       : CST_NO_FUNCTION;
}

uint32_t functions_region(struct functions *functions, const struct cst_image *image,
			  uint64_t offset)
{
	struct function function;
	struct registered_image *entry = place_in(functions, image, &function);
	struct cst_symbol symbol;

	if (!entry || (!cst_image_symbol(entry->public.image, offset, &symbol) &&
		       !unwind_index_find(&entry->unwind_index, offset, &symbol)))
		return functions_unknown(functions, image);
	function.public.kind = CST_FUNCTION_BOUNDED;
	function.public.name = symbol.name;
	function.public.offset = symbol.offset;
	function.public.size = symbol.size;
	return intern(functions, &function, symbol.offset);
}

uint32_t functions_called(struct functions *functions, uint32_t region, uint64_t offset)
{
	struct function function = *functions->all.items[region];

	function.public.kind = CST_FUNCTION_CALLED;
	function.public.offset = offset;
	return intern(functions, &function, offset);
}

uint32_t functions_event(struct functions *functions, const char *name)
{
	struct function function = { .public = { name, .image_index = CST_NO_IMAGE,
						 .kind = CST_FUNCTION_EVENT } };

	return intern(functions, &function, hash_bytes(name, strlen(name)));
}

void functions_release(struct functions *functions)
{
	array_for_each(function, &functions->all)
		free(*function);
	array_free(&functions->all);
	hash_map_free(&functions->numbers);
}
