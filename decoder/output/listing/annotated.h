/* SPDX-License-Identifier: Apache-2.0 */
/* What `cstrace annotate` prints for one function. */
#pragma once

#include <cstrace/registry.h>
#include <cstrace/source.h>

#include "decoder/output/listing/disassembler.h"
#include "decoder/output/listing/jump-arrows.h"
#include "decoder/output/listing/source-files.h"

struct annotated_page {
	struct writer *out;
	const struct count_tables *tables; /* with edges */
	const struct cst_registry *registry;
	struct cst_lines *lines; /* may be NULL */
	struct source_files *files;
	struct disassembler *disassembler;
	bool has_cycles;
};

void annotated_write(const struct annotated_page *shared, const struct annotation *annotation);
