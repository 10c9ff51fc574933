/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/filter-syntax.h"

#include <ctype.h>
#include <strings.h>

#include "common/util/text.h"

#define BLANKS " \t"
#define SEPARATORS ",\r\n"
#define WORD_ENDS BLANKS SEPARATORS "/@#"
#define FILTER_LIMIT 64

static const struct action {
	const char *word;
	enum manifest_filter_kind kind;
	bool takes_extent;
} actions[] = {
	{ "filter", FILTER_INCLUDE, true },
	{ "start", FILTER_START, false },
	{ "stop", FILTER_STOP, false },
	/* Trace stops where the range begins. */
	{ "tracestop", FILTER_STOP, true },
};

static const struct action exclusion = { "exclude", FILTER_EXCLUDE, true };

static const struct action *action_at(const char *text)
{
	size_t length = strcspn(text, BLANKS SEPARATORS);

	for (size_t i = 0; i < COUNT_OF(actions); i++)
		if (strlen(actions[i].word) == length &&
		    strncasecmp(text, actions[i].word, length) == 0)
			return &actions[i];
	return NULL;
}

/* Moves past blanks, and then past @mark if it is next. */
static bool accept(const char **text, char mark)
{
	*text += strspn(*text, BLANKS);
	return **text == mark && ++*text;
}

static int complain(const char *problem, struct cst_error **error)
{
	error_set(error, CST_ERROR_BAD_ARGUMENT, "%s", problem);
	return error_hint(error, "write filter|start|stop|tracestop SYMBOL-or-ADDRESS "
				 "[/ SIZE-or-SYMBOL] [@FILE]");
}

static char *take_word(const char **text)
{
	const char *start = *text + strspn(*text, BLANKS);

	*text = start + strcspn(start, WORD_ENDS);
	return strndup(start, *text - start);
}

static int parse_term(struct filter_term *term, const char **text, struct cst_error **error)
{
	cleanup_free char *word = take_word(text), *index = NULL;

	if (!word)
		return error_no_memory(error);
	if (!*word)
		return complain("a symbol or a number is missing", error);
	term->is_given = true;
	if (isdigit((unsigned char)*word))
		return text_to_number(word, &term->number)
			       ? 0
			       : complain("a number is decimal, or hexadecimal after 0x", error);
	term->symbol = TAKE(word);
	if (!accept(text, '#'))
		return 0;
	index = take_word(text);
	if (!index || !text_to_number(index, &term->number) || term->number == 0)
		return complain("# picks one of the symbols of a name, counting from 1", error);
	return 0;
}

/* A path may hold blanks. It ends at a comma or, as in perf, at the next action word. */
static int parse_file(struct filter_spec *spec, const char **text, struct cst_error **error)
{
	const char *start = *text + strspn(*text, BLANKS), *end = start;

	for (const char *next = start; *next && !strchr(SEPARATORS, *next);) {
		end = next + strcspn(next, BLANKS SEPARATORS);
		next = end + strspn(end, BLANKS);
		if (action_at(next))
			break;
	}
	if (end == start)
		return complain("a file is missing after @", error);
	*text = end;
	spec->file = strndup(start, end - start);
	return spec->file ? 0 : error_no_memory(error);
}

static const struct action *parse_action(const char **text, bool is_exclusion)
{
	const struct action *action = action_at(*text);

	if (is_exclusion && action != actions)
		return &exclusion;
	if (!action)
		return actions;
	*text += strlen(action->word);
	return is_exclusion ? &exclusion : action;
}

static int check_shape(const struct filter_spec *spec, const struct action *action,
		       const char *rest, struct cst_error **error)
{
	bool is_range = spec->kind == FILTER_INCLUDE || spec->kind == FILTER_EXCLUDE;

	rest += strspn(rest, BLANKS);
	if (*rest && !strchr(SEPARATORS, *rest) && !action_at(rest))
		return complain("an unknown action, or words left over", error);
	if (spec->extent.is_given && !action->takes_extent)
		return complain("start and stop take one place and no size", error);
	if (is_range && !spec->start.symbol && !spec->extent.is_given)
		return complain("a range that begins at an address needs a size", error);
	if (spec->extent.is_given && !spec->extent.symbol && spec->extent.number == 0)
		return complain("the size is 0", error);
	return 0;
}

static int parse_spec(struct filter_spec *spec, const char **text, bool is_exclusion,
		      struct cst_error **error)
{
	const char *start = *text, *end;
	const struct action *action = parse_action(text, is_exclusion);

	spec->kind = action->kind;
	if (parse_term(&spec->start, text, error) < 0 ||
	    (accept(text, '/') && parse_term(&spec->extent, text, error) < 0) ||
	    (accept(text, '@') && parse_file(spec, text, error) < 0) ||
	    check_shape(spec, action, *text, error) < 0)
		return error_prefix(error, "'%.*s'", (int)strcspn(start, SEPARATORS), start);
	for (end = *text; strchr(BLANKS, end[-1]);)
		end--;
	spec->text = strndup(start, end - start);
	return spec->text ? 0 : error_no_memory(error);
}

static void spec_free(struct filter_spec *spec)
{
	free(spec->text);
	free(spec->start.symbol);
	free(spec->extent.symbol);
	free(spec->file);
}

int filter_specs_parse(filter_spec_list *specs, const char *text, bool is_exclusion,
		       struct cst_error **error)
{
	size_t first = specs->count;

	while (*(text += strspn(text, BLANKS SEPARATORS))) {
		struct filter_spec *spec;

		if (specs->count == FILTER_LIMIT)
			return error_set(
				error, CST_ERROR_BAD_ARGUMENT,
				"more than %d filters; no trace unit has that many comparators",
				FILTER_LIMIT);
		spec = array_push(specs);
		if (!spec)
			return error_no_memory(error);
		if (parse_spec(spec, &text, is_exclusion, error) < 0) {
			spec_free(&specs->items[--specs->count]);
			return -1;
		}
	}
	return specs->count > first ? 0 : complain("the filter is empty", error);
}

void filter_specs_free(filter_spec_list *specs)
{
	array_for_each(spec, specs)
		spec_free(spec);
	array_free(specs);
}
