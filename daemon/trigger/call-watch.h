/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps breakpoints on the functions of a request's triggers, wherever they are loaded. */
#pragma once

#include "daemon/plan/request.h"
#include "daemon/process/members.h"
#include "daemon/trigger/trigger.h"

struct call_watch;

struct call_watch_options {
	const struct request *request;
	const struct members *members;
	const char *program; /* that is going to be traced, or NULL; it is used only at the start */
	int root;
	int epoll; /* becomes readable when there is something for call_watch_read() */
	void (*on_note)(const char *text); /* may be NULL */
};

/* Fails if a function is not where its trigger says that it is. */
struct call_watch *call_watch_open(const struct call_watch_options *options,
				   struct cst_error **error);
void call_watch_free(struct call_watch *watch);

/* Tell it of each executable mapping of a traced process. */
void call_watch_note_mapping(struct call_watch *watch, const struct history_event *mapping);
/* Adds what traced threads have fired. Returns the moment by which to call it again. */
uint64_t call_watch_read(struct call_watch *watch, trigger_list *fired);
/* After a CPU has come back online. */
int call_watch_regain_cpus(struct call_watch *watch, struct cst_error **error);
/* Fails, with the reason, if some trigger has never had its breakpoints. */
int call_watch_check(const struct call_watch *watch, struct cst_error **error);
