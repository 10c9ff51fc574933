/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/memory-space.h"

#include "common/format/history.h"
#include "common/util/macros.h"

static const struct {
	const char *name;
	uint8_t spaces;
} names[] = {
	{ "N", SPACE_EL1_NON_SECURE | SPACE_EL2_NON_SECURE },
	{ "S", SPACE_EL1_SECURE | SPACE_EL2_SECURE | SPACE_EL3 },
	{ "R", SPACE_EL1_REALM | SPACE_EL2_REALM },
	{ "EL1N", SPACE_EL1_NON_SECURE },
	{ "EL1S", SPACE_EL1_SECURE },
	{ "EL1R", SPACE_EL1_REALM },
	{ "EL2", SPACE_EL2_NON_SECURE },
	{ "EL2N", SPACE_EL2_NON_SECURE },
	{ "EL2S", SPACE_EL2_SECURE },
	{ "EL2R", SPACE_EL2_REALM },
	{ "EL3", SPACE_EL3 },
	{ "ROOT", SPACE_ROOT },
	/* AArch32: Hyp mode, and privileged modes of either, normal and secure state. */
	{ "H", SPACE_EL2_NON_SECURE },
	{ "P", SPACE_EL1_NON_SECURE | SPACE_EL1_SECURE | SPACE_EL3 },
	{ "NP", SPACE_EL1_NON_SECURE },
	{ "SP", SPACE_EL1_SECURE | SPACE_EL3 },
};

uint8_t memory_space_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcasecmp(names[i].name, name) == 0)
			return names[i].spaces;
	return 0;
}

const char *memory_space_name(uint8_t spaces)
{
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].spaces == spaces)
			return names[i].name;
	return NULL;
}
