/* SPDX-License-Identifier: Apache-2.0 */
/* Answers which code a thread saw at a moment, by replaying a capture's history. Thread-safe. */
#pragma once

#include "decoder/image/image.h"

struct process_table;

/* One generation of a process's mappings, with the kernel's. It never changes. */
struct address_space;

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of @start, within the image */
	const struct cst_image *image; /* NULL where the window cannot tell which of several ran */
	/* The bytes that were at @start, or NULL. They may end before the mapping does. */
	const uint8_t *code;
	uint64_t code_size;
};

/* No user address is this high. Whether one is in doubt, whatever it holds, is noted that far up.
 */
#define DOUBT_PLANE (1ULL << 62)

/* What was in memory where that was not the mapped file. */
struct code_overlay {
	/* Its mappings have an enum code_kind for an image, and an offset within @bytes. */
	struct process_table *table;
	const uint8_t *bytes;
	const struct cst_image *generated, *unknown; /* stand in where no mapped image will do */
};

struct thread_view {
	/* Never NULL. The same mappings give the same pointer, which lives as long as the table. */
	const struct address_space *space;
	const char *name; /* or NULL; the same thread and name give the same pointer */
	int32_t pid; /* -1 if unknown */
	uint32_t execs;
	bool is_known; /* the history mentions this thread */
	bool is_alive; /* at some point of the window */
	uint64_t valid_until; /* for a window of one moment: ask again from this moment on */
};

/* @history and @images must outlive the table. */
struct process_table *process_table_new(const history_log *history, const struct image_set *images,
					struct cst_error **error);
void process_table_free(struct process_table *table);
/* Holds for the views that are made afterwards. @overlay must outlive the table. */
void process_table_set_overlay(struct process_table *table, const struct code_overlay *overlay);

/*
 * What @tid saw during @window. An address that held different code within the window has a
 * mapping with no image. One that was unmapped throughout takes the next mapping made there
 * before an exec, since another thread can reach new code before its own next timestamp.
 * TID_UNKNOWN stands for the capture's only process, where it has just one.
 */
int process_table_view(struct process_table *table, int32_t tid, struct window window,
		       struct thread_view *view, struct cst_error **error);

/* The thread that @source traced at @time_ns, or TID_UNKNOWN, and when another took its place. */
int32_t process_table_running(const struct process_table *table, uint16_t source, uint64_t time_ns,
			      uint64_t *until);
/* The first moment after @time_ns at which any view may change, or UINT64_MAX. */
uint64_t process_table_next_change(const struct process_table *table, uint64_t time_ns);
/* Whether there is code that every process sees. A thread runs kernel code after its exit. */
bool process_table_has_kernel(const struct process_table *table);

/*
 * Finds the mapping of @address that any of @spaces sees (enum memory_space; 0 is every one).
 * Nothing between the mapping's start and end belongs to another mapping. If there is none, they
 * bound a stretch with nothing mapped.
 */
bool address_space_find(const struct address_space *space, uint64_t address, uint8_t spaces,
			struct mapping *mapping);
/* Whether the process itself had different code at @address. It looks for no file. */
bool address_space_is_ambiguous(const struct address_space *space, uint64_t address);
/* Whether its kernel is a copy of the memory of the one that ran. @space may be NULL. */
bool address_space_has_live_kernel(const struct address_space *space);
