/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/build-id.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "common/util/file.h"

enum { PERF_ID_DIGITS = 40, MAX_NOTE_BYTES = 1 << 20 };

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size)
{
	struct build_id id = { "" };

	for (size_t i = 0; i < size && i < BUILD_ID_MAX_BYTES; i++)
		snprintf(id.text + 2 * i, 3, "%02x", bytes[i]);
	return id;
}

static uint64_t padded(uint64_t size)
{
	return (size + 3) & ~3ULL;
}

struct build_id build_id_from_notes(const void *notes, size_t size)
{
	const uint8_t *bytes = notes;
	Elf32_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		uint64_t name = at + sizeof(note), value;

		memcpy(&note, bytes + at, sizeof(note));
		value = name + padded(note.n_namesz);
		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return build_id_from_bytes(bytes + value, note.n_descsz);
		at = value + padded(note.n_descsz);
	}
	return (struct build_id){ "" };
}

static struct build_id from_data(const Elf_Data *data)
{
	return data && data->d_buf ? build_id_from_notes(data->d_buf, data->d_size)
				   : (struct build_id){ "" };
}

/* libelf keeps a copy of each note, and a file can list the same bytes any number of times. */
static bool spend(uint64_t *budget, uint64_t size)
{
	if (size > *budget)
		return false;
	*budget -= size;
	return true;
}

struct build_id build_id_from_elf(Elf *elf)
{
	uint64_t budget = MAX_NOTE_BYTES;
	struct build_id id = { "" };
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	while (!id.text[0] && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    spend(&budget, header.sh_size))
			id = from_data(elf_getdata(section, NULL));
	for (int i = 0; !id.text[0] && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE && spend(&budget, segment.p_filesz))
			id = from_data(elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
							    segment.p_filesz, ELF_T_NHDR));
	return id;
}

struct build_id build_id_from_file(const char *path)
{
	cleanup_close int fd = file_open_regular(AT_FDCWD, path, NULL, NULL);
	struct build_id id = { "" };
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		id = build_id_from_elf(elf);
	elf_end(elf);
	return id;
}

bool cst_build_id_matches(const char *recorded, const char *actual)
{
	size_t length = strlen(actual);

	if (length == 0)
		return false;
	if (strlen(recorded) != PERF_ID_DIGITS)
		return strcasecmp(recorded, actual) == 0;
	length = MIN(length, PERF_ID_DIGITS);
	return strncasecmp(recorded, actual, length) == 0 &&
	       strspn(recorded + length, "0") == PERF_ID_DIGITS - length;
}
