/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/config.h"

#include <strings.h>

#include "common/util/text.h"
#include "daemon/hw/clock.h"

#define DEFAULT_NAME "default"
#define SHORTEST_TIMER (100 * MILLISECOND)

enum {
	MAX_FILE_SIZE = 1 << 20,
	MAX_PROFILES = 256,
	MAX_KEYS = 64,
};

static const struct profile default_profile = {
	.request = { .ring = true, .runs_all_the_time = true },
	.triggers = { .crash = true, .panic = true, .signal = true, .request = true },
	.rate = { .burst = 5, .interval = 60 * SECOND },
	.retention = { .count = 20, .size = 512 << 20 },
};

/* @reason follows the name of the key. */
static int refuse_at(struct yaml_reader *reader, struct yaml_place place,
		     const struct yaml_field *field, const char *reason, const char *hint,
		     struct cst_error **error)
{
	yaml_error_at(error, yaml_path(reader), place, "%s %s", field->name, reason);
	return error_hint(error, "%s", hint);
}

static int read_timer(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	const char *text = yaml_scalar(reader, field, error);
	struct yaml_place place = yaml_here(reader);
	const uint64_t *period = member;

	if (!text)
		return -1;
	if (!strcasecmp(text, "off") || !strcasecmp(text, "false") || !strcasecmp(text, "no"))
		return yaml_step(reader, error);
	if (yaml_read_duration(reader, field, member, error) < 0)
		return error_hint(error, "give the time between captures, or write 'off'");
	if (*period && *period < SHORTEST_TIMER)
		return refuse_at(reader, place, field, "is shorter than 100ms",
				 "for short samples, use `cstrace record --window --every`", error);
	return 0;
}

/* The detail is the reader of a uint64_t. */
static int read_positive(struct yaml_reader *reader, const struct yaml_field *field, void *member,
			 struct cst_error **error)
{
	yaml_read_fn *read_number = (yaml_read_fn *)field->detail;
	struct yaml_place place = yaml_here(reader);

	if (read_number(reader, field, member, error) < 0)
		return -1;
	return *(uint64_t *)member ? 0
				   : refuse_at(reader, place, field, "cannot be 0",
					       "for no limit, give a large value", error);
}

static const struct yaml_field trigger_fields[] = {
	YAML_FIELD("crash", yaml_read_bool, struct trigger_choice, crash),
	YAML_FIELD("kernel", yaml_read_bool, struct trigger_choice, kernel),
	YAML_FIELD("panic", yaml_read_bool, struct trigger_choice, panic),
	YAML_FIELD("request", yaml_read_bool, struct trigger_choice, request),
	YAML_FIELD("signal", yaml_read_bool, struct trigger_choice, signal),
	YAML_FIELD("stop", yaml_read_bool, struct trigger_choice, stop),
	YAML_FIELD("timer", read_timer, struct trigger_choice, timer),
	{ 0 },
};

static const struct yaml_field rate_fields[] = {
	YAML_FIELD("burst", read_positive, struct rate, burst, .detail = yaml_read_u64),
	YAML_FIELD("interval", yaml_read_duration, struct rate, interval),
	{ 0 },
};

static const struct yaml_field retention_fields[] = {
	YAML_FIELD("count", read_positive, struct retention, count, .detail = yaml_read_u64),
	YAML_FIELD("size", read_positive, struct retention, size, .detail = yaml_read_size),
	{ 0 },
};

static bool is_called(const struct yaml_field *field, const char *name)
{
	return strcmp(field->name, name) == 0;
}

static int set_option(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	struct profile *profile = member;
	const struct request *request = &profile->request;
	const char *value = yaml_scalar(reader, field, error);

	if (!value)
		return -1;
	if (request_set(&profile->request, field->name, value, error) < 0)
		return yaml_locate(error, yaml_path(reader), yaml_here(reader));
	if (!request->ring || request->duration || request->window || request->every ||
	    request->pause)
		return refuse_at(reader, yaml_here(reader), field,
				 "does not fit a service that traces into a ring all the time",
				 "leave it out; for a capture now and then, set the timer trigger",
				 error);
	profile->refuses_user |= is_called(field, "user") && !request->user;
	profile->refuses_all |= is_called(field, "all") && request->scope != SCOPE_ALL;
	return yaml_step(reader, error);
}

static int read_option(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		       struct cst_error **error)
{
	if (is_called(field, "cpu") || is_called(field, "filter") || is_called(field, "exclude") ||
	    is_called(field, "trigger"))
		return yaml_read_each(reader, field, member, set_option, error);
	return set_option(reader, field, member, error);
}

