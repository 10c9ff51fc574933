/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Writes batches and copies of code into a store, on a thread of its own, so that a slow disk never
 * keeps the recorder from watching the sinks. The store is that thread's until backlog_finish().
 */
#pragma once

#include <pthread.h>

#include "daemon/session/store.h"
#include "daemon/session/trace-batch.h"

struct backlog;

enum backlog_lag { BACKLOG_ON_TIME, BACKLOG_BEHIND, BACKLOG_FAR_BEHIND, BACKLOG_FULL };

struct backlog *backlog_start(struct store *store, struct cst_error **error);
/* Waits until everything is written, and frees @backlog. Accepts NULL. */
int backlog_finish(struct backlog *backlog, struct cst_error **error);

/* An empty batch, with the memory of an earlier one where there is one to spare. */
struct trace_batch *backlog_new_batch(struct backlog *backlog, struct cst_error **error);
/* Takes a batch that has served its purpose. */
void backlog_recycle(struct backlog *backlog, struct trace_batch *batch);
/* Takes @batch. If the backlog is full, its trace is dropped and noted as lost: then false. */
bool backlog_add_batch(struct backlog *backlog, struct trace_batch *batch);
/* @file must outlive the backlog. False when memory runs out. */
bool backlog_add_file(struct backlog *backlog, const struct code_file *file);

/* Becomes readable when the two below may have changed. Watch it edge-triggered. */
int backlog_fd(const struct backlog *backlog);
/* SPOOL_DISK_FULL also stands for a failure, which backlog_finish() then gives. */
enum spool_state backlog_room(const struct backlog *backlog);
/* Once it is behind, the program must be held back, or the backlog will be full. */
enum backlog_lag backlog_lag(const struct backlog *backlog);

bool backlog_is_busy(const struct backlog *backlog);

/* Waits while it is behind, but not past @deadline. */
void backlog_await(struct backlog *backlog, uint64_t deadline);
/*
 * Keeps the thread and the caller off @cpus, until backlog_finish(). If that leaves none they run
 * anywhere; the thread, with @may_starve, only when a CPU is idle or it is given a priority. The
 * result is then false.
 */
bool backlog_keep_off(struct backlog *backlog, const cpu_set_t *cpus, bool may_starve);
const pthread_t *backlog_thread(const struct backlog *backlog);

/* Takes away any priority that the thread has been given. */
void backlog_demote(struct backlog *backlog);
