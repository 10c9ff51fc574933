/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/etm-state.h"

#include <stdarg.h>

#include "common/util/text.h"
#include "daemon/hw/etm-comparators.h"

#define MODE_NO_LEVELS 0xc0000000 /* both "exclude kernel" and "exclude user" */

static const char *const plain_attributes[] = {
	"event_vinst",
	"ns_exlevel_vinst",
	"s_exlevel_vinst",
	"syncfreq",
	"cyc_threshold",
	"bb_ctrl",
	"event",
	"event_instren",
	"event_ts",
	"vinst_pe_cmp_start_stop",
	"seq_state",
	"seq_reset_event",
	"pe",
	"addr_idx",
};

/* Attributes that show the entry which an index attribute selects. */
static const struct bank {
	const char *index, *count;
	int first, scale, spare; /* the entries run from @first to @count * @scale - @spare */
	const char *attributes[3];
} banks[] = {
	{ "ctxid_idx", "numcidc", 0, 1, 0, { "ctxid_masks", "ctxid_pid" } },
	{ "vmid_idx", "numvmidc", 0, 1, 0, { "vmid_masks", "vmid_val" } },
	{ "cntr_idx", "nr_cntr", 0, 1, 0, { "cntrldvr", "cntr_val", "cntr_ctrl" } },
	{ "seq_idx", "nrseqstate", 0, 1, 1, { "seq_event" } },
	{ "sshot_idx", "nr_ss_cmp", 0, 1, 0, { "sshot_ctrl", "sshot_pe_ctrl" } },
	{ "res_idx", "nr_resource", 2, 2, 0, { "res_ctrl" } },
};

void etm_state_set(struct etm_state *state, const char *name, const char *format, ...)
{
	struct setting *setting = &state->settings[state->setting_count];
	va_list arguments;

	/* The architecture bounds every bank, and the limit is above their sum. */
	if (state->setting_count == SETTING_LIMIT)
		return;
	state->setting_count++;
	snprintf(setting->name, sizeof(setting->name), "%s", name);
	va_start(arguments, format);
	vsnprintf(setting->value, sizeof(setting->value), format, arguments);
	va_end(arguments);
}

uint64_t etm_state_get(const struct etm_state *state, const char *name, uint64_t fallback)
{
	for (size_t i = 0; i < state->setting_count; i++)
		if (strcmp(state->settings[i].name, name) == 0)
			text_to_number(state->settings[i].value, &fallback);
	return fallback;
}

bool etm_state_has(const struct etm_state *state, enum comparator_kind kind)
{
	for (size_t i = 0; i < ETM_COMPARATOR_LIMIT; i++)
		if (state->comparators[i].kind == kind)
			return true;
	return false;
}

/* An attribute that this kernel or unit lacks is left out. */
static void save(struct etm_state *state, const struct sysfs_dir *dir, const char *name)
{
	char value[SYSFS_VALUE_SIZE];

	if (sysfs_read(dir, name, value, NULL) == 0)
		etm_state_set(state, name, "%s", value);
}

static bool is_all_zero(const struct etm_state *state, size_t first)
{
	for (size_t i = first; i < state->setting_count; i++)
		if (strpbrk(state->settings[i].value, "123456789abcdef"))
			return false;
	return true;
}

static void save_bank(struct etm_state *state, const struct sysfs_dir *dir, const struct bank *bank,
		      bool will_reset)
{
	int end = (int)sysfs_number_or(dir, bank->count, 0) * bank->scale - bank->spare;
	char selected[SYSFS_VALUE_SIZE];

	if (sysfs_read(dir, bank->index, selected, NULL) < 0)
		return;
	for (int i = bank->first; i < end && sysfs_set_number(dir, bank->index, i, NULL) == 0;
	     i++) {
		size_t start = state->setting_count;

		etm_state_set(state, bank->index, "0x%x", i);
		for (size_t j = 0; j < COUNT_OF(bank->attributes) && bank->attributes[j]; j++)
			save(state, dir, bank->attributes[j]);
		if (will_reset && is_all_zero(state, start + 1))
			state->setting_count = start;
	}
	etm_state_set(state, bank->index, "%s", selected);
}

int etm_state_read(struct etm_state *state, const struct etm *etm, bool will_reset,
		   struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;
	uint64_t mode;

	memset(state, 0, sizeof(*state));
	if (sysfs_read_number(dir, "mode", &mode, error) < 0)
		return -1;
	state->mode = mode;
	for (size_t i = 0; i < COUNT_OF(plain_attributes); i++)
		save(state, dir, plain_attributes[i]);
	/* Without a reset, a recording changes only the first bank. */
	for (size_t i = 0; i < (will_reset ? COUNT_OF(banks) : 1); i++)
		save_bank(state, dir, &banks[i], will_reset);
	if (comparators_read(state, etm, error) < 0)
		return -1;
	/* Before 5.5 a unit boots started though `mode` reads 0, and writing 0 would stop it. */
	if (!sysfs_has(dir, "addr_cmp_view") && !etm_state_has(state, COMPARATOR_START))
		state->mode |= MODE_STARTED;
	return 0;
}

/* Many attributes refuse every write on a unit that lacks their feature, so right ones are left. */
static int write_setting(const struct sysfs_dir *dir, const struct setting *setting,
			 struct cst_error **error)
{
	if (sysfs_expect(dir, setting->name, setting->value, NULL) == 0)
		return 0;
	return sysfs_set(dir, setting->name, setting->value, error);
}

int etm_state_write(const struct etm_state *state, const struct etm *etm, struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;

	/* `mode` is always written: it can read clean while features are still on. */
	if (comparators_write(state, etm, false, error) < 0 ||
	    sysfs_set_number(dir, "mode", state->mode, error) < 0)
		return -1;
	for (size_t i = 0; i < state->setting_count; i++)
		if (write_setting(dir, &state->settings[i], error) < 0)
			return -1;
	return 0;
}

int etm_state_restore(const struct etm_state *state, const struct etm *etm,
		      struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;
	uint32_t mode = state->mode;
	int status = comparators_write(state, etm, true, error);

	/* The pair makes the kernel print a warning. The level attributes hold their effect. */
	if ((mode & MODE_NO_LEVELS) == MODE_NO_LEVELS)
		mode &= ~MODE_NO_LEVELS;
	status |= sysfs_set_number(dir, "mode", mode, error);
	for (size_t i = 0; i < state->setting_count; i++) {
		cleanup_error struct cst_error *cause = NULL;

		/* The driver refuses some of its own boot values, such as a cyc_threshold of 0. */
		if (write_setting(dir, &state->settings[i], &cause) < 0 &&
		    cst_error_errno(cause) != EINVAL)
			status = error_move(error, &cause);
	}
	return status;
}
