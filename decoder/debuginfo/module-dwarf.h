/* SPDX-License-Identifier: Apache-2.0 */
/* The DWARF of a kernel module, which means nothing until it is relocated. */
#pragma once

#include <libelf.h>
#include <stdbool.h>

#include <cstrace/image.h>

/*
 * Relocates the debug sections of @elf, which must be a private copy, to the link addresses of
 * @image. Each section of code is placed by a function that both name.
 */
bool module_dwarf_relocate(Elf *elf, const struct cst_image *image);
