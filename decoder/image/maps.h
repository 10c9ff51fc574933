/* SPDX-License-Identifier: Apache-2.0 */
/* The lines of /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct maps_line {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	bool is_executable, is_writable, is_shared;
	bool is_deleted; /* " (deleted)" was cut from @path */
	const char *path; /* within the line; empty for anonymous memory */
};

/* Cuts the line end from @line. False if it is not such a line. */
bool maps_parse_line(char *line, struct maps_line *parsed);
/* Cuts " (deleted)" from @path, and says whether it was there. */
bool maps_cut_deleted(char *path);
/* That of 64-bit or of 32-bit programs. */
bool maps_names_vdso(const char *path);
/* Whether it is code that the kernel lends to a process, such as the vDSO. That has no file. */
bool maps_names_kernel_page(const char *path);
/* A JIT compiler that maps its code twice writes through the mapping that does not run. */
bool maps_has_writable_alias(const struct maps_line *line);
/* Whether no file can say what the memory holds. */
bool maps_is_generated(const struct maps_line *line);
