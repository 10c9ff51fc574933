/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Says which thread IDs belong to the traced program, and when. The kernel gives a dead thread's ID
 * to the next thread that comes along, which may be anybody's.
 */
#pragma once

#include <sys/types.h>

#include "common/format/history.h"
#include "common/util/hash-map.h"

enum owner {
	OWNER_STRANGER,
	OWNER_TRACED,
	OWNER_EITHER, /* the ID changed hands within the time that was asked about */
};

/* A zeroed one is empty. */
struct roster {
	struct hash_map tenures; /* by ID */
	uint8_t *departed; /* a bit for each ID that a stranger has given up; or NULL */
	bool is_blind; /* strangers come and go unreported, so any ID may have been theirs */
	bool has_handover; /* some ID has been both a stranger's and the program's */
};

/* These return false when memory runs out. Give them events in order of time. */

/* A thread of the program was born, or with a time of 0 was there all along. */
bool roster_add(struct roster *roster, pid_t tid, uint64_t time_ns);
/* A stranger has become part of the program. */
bool roster_adopt(struct roster *roster, pid_t tid, uint64_t time_ns);
/* Anybody's thread has ended. */
bool roster_note_exit(struct roster *roster, pid_t tid, uint64_t time_ns);
/* From now on the ID is a stranger's. */
void roster_remove(struct roster *roster, pid_t tid, uint64_t time_ns);

/* Whether the last thread known to have this ID was the program's. It may have ended. */
bool roster_has(const struct roster *roster, pid_t tid);
bool roster_has_exited(const struct roster *roster, pid_t tid);
/* Many threads may ask at once. */
enum owner roster_owner(const struct roster *roster, pid_t tid, struct window window);

/* The sinks are empty, so the strangers that have ended can appear in no later trace. */
void roster_forget_strangers(struct roster *roster);
/* Forgets threads that ended before @time_ns. Their trace then counts as a stranger's. */
void roster_forget_dead(struct roster *roster, uint64_t time_ns);
/* Fills the empty @to with all that roster_owner() needs. */
bool roster_copy(struct roster *to, const struct roster *from);
void roster_free(struct roster *roster);
