/* SPDX-License-Identifier: Apache-2.0 */
/* A DWT's profile as tables, as a flame graph and as a timeline. */
#pragma once

#include "decoder/analysis/dwt-profile.h"
#include "decoder/output/profile/flames.h"

#define SAMPLED_NOTE                                                                               \
	"sampled: these are estimates from samples of the program counter, which name no callers"

struct dwt_report {
	const struct dwt_profile *profile; /* its samples are sorted */
	bool has_samples, has_interrupts; /* which tables to write */
	uint64_t top; /* rows of each; 0 for all */
};

void dwt_report_write(const struct dwt_report *report, struct writer *out);
void dwt_report_write_json(const struct dwt_report *report, struct writer *out);

/* @flames is zeroed, and @samples are sorted by name. False when memory runs out. */
bool dwt_flames_build(struct flames *flames, const struct pc_samples *samples);
void dwt_timeline_write(const struct interrupts *interrupts, struct writer *out);

/* Such as "systick" or "irq 5". @name has room for 16 bytes. */
const char *interrupt_name(unsigned int number, char *name);
/* "cycles", "ticks", or NULL if the trace has no time. */
const char *interrupts_time_unit(const struct interrupts *interrupts);
