/* SPDX-License-Identifier: Apache-2.0 */
/* Exact range and branch counts of one ELF file, in the text forms that optimisers read. */
#pragma once

#include "decoder/analysis/instruction-counts.h"
#include "decoder/output/writer.h"

/* The tables must have their edges. */
typedef int counts_writer(const struct count_tables *tables, const struct target_binary *target,
			  struct writer *out, struct cst_error **error);

/* For create_gcov --profiler=text, llvm-profgen --unsymbolized-profile and perf2bolt --pa. */
counts_writer autofdo_write, llvm_profile_write, bolt_write;

/* Fails unless the target binary's offsets lead to link addresses, which all of these need. */
int compiler_profile_check(const struct target_binary *target, struct cst_error **error);
