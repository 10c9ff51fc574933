/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/etm4/fields.h"

/* Format 6: three or more executed atoms, then one of either sort. */
#define RUN(n)                                                                                     \
	[0xc0 + (n)] = { (16U << (n)) - 1, (n) + 4 }, [0xe0 + (n)] = { (8U << (n)) - 1, (n) + 4 }
#define RUNS(n) RUN(n), RUN((n) + 1), RUN((n) + 2)
/* Formats 1 to 3 hold their atoms in the header's low bits. */
#define PAIR(header, count)                                                                        \
	[header] = { (header) % (1 << (count)), count },                                           \
	[(header) + 1] = { (header) % (1 << (count)) + 1, count }

/* clang-format off */
const struct etm4_atoms etm4_atoms[] = {
	PAIR(0xf6, 1),
	PAIR(0xd8, 2), PAIR(0xda, 2),
	PAIR(0xf8, 3), PAIR(0xfa, 3), PAIR(0xfc, 3), PAIR(0xfe, 3),
	[0xdc] = { 0x0e, 4 }, [0xdd] = { 0x00, 4 }, [0xde] = { 0x0a, 4 }, [0xdf] = { 0x05, 4 },
	[0xd5] = { 0x00, 5 }, [0xd6] = { 0x0a, 5 }, [0xd7] = { 0x15, 5 }, [0xf5] = { 0x1e, 5 },
	RUNS(0), RUNS(3), RUNS(6), RUNS(9), RUNS(12), RUNS(15), RUNS(18),
};
/* clang-format on */

/* clang-format off */
#define EXACT(index) { .kept = UINT64_MAX,  .base = (index) }
#define LAYOUT(replaced, payload, t32) { \
	.kept = ~(uint64_t)(replaced), .given = (payload),  .is_t32 = (t32), \
	.added_once = (payload) & ((t32) ? 0x7f : 0xffff), .added_twice = (t32) ? 0 : 0x7f }
#define SHORT(bits, t32) \
	LAYOUT((1U << ((bits) + 2 - (t32))) - 1, (bits) == 7 ? 0x7f : 0xff7f, t32)
#define LONG(mask, t32) LAYOUT(mask, (mask) & ((t32) ? ~0x80ULL : ~0x8080ULL), t32)
/* clang-format on */

const struct etm4_address_layout etm4_address_layouts[16][2] = {
	[ETM4_EXACT] = { EXACT(0), EXACT(0) },
	[ETM4_EXACT + 1] = { EXACT(1), EXACT(1) },
	[ETM4_EXACT + 2] = { EXACT(2), EXACT(2) },
	[ETM4_SHORT] = { SHORT(7, 0), SHORT(15, 0) },
	[ETM4_SHORT + 1] = { SHORT(7, 1), SHORT(15, 1) },
	[ETM4_LONG_32] = { LONG(UINT32_MAX, 0), LONG(UINT32_MAX, 0) },
	[ETM4_LONG_32 + 1] = { LONG(UINT32_MAX, 1), LONG(UINT32_MAX, 1) },
	[ETM4_LONG_64] = { LONG(UINT64_MAX, 0), LONG(UINT64_MAX, 0) },
	[ETM4_LONG_64 + 1] = { LONG(UINT64_MAX, 1), LONG(UINT64_MAX, 1) },
};

enum { A_PROFILE_CALL = 2, M_PROFILE_SVC = 11, M_PROFILE_FIRST_IRQ = 0x200 };

static const char *const a_profile_names[32] = {
	"reset",      "debug-halt",	  "call",
	"trap",	      "system-error",	  [6] = "instruction-debug",
	"data-debug", [10] = "alignment", "instruction-fault",
	"data-fault", [14] = "irq",	  "fiq",
};

static const char *const m_profile_names[32] = {
	[1] = "reset",	     "nmi",	      "hard-fault",   "memory-fault",
	"bus-fault",	     "usage-fault",   "secure-fault", [11] = "call",
	"debug-monitor",     [14] = "pendsv", "systick",      [16 ... 23] = "irq",
	[24] = "debug-halt", "lazy-fp-push",  "lockup",
};

void etm4_describe_exception(const struct etm4 *etm, struct element *exception)
{
	bool is_m_profile = etm->features & ETM4_M_PROFILE;
	const char *const *names = is_m_profile ? m_profile_names : a_profile_names;
	uint32_t number = exception->number;

	if (number < COUNT_OF(a_profile_names) && names[number])
		exception->text = names[number];
	else
		exception->text =
			is_m_profile && number >= M_PROFILE_FIRST_IRQ ? "irq" : "reserved";
	if (number == (is_m_profile ? M_PROFILE_SVC : A_PROFILE_CALL))
		exception->flags |= ELEMENT_IS_CALL;
}
