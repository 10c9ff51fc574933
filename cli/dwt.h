/* SPDX-License-Identifier: Apache-2.0 */
/* What `report` and `export` make of a DWT's messages. */
#pragma once

#include "cli/export.h"
#include "cli/report.h"

/* Whoever says --protocol=itm means the ITM's profile, even where an ETM shares its pin. */
static inline bool dwt_is_asked_for(const struct reading_options *options)
{
	return options->unit.protocol == CST_PROTOCOL_ITM;
}

/* Reads the capture again from its start. Takes a struct report_arguments. */
reading_job report_dwt;

/* These write what job->dwt holds. */
int export_dwt_flames(struct export_job *job, const char *title, struct cst_error **error);
int export_dwt_timeline(struct export_job *job, struct cst_error **error);
