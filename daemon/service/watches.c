/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/watches.h"

#include "common/util/text.h"
#include "daemon/service/log.h"

static int on_crash(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
		    void *context)
{
	struct watches *watches = context;
	struct trigger trigger = { .kind = TRIGGER_CRASH };

	while (fatal_signals_next(watches->signals, &trigger.crash, &trigger.cpu)) {
		trigger.time_ns = trigger.crash.time_ns;
		watches->fire(watches->context, &trigger);
	}
	return 0;
}

static int on_report(sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *context)
{
	struct watches *watches = context;
	struct trigger trigger = { .kind = TRIGGER_KERNEL };

	while (kernel_log_next(sd_event_source_get_io_fd(source), &trigger.report)) {
		trigger.time_ns = now_ns();
		watches->fire(watches->context, &trigger);
	}
	return 0;
}

static int on_timer(sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct watches *watches = context;

	loop_set_timer(source, watches->profile->triggers.timer);
	watches->fire(watches->context,
		      &(struct trigger){ .kind = TRIGGER_TIMER, .time_ns = now_ns() });
	return 0;
}

static int watch_crashes(struct watches *watches, sd_event *loop, struct cst_error **error)
{
	watches->signals = fatal_signals_open(EVERY_THREAD, error);
	if (!watches->signals ||
	    loop_check(sd_event_add_io(loop, &watches->crashes, watches->signals->events.epoll,
				       EPOLLIN, on_crash, watches),
		       error) < 0)
		return -1;
	return loop_check(
		sd_event_source_set_priority(watches->crashes, SD_EVENT_PRIORITY_IMPORTANT), error);
}

static int watch_reports(struct watches *watches, sd_event *loop, struct cst_error **error)
{
	cleanup_close int log = kernel_log_open(error);

	if (log < 0 ||
	    loop_check(sd_event_add_io(loop, &watches->reports, log, EPOLLIN, on_report, watches),
		       error) < 0)
		return -1;
	take_fd(&log);
	return loop_check(sd_event_source_set_io_fd_own(watches->reports, true), error);
}

int watches_start(struct watches *watches, sd_event *loop, const struct profile *profile,
		  struct cst_error **error)
{
	cleanup_error struct cst_error *no_crashes = NULL, *no_reports = NULL;

	watches->profile = profile;
	if (profile->triggers.crash && watch_crashes(watches, loop, &no_crashes) < 0)
		log_error(LOG_ERR, "trigger-unavailable", "crashes will not be captured",
			  no_crashes);
	if (profile->triggers.kernel && watch_reports(watches, loop, &no_reports) < 0)
		log_error(LOG_ERR, "trigger-unavailable", "kernel reports will not be captured",
			  no_reports);
	if (!profile->triggers.timer)
		return 0;
	if (loop_add_timer(loop, &watches->timer, on_timer, watches, error) < 0)
		return -1;
	loop_set_timer(watches->timer, profile->triggers.timer);
	return 0;
}

void watches_poll(struct watches *watches)
{
	if (watches->crashes)
		on_crash(watches->crashes, -1, 0, watches);
	if (watches->reports)
		on_report(watches->reports, -1, 0, watches);
}

char *watches_describe(const struct watches *watches)
{
	const struct trigger_choice *choice = &watches->profile->triggers;

	return text_format("manual%s%s%s%s%s%s%s%s%s", choice->signal ? ", signal" : "",
			   choice->request ? ", request" : "",
			   watches->profile->request.triggers.count ? ", function" : "",
			   choice->timer ? ", timer" : "", choice->stop ? ", stop" : "",
			   choice->crash ? ", crash" : "",
			   choice->crash && !watches->crashes ? " (unavailable)" : "",
			   choice->kernel ? ", kernel" : "",
			   choice->kernel && !watches->reports ? " (unavailable)" : "");
}

void watches_stop(struct watches *watches)
{
	loop_remove(&watches->crashes);
	loop_remove(&watches->reports);
	loop_remove(&watches->timer);
	fatal_signals_close(TAKE(watches->signals));
}
