/* SPDX-License-Identifier: Apache-2.0 */
/* The recorder's life: starting, stopping, reloading, and starting again. */
#include "daemon/service/recorder.h"

#include <malloc.h>
#include <systemd/sd-daemon.h>

#include "common/util/text.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/hotplug.h"
#include "daemon/service/log.h"
#include "decoder/output/escape.h"

#define RETRY_DELAY (2 * SECOND)
/* CPUs and devices tend to come several at a time. */
#define HOTPLUG_DELAY (20 * MILLISECOND)

const char *recorder_state_name(const struct recorder *recorder)
{
	static const char *const names[] = { "stopped", "waiting", "recording" };

	return names[recorder->state];
}

/* Takes @detail. Only a change is logged, so that waiting does not fill the journal. */
static void enter(struct recorder *recorder, enum recorder_state state, char *detail)
{
	cleanup_free char *given = detail, *status = text_escape(given ?: "");
	bool is_same = state == recorder->state && status && recorder->status &&
		       strcmp(status, recorder->status) == 0;
	const char *name;

	recorder->state = state;
	if (is_same || !status)
		return;
	name = recorder_state_name(recorder);
	log_event(state == RECORDER_WAITING ? LOG_WARNING : LOG_INFO, name, "%s: %s", name, status);
	sd_notifyf(false, "STATUS=%s: %s", name, status);
	free(recorder->status);
	recorder->status = TAKE(status);
}

static char *describe_recording(const struct recorder *recorder)
{
	const struct plan *plan = session_plan(recorder->session);
	const struct request *request = plan->request;
	cleanup_free char *cpus = cpu_list_format(&plan->cpus);
	cleanup_free char *buffers = plan_describe_buffers(plan);
	cleanup_free char *triggers = watches_describe(&recorder->watches);
	const char *code = request_traces_user(request) ? "user and kernel" : "kernel";

	if (!cpus || !triggers || !buffers)
		return NULL;
	return text_format("%s code on CPU %s into %s; triggers: %s%s",
			   request->kernel ? code : "user", cpus, buffers, triggers,
			   plan_keeps_panic(plan) ? ", panic" : "");
}

/*
 * A ring holds milliseconds, and a short-lived program's file must be opened before it goes. But
 * a real-time thread wakes where it last ran, which may be the CPU that a kernel profile is to
 * catch locked up; an ordinary one wakes on an idle CPU.
 */
void recorder_set_urgent(const struct recorder *recorder, bool is_urgent)
{
	if (!recorder->may_choose_policy)
		return;
	is_urgent &= recorder->needs_urgency;
	sched_setscheduler(0, is_urgent ? SCHED_FIFO : SCHED_OTHER,
			   &(struct sched_param){ .sched_priority = is_urgent });
}

/* A failure to restore the hardware is logged too. */
static int let_go(struct recorder *recorder, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;

	recorder_flush(recorder);
	sd_event_source_set_enabled(recorder->restart_timer, SD_EVENT_OFF);
	sd_event_source_set_enabled(recorder->baseline_timer, SD_EVENT_OFF);
	loop_remove(&recorder->session_events);
	watches_stop(&recorder->watches);
	free(TAKE(recorder->previous));
	recorder->needs_urgency = false;
	recorder_set_urgent(recorder, false);
	if (session_close(TAKE(recorder->session), &cause) == 0)
		return 0;
	log_error(LOG_WARNING, "restore-failed", "the hardware is not as it was", cause);
	return error_move(error, &cause);
}

static int on_session_event(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
			    void *context)
{
	cleanup_error struct cst_error *error = NULL;
	struct recorder *recorder = context;
	int end = session_dispatch(recorder->session, &error);

	recorder_poll(recorder);
	if (end == SESSION_RUNNING)
		return 0;
	if (end < 0) {
		recorder_save(recorder);
		recorder_recover(recorder, error);
		return 0;
	}
	recorder_fire_stop(recorder);
	recorder_stop(recorder, "the traced process has ended", NULL);
	return 0;
}

