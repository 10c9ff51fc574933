/* SPDX-License-Identifier: Apache-2.0 */
/* Build IDs, as lower-case hexadecimal text. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cstrace/image.h>

enum { BUILD_ID_MAX_BYTES = 64 };

struct build_id {
	char text[2 * BUILD_ID_MAX_BYTES + 1]; /* empty for none */
};

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size);
/* From ELF notes in this machine's byte order, such as the contents of /sys/kernel/notes. */
struct build_id build_id_from_notes(const void *notes, size_t size);
/* Empty for anything but an ELF file that has one. */
struct build_id build_id_from_file(const char *path);
struct build_id build_id_from_elf(Elf *elf);
