/* SPDX-License-Identifier: Apache-2.0 */
#include <ctype.h>

#include "cli/option-checks.h"
#include "cli/raw-options.h"
#include "cli/reading.h"
#include "common/util/text.h"

#define JOB_LIMIT 1024
#define LIST_LIMIT 65536

enum {
	OPTION_IMAGE = 0x1000,
	OPTION_MAPS,
	OPTION_IMAGE_DIR,
	OPTION_SYMFS,
	OPTION_VMLINUX,
	OPTION_PID,
	OPTION_TID,
	OPTION_CPU,
	OPTION_TIME,
	OPTION_FUNCTION,
	OPTION_CALL,
	OPTION_JOBS,
	OPTION_STRICT,
	OPTION_COLOUR,
	OPTION_NO_PAGER,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Finding the code:", 10 },
	{ "image", OPTION_IMAGE, "FILE[@ADDRESS]", 0,
	  "An ELF file, moved by ADDRESS, or raw bytes that start there; repeatable", 0 },
	{ "maps", OPTION_MAPS, "FILE", 0, "A saved /proc/PID/maps", 0 },
	{ "image-dir", OPTION_IMAGE_DIR, "DIR", 0,
	  "Search DIR by build ID, then by name; repeatable", 0 },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "A copy of the traced machine's root", 0 },
	{ "vmlinux", OPTION_VMLINUX, "FILE", 0, "The traced kernel", 0 },
	{ NULL, 0, NULL, 0, "Reading a part:", 11 },
	{ "pid", OPTION_PID, "LIST", 0, "Only these processes, such as 812,815", 0 },
	{ "tid", OPTION_TID, "LIST", 0, "Only these threads", 0 },
	{ "cpu", OPTION_CPU, "LIST", 0, "Only these CPUs, such as 0,2-3", 0 },
	{ "time", OPTION_TIME, "[FROM],[TO]", 0,
	  "Only this span, in the seconds (with a point) or ticks that the listing shows", 0 },
	{ "function", OPTION_FUNCTION, "NAME", 0,
	  "A function: a name or a glob, with @IMAGE after it to choose among images", 0 },
	{ "call", OPTION_CALL, "N|last|slowest", 0,
	  "Only this call of --function, from 1, with all that it called", 0 },
	{ NULL, 0, NULL, 0, "General:", 14 },
	{ "jobs", OPTION_JOBS, "N", 0, "Decode on N threads (default: the available CPUs)", 0 },
	{ "strict", OPTION_STRICT, NULL, 0, "Exit with status 1 if the trace has any gap", 0 },
	{ "color", OPTION_COLOUR, "WHEN", 0, "auto (the default), always or never", 0 },
	{ "colour", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "no-pager", OPTION_NO_PAGER, NULL, 0, "Do not page the output on a terminal", 0 },
	{ 0 },
};

/* Ends @text at its first @separator, and gives what follows, or NULL. */
static char *split(char *text, int separator)
{
	char *at = strchr(text, separator);

	if (at)
		*at++ = '\0';
	return at;
}

static void add_image(const struct argp_state *state, struct reading_options *options, char *text)
{
	struct cst_image_option image = { .path = text };
	char *at = strrchr(text, '@');

	/* A file's own name may hold an @. */
	if (at && access(text, F_OK) < 0 && !strchr(at, '/')) {
		*at++ = '\0';
		if (at[0] == '0' && isxdigit((unsigned char)at[1]))
			argp_error(state, "--image: write the address '%s' with 0x before it", at);
		image.address = option_number(state, "the address in --image", at);
		image.has_address = true;
	}
	option_need_memory(state, array_append(&options->images, image));
}

static void add_numbers(const struct argp_state *state, const char *option, const char *text,
			number_list *list)
{
	while (text) {
		uint64_t first = 0, last = 0;

		if (!text_next_range(&text, &first, &last) || last > INT32_MAX ||
		    last - first + list->count >= LIST_LIMIT)
			argp_error(state, "%s takes up to %d numbers below 2^31, such as 0,2-3",
				   option, LIST_LIMIT);
		for (uint64_t number = first; number <= last; number++)
			option_need_memory(state, array_append(list, (int32_t)number));
	}
}

/* A whole number counts ticks; a point or a unit makes it a clock time. */
static uint64_t parse_time(const struct argp_state *state, struct reading_options *options,
			   const char *text)
{
	uint64_t time = 0;

	if (!*text || text_to_number(text, &time)) {
		options->has_time_in_ticks |= time != 0;
		return time;
	}
	options->has_time_in_seconds = true;
	return option_duration(state, "--time", text);
}

