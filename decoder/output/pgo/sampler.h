/* SPDX-License-Identifier: Apache-2.0 */
/* Takes a sample every SAMPLE_PERIOD instructions of each source, with its latest taken branches.
 */
#pragma once

#include <cstrace/decoder.h>

#include "decoder/analysis/target-binary.h"
#include "decoder/output/pgo/perf-writer.h"

struct sampler;

/*
 * Nothing else may add to @registry. If @target names a file, only samples whose branches pass
 * through it are kept.
 */
struct sampler *sampler_new(struct perf_writer *writer, struct cst_registry *registry,
			    const struct target_binary *target, struct cst_error **error);
void sampler_free(struct sampler *sampler);
DEFINE_CLEANUP(struct sampler *, sampler_free)

int sampler_start_capture(struct sampler *sampler, const struct cst_capture *capture,
			  const struct cst_decoder *decoder, struct cst_error **error);
int sampler_feed(void *state, const struct cst_record *records, size_t count,
		 struct cst_error **error);
