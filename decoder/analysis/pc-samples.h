/* SPDX-License-Identifier: Apache-2.0 */
/* The profile that a DWT's samples of the program counter give. */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/message.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "common/util/hash-map.h"

enum sample_grouping { SAMPLES_BY_FUNCTION, SAMPLES_BY_IMAGE, SAMPLES_BY_LINE };

/* The texts are untrusted, and outlive the capture. */
struct sample_row {
	char *name;
	char *image; /* its path, or NULL */
	uint64_t samples;
};

/* Set @by, and zero the rest. It adds up over any number of captures. */
struct pc_samples {
	enum sample_grouping by;
	uint64_t total;
	uint64_t unplaced; /* at addresses that no image holds */
	ARRAY(struct sample_row) rows;
	struct hash_map rows_by_name;
	struct hash_map counts; /* by address, in the present capture */
};

/* False when memory runs out. */
bool pc_samples_take(struct pc_samples *samples, const struct cst_software *message);
/* Names the addresses so far, and adds them to the rows. */
int pc_samples_end_capture(struct pc_samples *samples, const struct cst_capture *capture,
			   struct cst_error **error);
/* After the last capture: puts the busiest row first, or with @by_name the first in the alphabet.
 */
void pc_samples_sort(struct pc_samples *samples, bool by_name);
void pc_samples_release(struct pc_samples *samples);
