/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <sys/stat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/util/text.h"
#include "decoder/output/escape.h"

typedef ARRAY(struct iovec) field_list;

/* The variable is inherited, so it counts only while it still describes standard error. */
static bool is_under_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[48];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return strcmp(stream, own) == 0;
}

static void add_field(field_list *fields, char *field)
{
	for (char *at = field; at && *at != '='; at++)
		*at = isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_';
	if (field && !array_append(fields, (struct iovec){ field, strlen(field) }))
		free(field);
}

static void send_to_journal(int priority, const char *event, const struct manifest *facts,
			    const char *message)
{
	field_list fields = { 0 };

	add_field(&fields, text_format("MESSAGE=%s", message));
	add_field(&fields, text_format("PRIORITY=%d", priority));
	add_field(&fields, text_format("CSTRACE_EVENT=%s", event));
	for (size_t i = 0; facts && i < facts->properties.count; i++)
		add_field(&fields, text_format("CSTRACE_%s=%s", facts->properties.items[i].name,
					       facts->properties.items[i].value));
	sd_journal_sendv(fields.items, fields.count);
	array_for_each(field, &fields)
		free(field->iov_base);
	array_free(&fields);
}

void log_facts(int priority, const char *event, const struct manifest *facts, const char *format,
	       ...)
{
	cleanup_free char *text = NULL, *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	message = text_escape(text ?: format);
	if (is_under_journal())
		send_to_journal(priority, event, facts, message ?: format);
	else
		fprintf(stderr, "cstraced: %s\n", message ?: format);
}

char *error_to_text(const struct cst_error *error)
{
	const char *hint = cst_error_hint(error);

	return text_format("%s%s%s", cst_error_message(error), hint ? "; " : "", hint ?: "");
}

void log_error(int priority, const char *event, const char *outcome, const struct cst_error *error)
{
	cleanup_free char *text = error_to_text(error);

	log_event(priority, event, "%s: %s", outcome, text ?: cst_error_message(error));
}