static void set_time(const struct argp_state *state, struct reading_options *options, char *text)
{
	struct cst_capture_options *capture = &options->capture;
	char *end = split(text, ',');

	if (!end) {
		argp_error(state, "--time takes FROM,TO, such as 12.5,12.75; one may be left out");
		return;
	}
	capture->time_begin = parse_time(state, options, text);
	capture->time_end = parse_time(state, options, end);
	if (*end && capture->time_end <= capture->time_begin)
		argp_error(state, "--time must end after it starts");
}

static void add_call(const struct argp_state *state, struct reading_options *options,
		     const char *text)
{
	uint64_t number = strcasecmp(text, "last") == 0	     ? CST_LAST_CALL
			  : strcasecmp(text, "slowest") == 0 ? CST_SLOWEST_CALL
							     : 0;

	if (!number && (!text_to_number(text, &number) || !number || number >= CST_SLOWEST_CALL))
		argp_error(state, "--call takes a number from 1, last or slowest, not '%s'", text);
	if (options->calls[options->takes_two_calls])
		argp_error(state, options->takes_two_calls
					  ? "give --call at most twice"
					  : "give --call once; 'cstrace diff' compares two calls");
	options->calls[options->calls[0] != 0] = number;
}

static void complete(const struct argp_state *state, struct reading_options *options)
{
	struct cst_capture_options *capture = &options->capture;

	if (options->function && !options->calls[0] && !options->takes_function_alone)
		argp_error(state, "--function needs --call N, --call last or --call slowest here");
	options->function = options->function ?: options->default_function;
	if (options->calls[0] && !options->function)
		argp_error(state, "--call needs --function");
	if (!options->paths.count)
		option_need_memory(state, array_append(&options->paths, DEFAULT_CAPTURE));
	options->decoder.size = sizeof(options->decoder);
	capture->size = sizeof(*capture);
	capture->images = options->images.items;
	capture->image_count = options->images.count;
	capture->image_dirs = options->image_dirs.items;
	capture->image_dir_count = options->image_dirs.count;
	capture->pids = options->pids.items;
	capture->pid_count = options->pids.count;
	capture->tids = options->tids.items;
	capture->tid_count = options->tids.count;
	capture->cpus = options->cpus.items;
	capture->cpu_count = options->cpus.count;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const colours[] = { "auto", "always", "never", NULL };
	struct reading_options *options = state->input;

	switch (key) {
	case OPTION_IMAGE:
		add_image(state, options, text);
		return 0;
	case OPTION_MAPS:
		option_set_once(state, "--maps", &options->capture.maps, text);
		return 0;
	case OPTION_IMAGE_DIR:
		option_need_memory(state, array_append(&options->image_dirs, text));
		return 0;
	case OPTION_SYMFS:
		option_set_once(state, "--symfs", &options->capture.symfs, text);
		return 0;
	case OPTION_VMLINUX:
		option_set_once(state, "--vmlinux", &options->capture.vmlinux, text);
		return 0;
	case OPTION_PID:
		add_numbers(state, "--pid", text, &options->pids);
		return 0;
	case OPTION_TID:
		add_numbers(state, "--tid", text, &options->tids);
		return 0;
	case OPTION_CPU:
		add_numbers(state, "--cpu", text, &options->cpus);
		return 0;
	case OPTION_TIME:
		set_time(state, options, text);
		return 0;
	case OPTION_FUNCTION:
		if (!*text)
			argp_error(state, "--function needs a name");
		option_set_once(state, "--function", &options->function, text);
		return 0;
	case OPTION_CALL:
		add_call(state, options, text);
		return 0;
	case OPTION_JOBS:
		options->decoder.jobs = option_in_range(state, "--jobs", text, 0, JOB_LIMIT);
		return 0;
	case OPTION_STRICT:
		options->is_strict = true;
		return 0;
	case OPTION_COLOUR:
		options->terminal.colour = option_choice(state, "--color", text, colours);
		return 0;
	case OPTION_NO_PAGER:
		options->terminal.no_pager = true;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options;
		return 0;
	case ARGP_KEY_ARG:
		if (options->paths.count && !options->takes_many_captures)
			argp_error(state, "this reads one capture, and '%s' is a second", text);
		option_need_memory(state, array_append(&options->paths, text));
		return 0;
	case ARGP_KEY_END:
		complete(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp reading_argp = {
	.options = option_table,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &raw_argp, .group = 0 }, { 0 } },
};

void reading_options_release(struct reading_options *options)
{
	array_free(&options->paths);
	array_free(&options->images);
	array_free(&options->image_dirs);
	array_free(&options->registers);
	array_free(&options->trace_ids);
	array_free(&options->pids);
	array_free(&options->tids);
	array_free(&options->cpus);
}
