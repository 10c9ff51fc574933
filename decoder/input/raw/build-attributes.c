/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/build-attributes.h"

#include "common/util/span.h"
#include "decoder/image/elf-file.h"

enum {
	TAG_FILE = 1,
	TAG_CPU_RAW_NAME = 4,
	TAG_CPU_NAME = 5,
	TAG_PROFILE = 7,
	TAG_COMPATIBILITY = 32,
	HEADER_SIZE = 1 + 4 + sizeof("aeabi") + 1 + 4,
};

static size_t skip_number(struct span bytes, size_t at)
{
	while (at < bytes.size && bytes.bytes[at++] & 0x80)
		;
	return at;
}

static size_t skip_text(struct span bytes, size_t at)
{
	return at + strnlen((const char *)bytes.bytes + at, bytes.size - at) + 1;
}

/* Each attribute is a tag and a value, which is text for the names and for odd tags above 32. */
static uint8_t find_profile(struct span attributes)
{
	for (size_t at = 0; at + 1 < attributes.size;) {
		uint8_t tag = attributes.bytes[at];

		if (tag == TAG_PROFILE)
			return attributes.bytes[at + 1];
		at = skip_number(attributes, at);
		if (tag == TAG_COMPATIBILITY)
			at = skip_number(attributes, at);
		if (tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME || tag == TAG_COMPATIBILITY ||
		    (tag > TAG_COMPATIBILITY && tag % 2))
			at = skip_text(attributes, at);
		else
			at = skip_number(attributes, at);
	}
	return 0;
}

enum cst_profile build_attributes_profile(const char *path)
{
	CLEANUP(elf_file_free) struct elf_file *file = elf_file_open(path, NULL);
	struct span section;
	GElf_Shdr header;

	if (!file || !file->elf)
		return CST_PROFILE_AUTO;
	if (file->header.e_machine == EM_AARCH64)
		return CST_PROFILE_A;
	if (!elf_file_section_of_type(file, SHT_ARM_ATTRIBUTES, &header) ||
	    header.sh_offset > file->size)
		return CST_PROFILE_AUTO;
	section = (struct span){ file->bytes + header.sh_offset,
				 MIN(header.sh_size, file->size - header.sh_offset) };
	if (section.size < HEADER_SIZE ||
	    memcmp(section.bytes + 5, "aeabi", sizeof("aeabi")) != 0 ||
	    section.bytes[HEADER_SIZE - 5] != TAG_FILE)
		return CST_PROFILE_AUTO;
	switch (find_profile(span_from(section, HEADER_SIZE))) {
	case 'A':
		return CST_PROFILE_A;
	case 'R':
		return CST_PROFILE_R;
	case 'M':
		return CST_PROFILE_M;
	default:
		return CST_PROFILE_AUTO;
	}
}
