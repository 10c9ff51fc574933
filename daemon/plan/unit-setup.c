/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/unit-setup.h"

#define DEFAULT_SYNC_PERIOD 4096 /* as perf sets it */
/* In a ring, each quiet CPU is made to trace this much again and again, to keep it decodable. */
#define RING_SYNC_PERIOD 512
#define CYCLE_THRESHOLD 0x100 /* as perf sets it */
#define EVENT_ALWAYS 1

enum { EL0 = 1 << 0, EL1 = 1 << 1, EL2 = 1 << 2 };

static bool is_free_for(const struct etm_state *state, const struct unit_setup *setup,
			unsigned int index, enum comparator_kind kind)
{
	return state->comparators[index].kind == COMPARATOR_UNUSED &&
	       (setup->is_reset ||
		comparator_can_become(setup->found->comparators[index].kind, kind));
}

static bool is_pair_free(const struct etm_state *state, const struct unit_setup *setup, int index)
{
	return is_free_for(state, setup, index, COMPARATOR_INCLUDE) &&
	       is_free_for(state, setup, index + 1, COMPARATOR_INCLUDE);
}

/*
 * The highest free pair below @limit, or -1. Boot and perf use the lowest, and before 5.5 they
 * leave level conditions there that no attribute shows or clears.
 */
static int find_pair(const struct etm_state *state, const struct unit_setup *setup, int limit)
{
	for (int index = limit - 2; index >= 0; index -= 2)
		if (is_pair_free(state, setup, index))
			return index;
	return -1;
}

/* Without a reset a pair stays a range for good, so the last fresh one is kept for start/stop. */
static int find_spare_pair(const struct etm_state *state, const struct unit_setup *setup)
{
	int highest = find_pair(state, setup, setup->etm->comparator_count);

	if (setup->is_reset)
		return highest;
	for (int index = highest; index >= 0; index = find_pair(state, setup, index))
		if (comparator_is_range(setup->found->comparators[index].kind))
			return index;
	return find_pair(state, setup, highest) >= 0 ? highest : -1;
}

static bool add_range(struct etm_state *state, int index, struct comparator range, uint64_t last)
{
	if (index < 0)
		return false;
	state->comparators[index] = state->comparators[index + 1] = range;
	state->comparators[index + 1].address = last;
	return true;
}

/* Until its file is loaded a filter lies at address 0, where it matches nothing. */
static struct comparator comparator_for(const struct filter *filter)
{
	static const enum comparator_kind kinds[] = {
		[FILTER_INCLUDE] = COMPARATOR_INCLUDE,
		[FILTER_EXCLUDE] = COMPARATOR_EXCLUDE,
		[FILTER_START] = COMPARATOR_START,
		[FILTER_STOP] = COMPARATOR_STOP,
	};

	return (struct comparator){ .kind = kinds[filter->kind],
				    .address = filter->is_placed ? filter->address : 0,
				    .context_type = "none" };
}

/* The architecture wants start and stop comparators in order of address, as the filters are. */
static bool add_points(struct etm_state *state, const struct unit_setup *setup)
{
	unsigned int index = 0;

	array_for_each(filter, setup->plan->filters) {
		struct comparator point = comparator_for(filter);

		if (filter_is_range(filter))
			continue;
		while (index < setup->etm->comparator_count &&
		       !is_free_for(state, setup, index, point.kind))
			index++;
		if (index == setup->etm->comparator_count)
			return false;
		state->comparators[index] = point;
	}
	return true;
}

static bool add_filters(struct etm_state *state, const struct unit_setup *setup)
{
	array_for_each(filter, setup->plan->filters)
		if (filter_is_range(filter) &&
		    !add_range(state, find_pair(state, setup, setup->etm->comparator_count),
			       comparator_for(filter),
			       filter->is_placed ? filter->address + filter->size - 1 : 0))
			return false;
	return add_points(state, setup);
}

/* A context comparator acts only through a range: this one excludes all that the thread runs. */
static void hide_thread(struct etm_state *state, const struct unit_setup *setup)
{
	const struct comparator everything = { .kind = COMPARATOR_EXCLUDE,
					       .context_type = "ctxid" };

	if (!setup->hidden_thread || !setup->plan->has_thread_ids ||
	    setup->etm->context_comparator_count == 0 ||
	    !add_range(state, find_spare_pair(state, setup), everything, UINT64_MAX))
		return;
	etm_state_set(state, "ctxid_idx", "0x0");
	etm_state_set(state, "ctxid_masks", "0x0 0x0");
	etm_state_set(state, "ctxid_pid", "0x%x", setup->hidden_thread);
}

