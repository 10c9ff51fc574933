/* SPDX-License-Identifier: Apache-2.0 */
/* cstraced.yaml: named profiles, and which of them runs. */
#pragma once

#include "common/util/yaml-reader.h"
#include "daemon/plan/request.h"
#include "daemon/service/archive.h"
#include "daemon/service/rate-limit.h"

#define CONFIG_FILE SYSCONFDIR "/cstrace/cstraced.yaml"

struct trigger_choice {
	bool crash, kernel, panic, signal, stop, request;
	uint64_t timer; /* its period, or 0 */
};

struct profile {
	struct yaml_name name;
	struct request request; /* always a ring, of a process or of all */
	struct trigger_choice triggers;
	struct rate rate;
	struct retention retention;
	bool refuses_user, refuses_all; /* said in so many words, which a request cannot show */
};

struct config {
	ARRAY(struct profile) profiles;
	struct yaml_name choice;
	const struct profile *profile; /* the one that runs */
};

/* Checks every profile, without looking at the hardware. Errors begin with FILE:LINE:COLUMN. */
struct config *config_read(const char *path, struct cst_error **error);
void config_free(struct config *config);

DEFINE_CLEANUP(struct config *, config_free)
