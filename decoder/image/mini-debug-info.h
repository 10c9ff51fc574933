/* SPDX-License-Identifier: Apache-2.0 */
/* MiniDebugInfo: Fedora and Android leave a compressed symbol table in each stripped file. */
#pragma once

#include "decoder/image/elf-file.h"

/* The ELF file within .gnu_debugdata, or NULL. */
struct elf_file *mini_debug_info_open(const struct elf_file *file);
