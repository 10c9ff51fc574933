/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's loader, and not the file, gives a module's .plt its size. */
#pragma once

#include "decoder/image/elf-file.h"

enum { PLT_ENTRY_SIZE = 12, PLT_ALIGNMENT = 64 };

/* A core with erratum 843419 needs more, for some ADRP instructions. That is not counted. */
uint64_t module_plt_size(const struct elf_file *module);
