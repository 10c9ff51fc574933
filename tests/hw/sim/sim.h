/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A machine with the CoreSight drivers of a chosen kernel. Its files are a real folder; the
 * attributes that have state are answered from memory, by wrapping sysfs_read() and sysfs_write().
 * The memory is shared with forked children, so a test can kill one in mid-recording.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "daemon/hw/topology.h"

#define SIM_DEVICE_LIMIT 320
#define SIM_COMPARATORS 8
#define SIM_KERNEL_FUNCTION 0xffff800080010000 /* do_work in its kallsyms, 0x100 bytes long */
#define SIM_ETF_SIZE 0x10000

struct sim_part {
	const char *node; /* such as "etf@20010000" */
	enum device_kind kind;
	const char *outputs[2];
};

struct sim_board {
	const char *name;
	const struct sim_part *parts; /* the units come first, by CPU; ends with a NULL node */
};

extern const struct sim_board sim_juno, sim_hikey, sim_dragonboard;

struct sim_kernel {
	int version; /* 409 for 4.9 */
	bool has_trbe; /* each unit is an ETE with a TRBE, and the kernel runs at EL2 */
};

enum sim_type { SIM_NONE, SIM_SINGLE, SIM_RANGE, SIM_START, SIM_STOP };

/* What the driver keeps for a unit, and copies to the hardware when it enables it. */
struct sim_config {
	uint64_t mode, features, is_started;
	uint64_t event_vinst, ns_exlevel_vinst, s_exlevel_vinst, syncfreq, cyc_threshold, bb_ctrl;
	uint64_t event_ts, addr_idx, ctxid_idx, ctxid_pid, cntr_idx, cntrldvr[2];
	uint64_t address[SIM_COMPARATORS], ignored_levels[SIM_COMPARATORS];
	uint64_t type[SIM_COMPARATORS], needs_context[SIM_COMPARATORS];
	uint64_t includes, excludes; /* a bit for each pair */
};

struct sim_device {
	const struct sim_part *part;
	char name[32];
	enum device_kind kind;
	int cpu;
	/* A unit. */
	struct sim_config config, hardware;
	int trace_id, hardware_trace_id;
	struct sim_device *sink; /* while it is enabled */
	/* A sink. */
	bool is_selected, is_held_by_perf, is_stuck;
	uint64_t buffer_size;
};

struct sim {
	char root[PATH_MAX];
	struct sim_kernel kernel;
	struct sim_device devices[SIM_DEVICE_LIMIT];
	int device_count, cpu_count;
	uint64_t largest_buffer;
	bool lacks_thread_ids, has_frozen_clock;
	char refused_attribute[32]; /* writes to it fail with EIO */
	char ignored_attribute[32]; /* writes to it succeed and do nothing */
};

/* @count units that feed one ETR. It is valid until the next call. */
const struct sim_board *sim_server(int count);

/* One at a time. */
struct sim *sim_new(const struct sim_board *board, struct sim_kernel kernel);
void sim_free(struct sim *sim);
void sim_reboot(struct sim *sim);

/* Replaces a plain file under the root. */
PRINTF_LIKE(3, 4) void sim_put(const struct sim *sim, const char *text, const char *format, ...);
/* The same for each NAME or NAME=CONTENT in @list, which blanks separate. */
void sim_put_list(const struct sim *sim, const char *folder, const char *list);
/* The first of a kind. */
struct sim_device *sim_find(struct sim *sim, enum device_kind kind);
/* As a shell would; it must succeed. */
void sim_echo(struct sim *sim, struct sim_device *device, const char *name, const char *value);
/* Leaves what a user-only perf run leaves, with a SIM_RANGE, a SIM_START pair or no filter. */
void sim_run_perf(struct sim *sim, enum sim_type filter);
/* Whether a unit that runs with @config traces an instruction. It moves the start/stop state. */
bool sim_execute(struct sim_config *config, uint64_t address, int level, int tid);

/* Between the files of the simulation. These give 0 or an errno, and ENOENT for a plain file. */
void sim_make_tree(struct sim *sim);
struct sim_device *sim_output(struct sim *sim, const struct sim_device *device, size_t index);
void sim_unit_boot(const struct sim *sim, struct sim_device *unit);
int sim_unit_read(struct sim *sim, struct sim_device *unit, const char *name, char *value);
int sim_unit_write(struct sim *sim, struct sim_device *unit, const char *name, const char *value);