static uint32_t mode_for(const struct plan *plan)
{
	const struct request *request = plan->request;

	return (plan->has_timestamps ? MODE_TIMESTAMPS : 0) |
	       (plan->has_thread_ids ? MODE_CONTEXT_ID : 0) | (request->cycles ? MODE_CYCLES : 0) |
	       (request->return_stack ? MODE_RETURN_STACK : 0) |
	       (request->branch_broadcast ? MODE_BRANCH_BROADCAST : 0) |
	       (request->stall ? MODE_STALL | MODE_NO_OVERFLOW : 0);
}

static uint32_t excluded_levels(const struct unit_setup *setup)
{
	const struct request *request = setup->plan->request;
	uint32_t kernel = setup->kernel_level == KERNEL_AT_EL1	 ? EL1
			  : setup->kernel_level == KERNEL_AT_EL2 ? EL2
								 : EL1 | EL2;

	return setup->etm->normal_levels &
	       ~((request_traces_user(request) ? EL0 : 0) | (request->kernel ? kernel : 0));
}

static uint64_t chosen_sync_period(const struct request *request)
{
	return request->sync_period ?: request->ring ? RING_SYNC_PERIOD : DEFAULT_SYNC_PERIOD;
}

uint64_t setup_sync_period(const struct plan *plan)
{
	bool is_chosen = plan->backend == BACKEND_SYSFS;

	array_for_each(source, &plan->sources)
		is_chosen &= !source->etm->has_fixed_sync_period;
	return is_chosen ? chosen_sync_period(plan->request) : DEFAULT_SYNC_PERIOD;
}

static void add_settings(struct etm_state *state, const struct unit_setup *setup)
{
	/* A reset clears most of these; where there is none, they could hold anything. */
	static const char *const unused[] = { "event_instren", "event_ts", "bb_ctrl",
					      "vinst_pe_cmp_start_stop" };
	const struct request *request = setup->plan->request;
	const struct etm *etm = setup->etm;

	etm_state_set(state, "event_vinst", "0x%x", EVENT_ALWAYS);
	etm_state_set(state, "ns_exlevel_vinst", "0x%x", excluded_levels(setup));
	etm_state_set(state, "s_exlevel_vinst", "0x%x", etm->secure_levels);
	if (!etm->has_fixed_sync_period)
		etm_state_set(state, "syncfreq", "0x%x",
			      __builtin_ctzll(chosen_sync_period(request)));
	if (request->cycles)
		etm_state_set(state, "cyc_threshold", "0x%x",
			      MAX(etm->least_cycle_threshold, CYCLE_THRESHOLD));
	for (size_t i = 0; i < COUNT_OF(unused); i++)
		if (etm_state_get(setup->found, unused[i], 0) != 0)
			etm_state_set(state, unused[i], "0x0");
}

/* A comparator keeps its type, so each filter becomes one that leaves nothing out. */
static void lift_filters(struct etm_state *state)
{
	for (size_t i = 0; i < ETM_COMPARATOR_LIMIT; i++) {
		struct comparator *comparator = &state->comparators[i];

		if (comparator_is_range(comparator->kind))
			comparator->kind = COMPARATOR_EXCLUDE;
		comparator->address = 0;
	}
}

int setup_make_state(struct etm_state *state, const struct unit_setup *setup,
		     struct cst_error **error)
{
	memset(state, 0, sizeof(*state));
	if (!add_filters(state, setup)) {
		error_set(error, CST_ERROR_UNSUPPORTED,
			  "%s: earlier use has left too few comparators for these filters",
			  setup->etm->device->name);
		return error_hint(error,
				  "`echo 1 > /" CORESIGHT_DEVICES "/%s/reset` frees them, but on "
				  "this kernel it breaks `perf record` until reboot",
				  setup->etm->device->name);
	}
	if (setup->lifts_filters)
		lift_filters(state);
	hide_thread(state, setup);
	add_settings(state, setup);
	state->mode = mode_for(setup->plan);
	if (setup->lifts_filters || !etm_state_has(state, COMPARATOR_START))
		state->mode |= MODE_STARTED;
	return 0;
}

uint32_t setup_config(const struct plan *plan, enum kernel_level kernel_level)
{
	const struct request *request = plan->request;
	uint32_t thread_ids = kernel_level == KERNEL_AT_EL2
				      ? CONFIG_VMID | CONFIG_VMID_IS_CONTEXT_ID
				      : CONFIG_CONTEXT_ID;

	return (plan->has_timestamps ? CONFIG_TIMESTAMPS : 0) |
	       (plan->has_thread_ids ? thread_ids : 0) | (request->cycles ? CONFIG_CYCLES : 0) |
	       (request->return_stack ? CONFIG_RETURN_STACK : 0) |
	       (request->branch_broadcast ? CONFIG_BRANCH_BROADCAST : 0);
}
