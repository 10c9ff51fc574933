/* SPDX-License-Identifier: Apache-2.0 */
/* The flight recorder: it holds the hardware, keeps a ring running, and saves it at each trigger.
 */
#pragma once

#include "daemon/service/incident.h"
#include "daemon/service/watches.h"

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
	sd_event_source *session_events, *hotplug, *save_timer, *restart_timer;

	bool has_incident; /* the ring is frozen, and is about to be saved */
	struct incident incident;
	uint64_t resumed; /* the ring holds nothing from before this moment */
	char *previous; /* the capture that ends there, or NULL */
	struct rate_limit limits[TRIGGER_KINDS];
	uint64_t newly_suppressed;
	struct recorder_counts counts;

	/* May be NULL. Told how each incident ended: with a @path or with an @error. */
	void (*on_saved)(void *context, const char *path, const struct cst_error *error);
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

/* Stops the ring at once, and saves it from the loop. Does nothing unless it is recording. */
void recorder_fire(struct recorder *recorder, const struct trigger *trigger);
/* Saves a pending incident now, and traces on. */
void recorder_save(struct recorder *recorder);
/* For the end of the service or of the traced process. */
void recorder_fire_stop(struct recorder *recorder);
/* After a failure of the session: lets go of it, and tries to start again. */
void recorder_recover(struct recorder *recorder, const struct cst_error *cause);
void recorder_prune(const struct recorder *recorder);
/* Whether to run ahead of ordinary programs, as it must while the ring runs. */
void recorder_set_urgent(const struct recorder *recorder, bool is_urgent);

DEFINE_CLEANUP(struct recorder *, recorder_free)