static void log_note(const char *text)
{
	log_event(LOG_NOTICE, "note", "%s", text);
}

/* A function may still come with a program that starts later. */
static void note_unset_trigger(const struct session *session)
{
	cleanup_error struct cst_error *error = NULL;

	if (session_check_triggers(session, &error) < 0)
		log_error(LOG_NOTICE, "note", "so far", error);
}

static int begin_session(struct recorder *recorder, struct cst_error **error)
{
	const struct profile *profile = recorder->config->profile;

	recorder->session = session_open(
		&profile->request,
		&(struct session_options){ .on_note = log_note, .is_service = true }, error);
	/* A tracepoint patches the kernel, so it is set before the kernel's code is saved. */
	if (!recorder->session || recorder_rescue_panic(recorder, error) < 0 ||
	    watches_start(&recorder->watches, recorder->loop, profile, error) < 0 ||
	    session_start(recorder->session, error) < 0)
		return -1;
	note_unset_trigger(recorder->session);
	recorder_save_baseline(recorder);
	if (session_resume(recorder->session, error) < 0)
		return -1;
	recorder->resumed = now_ns();
	return loop_check(sd_event_add_io(recorder->loop, &recorder->session_events,
					  session_fd(recorder->session), EPOLLIN, on_session_event,
					  recorder),
			  error);
}

int recorder_start(struct recorder *recorder, struct cst_error **error)
{
	if (recorder->session)
		return 0;
	if (recorder->state == RECORDER_STOPPED)
		recorder->captures_left = recorder->config->profile->request.captures;
	if (begin_session(recorder, error) < 0) {
		let_go(recorder, NULL);
		if (recorder->state == RECORDER_WAITING)
			loop_set_timer(recorder->restart_timer, RETRY_DELAY);
		return -1;
	}
	sd_event_source_set_enabled(recorder->restart_timer, SD_EVENT_OFF);
	malloc_trim(0);
	recorder->needs_urgency = request_traces_user(&recorder->config->profile->request);
	recorder_set_urgent(recorder, true);
	enter(recorder, RECORDER_RECORDING, describe_recording(recorder));
	return 0;
}

void recorder_wait(struct recorder *recorder, const struct cst_error *cause)
{
	enter(recorder, RECORDER_WAITING, error_to_text(cause));
	loop_set_timer(recorder->restart_timer, RETRY_DELAY);
}

void recorder_recover(struct recorder *recorder, const struct cst_error *cause)
{
	let_go(recorder, NULL);
	recorder_wait(recorder, cause);
}

int recorder_stop(struct recorder *recorder, const char *reason, struct cst_error **error)
{
	int result;

	recorder_save(recorder);
	result = let_go(recorder, error);
	enter(recorder, RECORDER_STOPPED, strdup(reason));
	return result;
}

/* A fault that has been reported is saved before the ring is given up. */
static void end_session(struct recorder *recorder)
{
	recorder_poll(recorder);
	recorder_save(recorder);
	let_go(recorder, NULL);
}

static int on_restart(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	cleanup_error struct cst_error *error = NULL;

	end_session(context);
	if (recorder_start(context, &error) < 0)
		recorder_wait(context, error);
	return 0;
}

/* The kernel drops a CPU's perf events when it goes offline, so only a new session covers it. */
static int on_hotplug(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
		      void *context)
{
	struct recorder *recorder = context;
	cpu_set_t cpus;

	if (hotplug_read(recorder->news, &cpus) && recorder->state != RECORDER_STOPPED)
		loop_set_timer(recorder->restart_timer, HOTPLUG_DELAY);
	return 0;
}

