/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of the service need of sd-event. */
#pragma once

#include <systemd/sd-event.h>

#include "common/util/error.h"
#include "daemon/hw/clock.h"

/* Turns a result of libsystemd into 0, or -1 with an error. */
static inline int loop_check(int result, struct cst_error **error)
{
	return result < 0 ? error_from_errno(error, -result, "cannot set up the event loop") : 0;
}

/* A timer that is off until loop_set_timer(). */
static inline int loop_add_timer(sd_event *loop, sd_event_source **timer,
				 sd_event_time_handler_t handler, void *context,
				 struct cst_error **error)
{
	return loop_check(sd_event_add_time(loop, timer, CLOCK_MONOTONIC, NEVER,
					    MILLISECOND / MICROSECOND, handler, context),
			  error);
}

/* Has it fire once, @delay from now. The loop's own idea of now is stale after a long save. */
static inline void loop_set_timer(sd_event_source *timer, uint64_t delay)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	sd_event_source_set_time(timer, (now.tv_sec * SECOND + now.tv_nsec) / MICROSECOND +
						delay / MICROSECOND);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

static inline void loop_remove(sd_event_source **source)
{
	*source = sd_event_source_disable_unref(*source);
}
