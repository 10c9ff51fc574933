/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/trigger-syntax.h"

#include <ctype.h>

#include "common/util/cleanup.h"
#include "common/util/text.h"

/* Each takes a breakpoint at least, and no CPU has more. */
enum { MAX_TRIGGERS = 16 };

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static int refuse(const char *text, const char *problem, struct cst_error **error)
{
	error_set(error, CST_ERROR_BAD_ARGUMENT, "trigger: '%.200s' %s", text, problem);
	return error_hint(error, "write a function, as in handle or handle@libserver.so, and for a "
				 "slow call a time too, as in 'handle>5ms'");
}

/* A C++ name can hold a '>' too, as the end of a template's arguments or in an operator. */
static char *find_limit(char *text)
{
	char *sign = strrchr(text, '>');
	const char *rest = sign ? sign + 1 + strspn(sign + 1, "= \t") : "";

	if (!sign || isdigit((unsigned char)*rest) || *rest == '.')
		return sign;
	return strchr(text, '<') || strstr(text, "operator") ? NULL : sign;
}

static int add(function_trigger_list *triggers, const char *name, const char *file, uint64_t limit,
	       struct cst_error **error)
{
	struct function_trigger *trigger = array_push(triggers);

	if (!trigger || !(trigger->name = strdup(name)) ||
	    (file && !(trigger->file = strdup(file))))
		return error_no_memory(error);
	trigger->limit = limit;
	return 0;
}

int function_trigger_parse(function_trigger_list *triggers, const char *text,
			   struct cst_error **error)
{
	cleanup_free char *copy = strdup(text);
	char *time, *file, *name;
	uint64_t limit = 0;

	if (!copy)
		return error_no_memory(error);
	if (triggers->count == MAX_TRIGGERS)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "there are more than %d triggers",
				 MAX_TRIGGERS);
	if ((time = find_limit(copy))) {
		*time++ = '\0';
		if (!text_to_duration(trim(time + (*time == '=')), &limit) || !limit)
			return refuse(text, "has no time after its '>'", error);
	}
	if ((file = strchr(copy, '@'))) {
		*file++ = '\0';
		if (!*(file = trim(file)))
			return refuse(text, "has no file after its '@'", error);
	}
	name = trim(copy);
	return *name ? add(triggers, name, file, limit, error)
		     : refuse(text, "names no function", error);
}

bool function_trigger_names_kernel(const struct function_trigger *trigger)
{
	return trigger->file &&
	       (strcmp(trigger->file, "kernel") == 0 || strcmp(trigger->file, "vmlinux") == 0);
}

void function_triggers_free(function_trigger_list *triggers)
{
	array_for_each(trigger, triggers) {
		free(trigger->name);
		free(trigger->file);
	}
	array_free(triggers);
}
