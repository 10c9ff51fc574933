/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/call-watch.h"

#include <sys/epoll.h>

#include "common/util/text.h"
#include "daemon/hw/clock.h"
#include "daemon/trigger/call-timer.h"
#include "daemon/trigger/function-sites.h"

/* While calls keep coming they are read this often, since a wake-up for each would cost more. */
#define REST MILLISECOND
#define IN_KERNEL UINT32_MAX

enum {
	MAX_REMEMBERED_FILES = 4096,
	MAX_WAKE_UPS = 64,
	/* Of the usual six, this leaves enough to follow the kernel's changes to its own code. */
	BREAKPOINTS_BESIDE_KERNEL = 3,
};

struct placement {
	struct call_timer timer;
	uint32_t slots; /* a bit for each breakpoint that it uses */
	uint32_t file; /* the ID of a code file, or IN_KERNEL */
};

struct trigger_state {
	bool was_set, has_warned;
	struct cst_error *obstacle; /* the latest reason why it could not be set */
};

struct call_watch {
	struct call_watch_options options;
	int epoll; /* of the breakpoints */
	struct breakpoints points;
	ARRAY(struct placement) placements;
	ARRAY(struct trigger_state) states; /* by the request's triggers */
	struct hash_map barren_files; /* by ID: those that have none of the functions */
	trigger_list fired; /* and not yet passed on */
};

DEFINE_CLEANUP(struct call_watch *, call_watch_free)
DEFINE_CLEANUP(const struct cst_image *, cst_image_close)

static void sites_free(function_site_list *sites)
{
	array_free(sites);
}

#define cleanup_sites __attribute__((cleanup(sites_free)))

static struct trigger_state *state_of(const struct call_watch *watch,
				      const struct function_trigger *wanted)
{
	return &watch->states.items[wanted - watch->options.request->triggers.items];
}

/* Takes @text. Each trigger has one warning, since its function may be loaded again and again. */
static void warn(const struct call_watch *watch, struct trigger_state *state, char *text)
{
	if (text && !state->has_warned && watch->options.on_note)
		watch->options.on_note(text);
	state->has_warned = true;
	free(text);
}

static bool maps(const history_log *log, uint32_t file, uint64_t address)
{
	array_for_each(event, log)
		if (event->kind == HISTORY_MAP && event->image == file &&
		    address - event->address < event->size)
			return true;
	return false;
}

/* The process may have ended since. */
static bool is_genuine(const struct call_watch *watch, const struct placement *placement,
		       const struct trigger *trigger)
{
	const struct members *members = watch->options.members;

	if (placement->file == IN_KERNEL)
		return trigger->pid != getpid() &&
		       members_have(members, trigger->pid, trigger->tid);
	array_for_each(process, &members->tracker.processes)
		if ((*process)->pid == trigger->pid &&
		    maps(&(*process)->log, placement->file, trigger->pc))
			return true;
	return false;
}

static bool is_in_use(const struct call_watch *watch, const struct placement *placement)
{
	array_for_each(process, &watch->options.members->tracker.processes)
		if (maps(&(*process)->mappings, placement->file, placement->timer.entry))
			return true;
	return placement->file == IN_KERNEL;
}

/* A function that is entered all the time need fire only once for each process. */
static bool has_fired(const struct call_watch *watch, const struct trigger *trigger)
{
	array_for_each(earlier, &watch->fired)
		if (earlier->pid == trigger->pid && earlier->pc == trigger->pc)
			return true;
	return false;
}

static void take_hit(struct call_watch *watch, const struct breakpoint_hit *hit)
{
	uint32_t slots = breakpoints_at(&watch->points, hit->pc);
	struct trigger trigger;

	array_for_each(placement, &watch->placements)
		if (placement->slots & slots &&
		    call_timer_judge(&placement->timer, hit, &trigger) &&
		    !has_fired(watch, &trigger) && is_genuine(watch, placement, &trigger))
			(void)array_append(&watch->fired, trigger);
}

/* An exit must not be paired with the entry of an earlier call, whose own exit was missed. */
static void forget_open_calls(struct call_watch *watch)
{
	array_for_each(placement, &watch->placements)
		call_timer_reset(&placement->timer);
}

static size_t read_hits(struct call_watch *watch)
{
	hit_list hits = { 0 };
	bool is_whole = breakpoints_read(&watch->points, &hits);
	size_t count = hits.count;

	if (!is_whole)
		forget_open_calls(watch);
	array_for_each(hit, &hits)
		take_hit(watch, hit);
	array_free(&hits);
	return count;
}

static void remove_unused(struct call_watch *watch)
{
	read_hits(watch);
	for (size_t i = watch->placements.count; i-- > 0;) {
		struct placement *placement = &watch->placements.items[i];

		if (is_in_use(watch, placement))
			continue;
		breakpoints_clear(&watch->points, placement->slots);
		call_timer_reset(&placement->timer);
		*placement = watch->placements.items[--watch->placements.count];
	}
}

