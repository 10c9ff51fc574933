/* SPDX-License-Identifier: Apache-2.0 */
/* Tells builds apart where they have no build ID. */
#pragma once

#include <libelf.h>
#include <stdint.h>

/*
 * The CRC-32 of an ELF file's executable segments, less the file's header, which stripping changes.
 * It is never 0, but for a file that is not ELF or cannot be read.
 */
uint32_t code_checksum(Elf *elf, int fd);
uint32_t code_checksum_of_file(const char *path);
