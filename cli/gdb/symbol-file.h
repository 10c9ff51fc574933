/* SPDX-License-Identifier: Apache-2.0 */
/* gdb reads names only from ELF files, so code that has none of its own gets one made for it. */
#pragma once

#include <cstrace/process.h>

#include "common/util/error.h"

/* Writes an ELF file without code that names the functions of @mapping, at their addresses. */
int symbol_file_write(int fd, const struct cst_mapping *mapping, bool is_64bit,
		      struct cst_error **error);