/* The entry comes last, so that no call is seen to begin whose end could be missed. */
static int break_at_site(struct breakpoints *points, const struct function_site *site,
			 struct placement *placement, struct cst_error **error)
{
	uint64_t entry = placement->timer.entry;

	if (site->exits.are_too_many)
		return error_from_errno(error, ENOSPC, "it has too many exits");
	for (size_t i = 0; i < site->exits.count; i++)
		if (site->exits.places[i] != site->entry &&
		    breakpoints_set(points, entry + (site->exits.places[i] - site->entry),
				    &placement->slots, error) < 0)
			return -1;
	return breakpoints_set(points, entry, &placement->slots, error);
}

static int explain_shortage(const struct function_site *site, struct cst_error **error)
{
	error_set(
		error, CST_ERROR_BUSY,
		"'%s' needs %s%zu hardware breakpoints at this address, and the CPUs have too few "
		"left",
		site->wanted->name, site->exits.are_too_many ? "over " : "", site->exits.count + 1);
	return error_hint(error,
			  "the entry takes one and, for a slow call, so does each return; "
			  "use fewer triggers, one --pid, or a function that calls this one");
}

static int place(struct call_watch *watch, const struct function_site *site, uint32_t file,
		 uint64_t entry, struct cst_error **error)
{
	struct placement placement = { { site->wanted, .entry = entry }, .file = file };
	struct trigger_state *state = state_of(watch, site->wanted);
	cleanup_error struct cst_error *cause = NULL;

	array_for_each(known, &watch->placements)
		if (known->file == file && known->timer.entry == entry &&
		    known->timer.wanted == site->wanted)
			return 0;
	remove_unused(watch);
	if (!array_reserve(&watch->placements, 1))
		return error_no_memory(error);
	if (break_at_site(&watch->points, site, &placement, &cause) < 0) {
		breakpoints_clear(&watch->points, placement.slots);
		if (cst_error_errno(cause) == ENOSPC)
			return explain_shortage(site, error);
		error_prefix(&cause, "cannot set a breakpoint on '%s'", site->wanted->name);
		return error_move(error, &cause);
	}
	watch->placements.items[watch->placements.count++] = placement;
	state->was_set = true;
	if (site->exits.has_open_jump)
		warn(watch, state,
		     text_format(
			     "'%s' can end in a jump through a pointer or to another file; such a "
			     "call is timed only up to the jump",
			     site->wanted->name));
	return 0;
}

static void place_in_mapping(struct call_watch *watch, const struct function_site *site,
			     const struct history_event *mapping)
{
	struct trigger_state *state = state_of(watch, site->wanted);
	cleanup_error struct cst_error *error = NULL;
	uint64_t distance = site->entry - mapping->offset;

	if (distance >= mapping->size ||
	    place(watch, site, mapping->image, mapping->address + distance, &error) == 0)
		return;
	warn(watch, state,
	     text_format("process %d is not watched: %s", mapping->pid, cst_error_message(error)));
	error_clear(&state->obstacle);
	state->obstacle = TAKE(error);
}

/* The file is read through its descriptor, since its path may be that of another namespace. */
static void find_sites(const struct call_watch *watch, const struct code_file *file,
		       function_site_list *sites)
{
	CLEANUP(cst_image_close) const struct cst_image *image = NULL;
	cleanup_free char *path = text_format("/proc/self/fd/%d", file->fd);

	array_for_each(wanted, &watch->options.request->triggers)
		if (path && function_may_be_in(wanted, file->path) &&
		    (image || (image = cst_image_open(path, NULL))))
			function_sites_in_image(sites, wanted, image, NULL);
}

void call_watch_note_mapping(struct call_watch *watch, const struct history_event *mapping)
{
	const struct code_file *file =
		code_files_get(&watch->options.members->tracker.files, mapping->image);
	cleanup_sites function_site_list sites = { 0 };

	if (!file || file->fd < 0 || mapping->pid == getpid() ||
	    hash_map_find(&watch->barren_files, file->id, 0))
		return;
	find_sites(watch, file, &sites);
	array_for_each(site, &sites)
		place_in_mapping(watch, site, mapping);
	if (watch->barren_files.count == MAX_REMEMBERED_FILES)
		hash_map_free(&watch->barren_files);
	if (!sites.count)
		hash_map_put(&watch->barren_files, file->id, 0);
}

static int look_in_kernel(struct call_watch *watch, const struct function_trigger *wanted,
			  struct cst_error **error)
{
	cleanup_sites function_site_list sites = { 0 };

	if (function_sites_in_kernel(&sites, wanted, watch->options.root, error) < 0)
		return -1;
	array_for_each(site, &sites)
		if (place(watch, site, IN_KERNEL, site->entry, error) < 0)
			return -1;
	return 0;
}