/* Its keys are these three and the options of record, each "no-X" also as "X". */
static int read_profile(struct yaml_reader *reader, const struct yaml_field *field, void *member,
			struct cst_error **error)
{
	struct yaml_field fields[MAX_KEYS + 1] = {
		YAML_FIELD("triggers", yaml_read_mapping, struct profile, triggers,
			   .detail = trigger_fields),
		YAML_FIELD("rate-limit", yaml_read_mapping, struct profile, rate,
			   .detail = rate_fields),
		YAML_FIELD("retention", yaml_read_mapping, struct profile, retention,
			   .detail = retention_fields),
	};
	size_t count = 3;

	for (const struct request_option *option = request_options;
	     option->name && count + 1 < MAX_KEYS; option++) {
		fields[count++] = (struct yaml_field){ .name = option->name, .read = read_option };
		if (strncmp(option->name, "no-", 3) == 0 && strcmp(option->name, "no-pause") != 0)
			fields[count++] = (struct yaml_field){ .name = option->name + 3,
							       .read = read_option };
	}
	return yaml_read_mapping(reader,
				 &(struct yaml_field){ .name = field->name, .detail = fields },
				 member, error);
}

static int read_choice(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		       struct cst_error **error)
{
	struct yaml_name *choice = member;

	choice->place = yaml_here(reader);
	return yaml_read_text(reader, field, &choice->text, error);
}

static const struct yaml_list profile_list = {
	.item = { .name = "a profile", .read = read_profile },
	.item_size = sizeof(struct profile),
	.limit = MAX_PROFILES,
	.initial = &default_profile,
};

static const struct yaml_field config_fields[] = {
	YAML_FIELD("profile", read_choice, struct config, choice),
	YAML_FIELD("profiles", yaml_read_named, struct config, profiles, .detail = &profile_list),
	{ 0 },
};

static int complete_profile(struct profile *profile, struct cst_error **error)
{
	struct request *request = &profile->request;

	if (profile->refuses_user && !request->kernel) {
		error_set(error, CST_ERROR_BAD_INPUT, "it traces neither user nor kernel code");
		return error_hint(error, "add 'kernel: true', or leave 'user' out");
	}
	if (profile->refuses_all && request->scope == SCOPE_COMMAND) {
		error_set(error, CST_ERROR_BAD_INPUT, "it traces no process");
		return error_hint(error, "give a 'pid', 'cgroup' or 'unit', or leave 'all' out");
	}
	if (request->scope == SCOPE_COMMAND)
		request->scope = SCOPE_ALL;
	/* After a panic, nothing can tell one process's trace from another's. */
	request->keeps_panics =
		profile->triggers.panic && request->kernel && request->scope == SCOPE_ALL;
	return request_check(request, error);
}

static int choose_profile(struct config *config, const char *path, struct cst_error **error)
{
	struct suggestion suggestion = { .typed = config->choice.text ?: DEFAULT_NAME };
	const struct profile *first = config->profiles.items;

	array_for_each(profile, &config->profiles) {
		if (yaml_is_same_word(profile->name.text, suggestion.typed) ||
		    (!config->choice.text && config->profiles.count == 1)) {
			config->profile = profile;
			return 0;
		}
		suggestion_offer(&suggestion, profile->name.text);
	}
	if (!config->choice.text) {
		yaml_error_at(error, path, first->name.place, "nothing says which profile runs");
		return error_hint(error, "add the line 'profile: %s'", first->name.text);
	}
	yaml_error_at(error, path, config->choice.place, "there is no profile '%.80s'",
		      config->choice.text);
	return error_hint(error, "did you mean '%s'?", suggestion.best ?: first->name.text);
}

static int fill(struct config *config, const char *path, struct cst_error **error)
{
	if (yaml_read_file(path, MAX_FILE_SIZE, config_fields, config, error) < 0)
		return -1;
	/* A file that was cut short must not bring in the default retention, which deletes. */
	if (config->profiles.count == 0) {
		yaml_error_at(error, path, ((struct yaml_place){ 1, 1 }),
			      "the file has no profiles");
		return error_hint(error, "for the defaults, write 'profiles: {default: {}}'");
	}
	array_for_each(profile, &config->profiles)
		if (complete_profile(profile, error) < 0) {
			error_prefix(error, "profile %.80s", profile->name.text);
			return yaml_locate(error, path, profile->name.place);
		}
	return choose_profile(config, path, error);
}

struct config *config_read(const char *path, struct cst_error **error)
{
	CLEANUP(config_free) struct config *config = calloc(1, sizeof(*config));

	if (!config) {
		error_no_memory(error);
		return NULL;
	}
	return fill(config, path, error) < 0 ? NULL : TAKE(config);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	array_for_each(profile, &config->profiles) {
		free(profile->name.text);
		request_free(&profile->request);
	}
	array_free(&config->profiles);
	free(config->choice.text);
	free(config);
}
