/* SPDX-License-Identifier: Apache-2.0 */
/* What a code watch does about each of the kernel's reports. */
#include "common/format/runtime-names.h"
#include "daemon/code/code-watch-private.h"
#include "daemon/hw/clock.h"
#include "daemon/process/procfs.h"

/*
 * The session has its own reports of forks and execs, which the kernel dates a little apart from
 * ours. No code runs this close to either.
 */
#define MARGIN (2 * MICROSECOND)

static struct watched_program *running_program(const struct code_watch *watch, pid_t pid)
{
	const struct hash_entry *entry = hash_map_find(&watch->running, pid, 0);

	return entry ? entry->pointer : NULL;
}

static bool is_wanted(const struct code_watch *watch, pid_t pid)
{
	const struct code_watch_options *options = &watch->options;

	if (options->pid)
		return hash_map_find(&watch->family, pid, 0);
	return pid > 0 && pid != getpid() &&
	       (!options->wants || options->wants(options->context, pid));
}

/* The thread may have gone on before the read, and have written to the code or replaced it. */
static void check_read(struct code_watch *watch, struct watched_program *program,
		       const struct code_region *region, uint64_t time_ns)
{
	struct code_reports *reports = &watch->reports;
	uint64_t sealed_end;

	if (region->is_writable)
		return;
	sealed_end = memory_sealed_end(&program->space.memory, region->start, region->end);
	if (sealed_end < region->end)
		code_space_distrust(&program->space, sealed_end, region->end, time_ns);
	code_reports_refill(reports);
	for (size_t i = reports->next; i < reports->queue.count; i++) {
		const struct code_report *later = &reports->queue.items[i];
		uint64_t start = MAX(region->start, later->mapping.start);
		uint64_t end = MIN(region->end, later->mapping.end);

		if (later->pid != program->pid)
			continue;
		if (later->kind == REPORT_EXEC)
			code_space_distrust(&program->space, region->start, region->end, time_ns);
		else if (later->kind == REPORT_MAPPING && start < end)
			code_space_distrust(&program->space, start, end, time_ns);
	}
}

/*
 * A loader maps a file whole as code, and then turns the end of it into data with no report. So
 * this cuts @region back to what is still code.
 */
static bool is_patched(pid_t tid, struct code_region *region)
{
	struct process_memory memory;

	if (!memory_has_private_page(tid, region->start, region->end))
		return false;
	memory = memory_open(tid);
	region->end = memory_sealed_end(&memory, region->start, region->end);
	memory_close(&memory);
	return memory_has_private_page(tid, region->start, region->end);
}

static bool differs_from_file(const struct watched_program *program, pid_t tid,
			      struct code_region *region)
{
	return !region->is_file || region->is_writable ||
	       (program && code_space_overlaps(&program->space, region->start, region->end)) ||
	       is_patched(tid, region);
}

static void take_mapping(struct code_watch *watch, const struct code_report *report)
{
	struct code_region region = code_region_of(&report->mapping);
	struct watched_program *program = running_program(watch, report->pid);
	bool is_jitdump = jitdump_pid(report->mapping.path);

	region.is_writable |= program && program->is_exposed;

	if (report->mapping.start >> 63 || maps_names_kernel_page(report->mapping.path) ||
	    (!is_jitdump && !differs_from_file(program, report->tid, &region)))
		return;
	if (!program && !(program = watch_add_program(watch, report->pid, report->tid)))
		return;
	if (is_jitdump)
		return runtime_files_take_jitdump(&program->files, report->tid, &report->mapping);
	code_space_map(&program->space, region, report->time_ns);
	check_read(watch, program, &region, report->time_ns);
	watch_schedule(watch, program);
}

/* Listing the mappings and acting on them are apart, since both read the list. */
static void keep_mapping(void *context, const struct maps_line *line)
{
	struct code_reports *found = context;
	struct code_report report = { .mapping = *line };

	report.mapping.path = strdup(line->path);
	if (report.mapping.path && !array_append(&found->queue, report))
		free((char *)report.mapping.path);
}

static void note_move(struct code_watch *watch, const struct code_report *report)
{
	const struct maps_line *to = &report->mapping;
	struct watched_program *program =
		running_program(watch, report->pid)
			?: watch_add_program(watch, report->pid, report->tid);
	struct moved_code move = { report->time_ns, to->start, to->end - to->start, to->offset,
				   to->inode };

	if (program && !array_append(&program->moves, move))
		program->space.pages.has_failed = true;
}

