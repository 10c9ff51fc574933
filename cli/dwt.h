/* SPDX-License-Identifier: Apache-2.0 */
/* What `report` and `export` make of a DWT's messages. */
#pragma once

#include "cli/export.h"
#include "cli/report.h"

/* Reads the capture again from its start. Takes a struct report_arguments. */
reading_job report_dwt;

/* For a job that has read no instruction, and so writes what job->dwt holds. */
int export_dwt_flames(struct export_job *job, const char *title, struct cst_error **error);
int export_dwt_timeline(struct export_job *job, struct cst_error **error);
