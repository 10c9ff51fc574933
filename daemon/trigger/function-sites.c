/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/function-sites.h"

#include <fnmatch.h>

#include "common/util/bytes.h"
#include "common/util/sorted.h"
#include "common/util/text.h"
#include "daemon/hw/kcore.h"
#include "decoder/stacks/function-names.h"

struct site_search {
	function_site_list *sites;
	size_t first; /* of those that this search adds */
	const struct function_trigger *wanted;
	struct function_name name;
	struct code_reader reader;
	struct suggestion suggestion;
};

struct kernel_code {
	struct kallsyms names;
	struct kcore kcore;
};

bool function_may_be_in(const struct function_trigger *wanted, const char *path)
{
	const char *name = strrchr(path, '/'), *file = wanted->file;
	cleanup_free char *real = NULL;

	if (!file || !name || function_trigger_names_kernel(wanted))
		return !file && name;
	if (strchr(file, '/')) {
		real = realpath(file, NULL);
		return strcmp(real ?: file, path) == 0 || fnmatch(file, path, 0) == 0;
	}
	/* A library is known by its link, such as libz.so.1, and mapped by its full version. */
	return fnmatch(file, name + 1, 0) == 0 ||
	       (strncmp(name + 1, file, strlen(file)) == 0 && name[1 + strlen(file)] == '.');
}

static struct site_search begin(function_site_list *sites, const struct function_trigger *wanted,
				struct code_reader reader)
{
	return (struct site_search){ .sites = sites,
				     .first = sites->count,
				     .wanted = wanted,
				     .name = function_name_literal(wanted->name),
				     .reader = reader,
				     .suggestion.typed = wanted->name };
}

/* The pieces that a compiler splits off a function are entered from within one call of it. */
static bool is_piece(const char *symbol)
{
	return strstr(symbol, ".cold") || strstr(symbol, ".part.");
}

/* Give it symbols in order of place. False when memory runs out. */
static bool consider(struct site_search *search, const char *symbol, struct code_span span)
{
	function_site_list *sites = search->sites;
	struct function_site site = { .wanted = search->wanted, .entry = span.start };

	if (!function_name_matches(&search->name, symbol)) {
		if (symbol[0] == search->wanted->name[0])
			suggestion_offer(&search->suggestion, symbol);
		return true;
	}
	if ((is_piece(symbol) && !is_piece(search->wanted->name)) ||
	    (sites->count > search->first && sites->items[sites->count - 1].entry == span.start))
		return true;
	if (search->wanted->limit)
		site.exits = function_exits_find(&search->reader, span);
	return array_append(sites, site);
}

static int finish(const struct site_search *search, const char *place, struct cst_error **error)
{
	if (search->sites->count > search->first)
		return 0;
	error_set(error, CST_ERROR_NOT_FOUND, "%s has no function '%s'", place,
		  search->wanted->name);
	if (search->suggestion.best)
		return error_hint(error, "did you mean %s?", search->suggestion.best);
	return error_hint(error, "a function that was inlined or stripped has no symbol");
}

static bool find_in_image(const void *image, uint64_t place, struct code_span *function)
{
	struct cst_symbol symbol;

	if (!cst_image_symbol(image, place, &symbol) || strstr(symbol.name, "@plt"))
		return false;
	*function = (struct code_span){ symbol.offset, symbol.size };
	return true;
}

static bool read_image(const void *image, uint64_t place, uint32_t *word)
{
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(image, &size);

	if (place >= size || size - place < sizeof(*word))
		return false;
	*word = load_le32(bytes + place);
	return true;
}

static bool is_a64(const struct cst_image *image)
{
	uint32_t type_and_machine;

	return cst_image_is_elf(image) &&
	       read_image(image, offsetof(Elf64_Ehdr, e_type), &type_and_machine) &&
	       type_and_machine >> 16 == EM_AARCH64;
}

int function_sites_in_image(function_site_list *sites, const struct function_trigger *wanted,
			    const struct cst_image *image, struct cst_error **error)
{
	struct site_search search =
		begin(sites, wanted, (struct code_reader){ find_in_image, read_image, image });
	struct cst_symbol symbol;

	if (!is_a64(image))
		return error_set(error, CST_ERROR_NOT_FOUND, "%s holds no 64-bit Arm code",
				 cst_image_path(image));
	for (size_t i = 0; cst_image_list_symbol(image, i, &symbol); i++)
		if (!consider(&search, symbol.name,
			      (struct code_span){ symbol.offset, symbol.size }))
			return error_no_memory(error);
	return finish(&search, cst_image_path(image), error);
}

static bool find_in_kernel(const void *context, uint64_t place, struct code_span *function)
{
	const struct kallsyms *names = &((const struct kernel_code *)context)->names;
	size_t after =
		PARTITION_POINT(i, names->symbols.count, names->symbols.items[i].address <= place);

	if (after)
		*function = (struct code_span){ names->symbols.items[after - 1].address,
						names->symbols.items[after - 1].size };
	return after;
}

static bool read_kernel(const void *context, uint64_t place, uint32_t *word)
{
	return kcore_read(&((const struct kernel_code *)context)->kcore, place, word,
			  sizeof(*word));
}

static void kernel_code_free(struct kernel_code *code)
{
	kallsyms_free(&code->names);
	kcore_close(&code->kcore);
}

int function_sites_in_kernel(function_site_list *sites, const struct function_trigger *wanted,
			     int root, struct cst_error **error)
{
	__attribute__((cleanup(kernel_code_free))) struct kernel_code code = {
		.kcore = { .root = root, .fd = -1 }
	};
	struct site_search search =
		begin(sites, wanted, (struct code_reader){ find_in_kernel, read_kernel, &code });

	if (kallsyms_read(&code.names, "/proc/kallsyms", error) < 0 ||
	    (wanted->limit && kcore_open(&code.kcore, error) < 0))
		return -1;
	if (!code.names.symbols.count) {
		error_set(error, CST_ERROR_UNSUPPORTED,
			  "/proc/kallsyms hides the kernel's addresses");
		return error_hint(error, "run as root, after `sysctl kernel.kptr_restrict=1`");
	}
	array_for_each(symbol, &code.names.symbols)
		if (kernel_symbol_is_code(symbol) &&
		    !consider(&search, symbol->name,
			      (struct code_span){ symbol->address, symbol->size }))
			return error_no_memory(error);
	return finish(&search, "the kernel", error);
}
