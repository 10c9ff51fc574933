/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Numbers the paths that records name. Every thread of a decoder shares one table, and nothing in
 * it moves. It has a fixed size; once it is full, further paths come as their ranges.
 */
#pragma once

#include <pthread.h>

#include <cstrace/decoder.h>

/* The numbers below this are never given, so that a cache can count with them. */
enum { FIRST_PATH = 8, NO_PATH = 0 };

struct path_table {
	pthread_mutex_t lock;
	uint32_t count;
	struct path_storage *storage; /* NULL until the first path */
};

/* @table starts zeroed. */
void path_table_init(struct path_table *table);
void path_table_free(struct path_table *table);

/* Gives the number of a path with these ranges, which is added if need be, or else NO_PATH. */
uint32_t path_table_add(struct path_table *table, const struct cst_record *ranges, size_t count);
struct cst_path path_table_get(const struct path_table *table, uint32_t number);
