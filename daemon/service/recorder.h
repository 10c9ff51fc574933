/* SPDX-License-Identifier: Apache-2.0 */
/* The flight recorder: it holds the hardware, keeps a ring running, and saves it at each trigger.
 */
#pragma once

#include "daemon/service/watches.h"
#include "daemon/session/save-queue.h"

enum recorder_state {
	RECORDER_STOPPED,
	RECORDER_WAITING, /* it could not start, and will try again */
	RECORDER_RECORDING,
};

struct recorder_counts {
	uint64_t saved, failed;
	uint64_t coalesced; /* triggers that came while a capture was under way */
	uint64_t suppressed; /* by the rate limit */
};

struct recorder {
	sd_event *loop;
	const char *config_path;
	struct config *config;
	struct archive archive;

	enum recorder_state state;
	char *status; /* one line, for people */
	struct session *session; /* NULL unless it is recording */
	struct watches watches;
	struct hotplug *news;
	sd_event_source *session_events, *hotplug, *save_timer, *restart_timer, *written;
	sd_event_source *baseline_timer;
	size_t kernel_changes; /* how many of them the baseline holds */

	bool may_choose_policy; /* the unit has set no scheduling policy */
	_Atomic bool needs_urgency; /* the profile that runs does */

	bool has_incident; /* the ring is about to be copied; if not @stopped, it is tracing on */
	struct incident incident;
	uint64_t incidents, answered; /* how many have begun, and the number of the last to end */
	uint64_t captures_left; /* before it stops, or 0 for no end */
	struct save_queue saves;
	uint64_t resumed; /* the ring holds nothing from before this moment */
	char *previous; /* the capture that was written last, or NULL */
	uint64_t previous_end; /* when tracing went on after it */
	struct rate_limit limits[TRIGGER_KINDS];
	uint64_t newly_suppressed;
	struct recorder_counts counts;

	/* May be NULL. Told how each incident ended, in order: with a @path or with an @error. */
	void (*on_saved)(void *context, uint64_t number, const char *path,
			 const struct cst_error *error);
	void *context;
};

/* Takes @config, borrows both paths, and does not start. */
struct recorder *recorder_new(sd_event *loop, struct config *config, const char *config_path,
			      const char *archive_path, struct cst_error **error);
/* Gives the hardware back. */
void recorder_free(struct recorder *recorder);

/* Does nothing if it is recording, and stays as it was on failure. */
int recorder_start(struct recorder *recorder, struct cst_error **error);
/* Has it try to start every few seconds. */
void recorder_wait(struct recorder *recorder, const struct cst_error *cause);
/* Saves a pending incident, and gives the hardware back. */
int recorder_stop(struct recorder *recorder, const char *reason, struct cst_error **error);
/* Keeps the running configuration if the file is bad, or the hardware refuses it. */
int recorder_reload(struct recorder *recorder, struct cst_error **error);
const char *recorder_state_name(const struct recorder *recorder);

/*
 * Stops the ring, at once or when the profile says, and copies it from the loop. Does nothing
 * unless it is recording.
 */
void recorder_fire(struct recorder *recorder, const struct trigger *trigger);
/* Copies the ring of a pending incident now, to be written later, and traces on. */
void recorder_copy(struct recorder *recorder);
/* The same, and then waits until every copy has been written. */
void recorder_save(struct recorder *recorder);
/* Fires for all that has been reported and not yet read. */
void recorder_poll(struct recorder *recorder);
/* For the end of the service or of the traced process. */
void recorder_fire_stop(struct recorder *recorder);
/* After a failure of the session: lets go of it, and tries to start again. */
void recorder_recover(struct recorder *recorder, const struct cst_error *cause);
void recorder_prune(const struct recorder *recorder);
/* Whether the calling thread runs ahead of ordinary programs, as the loop must for a ring. */
void recorder_set_urgent(const struct recorder *recorder, bool is_urgent);

/* Saves what an earlier boot's panic left. Call it before a session starts. */
int recorder_rescue_panic(struct recorder *recorder, struct cst_error **error);

/* Leaves the session frozen. A failure is only logged. */
void recorder_save_baseline(struct recorder *recorder);

/* For the baseline's timer: writes it anew if the kernel's code has changed. */
int recorder_check_baseline(sd_event_source *timer, uint64_t time, void *context);

/* Sets the queue of copies up. */
int recorder_prepare_writing(struct recorder *recorder, struct cst_error **error);
/* Counts and announces how an incident ended. */
void recorder_conclude(struct recorder *recorder, const struct save_job *job);
/* Waits until every copy has been written. */
void recorder_flush(struct recorder *recorder);
/* Runs the loop until it exits, and writes the copies meanwhile. Call it from the main thread. */
int recorder_run(struct recorder *recorder, struct cst_error **error);

DEFINE_CLEANUP(struct recorder *, recorder_free)