static int look_in_file(const struct function_trigger *wanted, const char *path,
			struct cst_error **error)
{
	CLEANUP(cst_image_close) const struct cst_image *image = cst_image_open(path, error);
	cleanup_sites function_site_list sites = { 0 };

	return image ? function_sites_in_image(&sites, wanted, image, error) : -1;
}

/* With no file named, a library or a later program may yet have it, so a miss is only kept. */
static int look_ahead(struct call_watch *watch, const struct function_trigger *wanted,
		      struct cst_error **error)
{
	const struct call_watch_options *options = &watch->options;
	struct cst_error **obstacle = &state_of(watch, wanted)->obstacle;

	if (function_trigger_names_kernel(wanted) ||
	    (!wanted->file && !request_traces_user(options->request)))
		return look_in_kernel(watch, wanted, error);
	if (wanted->file && strchr(wanted->file, '/') && access(wanted->file, F_OK) == 0)
		return look_in_file(wanted, wanted->file, error);
	if (wanted->file ||
	    (options->program && look_in_file(wanted, options->program, obstacle) == 0))
		return 0;
	if (options->request->kernel)
		look_in_kernel(watch, wanted, *obstacle ? NULL : obstacle);
	return 0;
}

static int await_hit(const struct call_watch *watch, int operation)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLONESHOT };

	return epoll_ctl(watch->options.epoll, operation, watch->epoll, &interest);
}

static int set_up(struct call_watch *watch, struct cst_error **error)
{
	const function_trigger_list *triggers = &watch->options.request->triggers;

	watch->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (watch->epoll < 0 || await_hit(watch, EPOLL_CTL_ADD) < 0)
		return error_from_errno(error, errno, "cannot set up the event loop");
	if (!perf_may_watch_cpu(sched_getcpu())) {
		error_set(
			error, CST_ERROR_UNSUPPORTED,
			"no permission to set the breakpoints that a trigger on a function needs");
		return error_hint(error, "run it as root, or have the program call cst_trigger()");
	}
	watch->points.events.epoll = watch->epoll;
	array_for_each(wanted, triggers)
		watch->points.is_polled |= function_trigger_names_kernel(wanted) ||
					   (!wanted->file && watch->options.request->kernel);
	if (breakpoints_reserve(&watch->points,
				watch->options.request->kernel ? BREAKPOINTS_BESIDE_KERNEL
							       : MAX_BREAKPOINTS,
				error) < 0)
		return -1;
	if (!array_extend_to(&watch->states, triggers->count))
		return error_no_memory(error);
	array_for_each(wanted, triggers)
		if (look_ahead(watch, wanted, error) < 0)
			return -1;
	return 0;
}

struct call_watch *call_watch_open(const struct call_watch_options *options,
				   struct cst_error **error)
{
	CLEANUP(call_watch_free) struct call_watch *watch = calloc(1, sizeof(*watch));

	if (!watch) {
		error_no_memory(error);
		return NULL;
	}
	watch->options = *options;
	return set_up(watch, error) < 0 ? NULL : TAKE(watch);
}

uint64_t call_watch_read(struct call_watch *watch, trigger_list *fired)
{
	struct epoll_event ready[MAX_WAKE_UPS];
	size_t count;

	/* This only clears the wake-ups, since every ring is looked at anyway. */
	epoll_wait(watch->epoll, ready, MAX_WAKE_UPS, 0);
	count = read_hits(watch);
	array_for_each(trigger, &watch->fired)
		(void)array_append(fired, *trigger);
	watch->fired.count = 0;
	return count || watch->points.is_polled || await_hit(watch, EPOLL_CTL_MOD) < 0
		       ? now_ns() + REST
		       : NEVER;
}

int call_watch_regain_cpus(struct call_watch *watch, struct cst_error **error)
{
	read_hits(watch);
	forget_open_calls(watch);
	return breakpoints_renew(&watch->points, error);
}

int call_watch_check(const struct call_watch *watch, struct cst_error **error)
{
	array_for_each(wanted, &watch->options.request->triggers) {
		const struct trigger_state *state = state_of(watch, wanted);
		const struct cst_error *why = state->obstacle;

		if (state->was_set)
			continue;
		error_set(error, CST_ERROR_NOT_FOUND, "the trigger on '%s' has not been set: %s",
			  wanted->name,
			  why ? cst_error_message(why)
			      : "no traced process has loaded such a function");
		return why && cst_error_hint(why) ? error_hint(error, "%s", cst_error_hint(why))
						  : -1;
	}
	return 0;
}

void call_watch_free(struct call_watch *watch)
{
	if (!watch)
		return;
	forget_open_calls(watch);
	breakpoints_free(&watch->points);
	array_for_each(state, &watch->states)
		error_clear(&state->obstacle);
	array_free(&watch->placements);
	array_free(&watch->states);
	array_free(&watch->fired);
	hash_map_free(&watch->barren_files);
	close_at_exit(&watch->epoll);
	free(watch);
}