/* Takes all mappings of the process, or after a move the one that holds its address. */
static void take_present(struct code_watch *watch, const struct code_report *cause)
{
	struct process_memory memory = memory_open(cause->tid);
	bool is_move = cause->kind == REPORT_MOVED;
	struct code_reports found = { 0 };

	memory_list_code(&memory, is_move ? cause->mapping.start + 1 : UINT64_MAX, keep_mapping,
			 &found);
	memory_close(&memory);
	array_for_each(each, &found.queue) {
		struct code_report report = *cause;

		report.mapping = each->mapping;
		if (is_move && report.mapping.end <= cause->mapping.start)
			continue;
		if (is_move && code_region_of(&report.mapping).is_file)
			note_move(watch, &report);
		take_mapping(watch, &report);
	}
	code_reports_free(&found);
}

void watch_read_process(struct code_watch *watch, pid_t pid)
{
	pid_t tid = is_wanted(watch, pid) ? watch_living_thread(pid) : 0;

	if (tid)
		take_present(watch,
			     &(struct code_report){ REPORT_LOSS, now_ns(), pid, .tid = tid });
}

/* All of its code is from now on looked at as writable code is. */
static void expose(struct code_watch *watch, pid_t pid, uint64_t time_ns)
{
	pid_t tid = is_wanted(watch, pid) ? watch_living_thread(pid) : 0;
	struct watched_program *program =
		tid ? running_program(watch, pid) ?: watch_add_program(watch, pid, tid) : NULL;

	if (!program)
		return;
	/* The next write may undo this one. */
	if (program->is_exposed)
		return code_space_look(&program->space, NEVER);
	program->is_exposed = true;
	take_present(watch, &(struct code_report){ REPORT_POKE, time_ns, pid, .tid = tid });
}

static void take_opening(struct code_watch *watch, const struct code_report *report)
{
	pid_list pids = { 0 };

	procfs_list_opened_memories(report->tid, &pids);
	array_for_each(pid, &pids)
		expose(watch, *pid, report->time_ns);
	/* The file may be closed already, or have the numbers of another PID namespace. */
	if (!pids.count || procfs_is_in_other_namespace(report->pid))
		expose(watch, report->pid, report->time_ns);
	array_free(&pids);
}

static void take_fork(struct code_watch *watch, const struct code_report *report)
{
	const struct watched_program *parent = running_program(watch, report->parent);
	struct watched_program *child = running_program(watch, report->pid);

	if (child)
		watch_end_program(watch, child, report->time_ns - MARGIN);
	if (hash_map_find(&watch->family, report->parent, 0))
		hash_map_put(&watch->family, report->pid, 0);
	else
		hash_map_remove(&watch->family, report->pid, 0);
	if (!parent || !(child = watch_add_program(watch, report->pid, report->pid)))
		return;
	code_space_inherit(&child->space, &parent->space, report->time_ns + MARGIN);
	watch_schedule(watch, child);
}

static void take_end(struct code_watch *watch, const struct code_report *report)
{
	struct watched_program *program = running_program(watch, report->pid);

	if (program && (report->kind == REPORT_EXEC || !watch_living_thread(report->pid)))
		watch_end_program(watch, program, report->time_ns - MARGIN);
}

/* Any watched code may have changed since the last report that did arrive. */
static void take_loss(struct code_watch *watch, uint64_t since)
{
	for (size_t i = 0, count = watch->programs.count; i < count; i++) {
		struct watched_program *program = watch->programs.items[i];

		array_for_each(region, &program->space.regions) {
			code_pages_drop(&program->space.pages, CODE_UNKNOWN, region->start,
					region->end, since);
			region->is_file = false;
		}
		if (!program->end)
			watch_read_process(watch, program->pid);
	}
}

static void take_report(struct code_watch *watch, const struct code_report *report)
{
	if (report->kind == REPORT_LOSS)
		take_loss(watch, watch->last_report);
	else if (report->kind == REPORT_FORK)
		take_fork(watch, report);
	else if (report->kind == REPORT_EXEC || report->kind == REPORT_EXIT)
		take_end(watch, report);
	else if (report->kind == REPORT_MEMORY_OPENED)
		take_opening(watch, report);
	else if (report->kind == REPORT_POKE)
		expose(watch, procfs_process_of(report->target, NULL), report->time_ns);
	else if (!is_wanted(watch, report->pid))
		return;
	else if (report->kind == REPORT_MAPPING)
		take_mapping(watch, report);
	else if (report->is_fixed || running_program(watch, report->pid))
		take_present(watch, report);
}

void watch_take_reports(void *context)
{
	struct code_watch *watch = context;
	struct code_report report;

	while (code_reports_next(&watch->reports, &report)) {
		take_report(watch, &report);
		watch->last_report = report.time_ns;
	}
}
