/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `cstrace doctor`. */
#pragma once

#include "daemon/hw/hardware-state.h"
#include "decoder/output/writer.h"

enum severity { FINDING_OK, FINDING_WARNING, FINDING_FAILURE };

struct doctor {
	struct hardware_state hardware;
	struct cst_error *lock_error;
	bool has_recovered; /* from a cstrace that was killed */
	char *folder; /* temporary, for the test captures; NULL if it could not be made */
	struct writer transcript; /* all that has been printed */
	const char *topic;
	enum severity worst;
	char *next_step; /* that of the first finding as bad as @worst */
};

/* Prints a line under the current topic. @next_step is NULL where there is nothing to do. */
PRINTF_LIKE(4, 5)
void doctor_report(struct doctor *doctor, enum severity finding, const char *next_step,
		   const char *format, ...);

void doctor_report_error(struct doctor *doctor, enum severity finding,
			 const struct cst_error *error);

/* The checks that only read. */
void doctor_examine(struct doctor *doctor);

/* Adds a description of the machine and the transcript to the folder, and packs it as @path. */
int doctor_save_report(const struct doctor *doctor, const char *path, struct cst_error **error);
