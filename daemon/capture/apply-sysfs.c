/* SPDX-License-Identifier: Apache-2.0 */
/* Programming, starting and stopping through sysfs. */

#include "daemon/capture/setup.h"
#include "daemon/capture/tracer.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"

#define BUFFER_SIZE_LEAST (64 << 10)
#define TRACE_ID_MOST 0x6f

int tracer_make_state(const struct tracer *tracer, size_t index, struct etm_state *state,
		      struct cst_error **error)
{
	const struct setup setup = {
		.plan = &tracer->plan,
		.etm = tracer->plan.sources.items[index].etm,
		.kernel_level = tracer->survey.kernel.level,
		.found = &tracer->found.items[index].state,
		.is_reset = tracer->survey.kernel.has_dynamic_trace_ids,
		.hidden_thread = tracer->hidden_thread,
	};

	return setup_make_state(state, &setup, error);
}

int tracer_program(struct tracer *tracer, bool resets, struct cst_error **error)
{
	for (size_t i = 0; i < tracer->plan.sources.count; i++) {
		const struct etm *etm = tracer->plan.sources.items[i].etm;
		struct etm_state state;

		if (tracer_make_state(tracer, i, &state, error) < 0 ||
		    (resets && etm_reset(etm->device, error) < 0) ||
		    etm_state_write(&state, etm, error) < 0)
			return -1;
	}
	tracer->filters_have_moved = false;
	return 0;
}

int tracer_clear_sinks(const struct tracer *tracer, struct cst_error **error)
{
	array_for_each(sink, &tracer->survey.sinks)
		if (sink->is_selected && sink_select(sink->device, false, error) < 0)
			return -1;
	return 0;
}

/* `mode` keeps bits that the unit ignores, so only the running unit can confirm them. */
static int verify(struct tracer *tracer, size_t index, struct cst_error **error)
{
	const struct etm *etm = tracer->plan.sources.items[index].etm;
	uint32_t wanted = setup_config(&tracer->plan, tracer->survey.kernel.level);
	uint32_t *registers = tracer->sources[index].unit.registers;
	struct cst_unit running = { 0 };

	if (etm_read_running(etm, &running, error) < 0)
		return -1;
	registers[CST_TRCTRACEIDR] = running.registers[CST_TRCTRACEIDR];
	if (registers[CST_TRCTRACEIDR] == 0 || registers[CST_TRCTRACEIDR] > TRACE_ID_MOST)
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: mgmt/trctraceid should be 0x1 to 0x6f, but the unit has 0x%x",
				 etm->device->name, registers[CST_TRCTRACEIDR]);
	if (tracer->plan.backend == BACKEND_PERF)
		return 0;
	registers[CST_TRCCONFIGR] = running.registers[CST_TRCCONFIGR];
	if ((registers[CST_TRCCONFIGR] & CONFIG_FEATURES) != (wanted & CONFIG_FEATURES))
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: mgmt/trcconfig should be 0x%x, but the unit runs with 0x%x",
				 etm->device->name, wanted, registers[CST_TRCCONFIGR]);
	tracer->sources[index].is_verified = true;
	return 0;
}

static bool sets_size(const struct tracer *tracer, const struct plan_sink *sink)
{
	return tracer->plan.backend == BACKEND_SYSFS &&
	       survey_sink_of(&tracer->survey, sink->device)->is_resizable;
}

/* The sink's buffer is allocated when its first source starts, so that is where it can fail. */
static int enable_first(const struct tracer *tracer, const struct device *source,
			struct plan_sink *sink, struct cst_error **error)
{
	for (;; sink->size /= 2) {
		cleanup_error struct cst_error *cause = NULL;

		if (sets_size(tracer, sink) &&
		    sysfs_set_number(&sink->device->dir, "buffer_size", sink->size, error) < 0)
			return -1;
		if (source_enable(source, &cause) == 0)
			break;
		if (cst_error_errno(cause) != ENOMEM || !sink->may_shrink ||
		    !sets_size(tracer, sink) || sink->size <= BUFFER_SIZE_LEAST)
			return error_move(error, &cause);
	}
	/* Before 4.19 nothing shows an ETR's size until it runs. */
	if (tracer->plan.backend == BACKEND_SYSFS)
		sink->size = sink_size(sink->device);
	return 0;
}

static int start_sink(struct tracer *tracer, size_t sink_index, const cpu_set_t *online,
		      struct cst_error **error)
{
	struct plan_sink *sink = &tracer->plan.sinks.items[sink_index];
	bool is_first = true;

	if (sink_select(sink->device, true, error) < 0)
		return -1;
	for (size_t i = 0; i < tracer->plan.sources.count; i++) {
		const struct plan_source *source = &tracer->plan.sources.items[i];

		if (source->sink != sink_index || !CPU_ISSET(source->device->cpu, online))
			continue;
		if ((is_first ? enable_first(tracer, source->device, sink, error)
			      : source_enable(source->device, error)) < 0)
			return -1;
		is_first = false;
		tracer->sources[i].is_enabled = true;
		if (!tracer->sources[i].is_verified && verify(tracer, i, error) < 0)
			return -1;
	}
	/* A source takes whichever flagged sink the driver finds first, so only one is flagged. */
	return tracer->plan.sinks.count > 1 ? sink_select(sink->device, false, error) : 0;
}

int tracer_start(struct tracer *tracer, struct cst_error **error)
{
	cpu_set_t online;

	if (tracer->is_running)
		return 0;
	if (tracer->filters_have_moved && tracer_program(tracer, false, error) < 0)
		return -1;
	cpu_read_online(tracer_root(tracer), &online);
	for (size_t i = 0; i < tracer->plan.sinks.count; i++)
		if (start_sink(tracer, i, &online, error) < 0) {
			tracer_stop(tracer, NULL);
			return -1;
		}
	tracer->is_running = true;
	return 0;
}

int tracer_stop(struct tracer *tracer, struct cst_error **error)
{
	int status = 0;

	for (size_t i = 0; tracer->sources && i < tracer->plan.sources.count; i++) {
		if (tracer->sources[i].is_enabled)
			status |= source_disable(tracer->plan.sources.items[i].device, error);
		tracer->sources[i].is_enabled = false;
	}
	tracer->is_running = false;
	return status;
}