static int change_config(struct recorder *recorder, struct cst_error **error)
{
	CLEANUP(config_free) struct config *spare = config_read(recorder->config_path, error);
	struct config *old = recorder->config;
	bool was_recording = recorder->session;

	if (!spare)
		return -1;
	if (was_recording)
		end_session(recorder);
	recorder->config = spare;
	if (was_recording && recorder_start(recorder, error) < 0) {
		error_add_prefix(error, "%s: profile %s", recorder->config_path,
				 spare->profile->name.text);
		recorder->config = old;
		on_restart(NULL, 0, recorder);
		return -1;
	}
	spare = old; /* NOLINT(clang-analyzer-deadcode.DeadStores): for its clean-up */
	return 0;
}

int recorder_reload(struct recorder *recorder, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;

	if (change_config(recorder, &cause) < 0) {
		log_error(LOG_ERR, "reload-failed", "the configuration stays as it was", cause);
		return error_move(error, &cause);
	}
	recorder->captures_left = recorder->config->profile->request.captures;
	memset(recorder->limits, 0, sizeof(recorder->limits));
	log_event(LOG_INFO, "reloaded", "read %s again; the profile is %s", recorder->config_path,
		  recorder->config->profile->name.text);
	recorder_prune(recorder);
	return 0;
}

/* A profile of one process is not about its children's crashes. */
static bool is_concerned(const struct recorder *recorder, const struct crash *crash)
{
	const struct request *request = &recorder->config->profile->request;

	if (request->scope == SCOPE_PID)
		return crash->pid == request->pid || crash->tid == request->pid;
	return recorder->session && session_has_thread(recorder->session, crash->pid, crash->tid);
}

static void on_trigger(void *context, const struct trigger *trigger)
{
	if (trigger->kind != TRIGGER_CRASH || is_concerned(context, &trigger->crash))
		recorder_fire(context, trigger);
}

static int on_save(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct recorder *recorder = context;
	bool is_last = recorder->captures_left && --recorder->captures_left == 0;

	recorder_copy(recorder);
	if (is_last)
		recorder_stop(recorder, "the profile's number of captures has been reached", NULL);
	return 0;
}

static int add_sources(struct recorder *recorder, struct cst_error **error)
{
	sd_event *loop = recorder->loop;

	recorder->news = hotplug_open(error);
	if (!recorder->news || recorder_prepare_writing(recorder, error) < 0 ||
	    loop_add_timer(loop, &recorder->save_timer, on_save, recorder, error) < 0 ||
	    loop_add_timer(loop, &recorder->baseline_timer, recorder_check_baseline, recorder,
			   error) < 0 ||
	    loop_add_timer(loop, &recorder->restart_timer, on_restart, recorder, error) < 0)
		return -1;
	sd_event_source_set_time_accuracy(recorder->save_timer, 1);
	return loop_check(sd_event_add_io(loop, &recorder->hotplug, hotplug_fd(recorder->news),
					  EPOLLIN, on_hotplug, recorder),
			  error);
}

struct recorder *recorder_new(sd_event *loop, struct config *config, const char *config_path,
			      const char *archive_path, struct cst_error **error)
{
	CLEANUP(recorder_free) struct recorder *recorder = malloc(sizeof(*recorder));

	if (!recorder) {
		config_free(config);
		error_no_memory(error);
		return NULL;
	}
	*recorder = (struct recorder){ .loop = loop,
				       .config_path = config_path,
				       .config = config,
				       .archive.fd = -1,
				       .saves.news = -1,
				       .may_choose_policy = sched_getscheduler(0) == SCHED_OTHER,
				       .watches = { .fire = on_trigger, .context = recorder } };
	if (archive_open(&recorder->archive, archive_path, error) < 0 ||
	    add_sources(recorder, error) < 0)
		return NULL;
	return TAKE(recorder);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->session)
		let_go(recorder, NULL);
	loop_remove(&recorder->hotplug);
	hotplug_free(recorder->news);
	loop_remove(&recorder->written);
	save_queue_release(&recorder->saves);
	loop_remove(&recorder->save_timer);
	loop_remove(&recorder->restart_timer);
	loop_remove(&recorder->baseline_timer);
	archive_close(&recorder->archive);
	config_free(recorder->config);
	free(recorder->previous);
	free(recorder->status);
	free(recorder);
}
