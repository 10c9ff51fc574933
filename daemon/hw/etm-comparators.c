/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/etm-comparators.h"

#include <inttypes.h>

static const char *const address_files[] = {
	[COMPARATOR_SINGLE] = "addr_single", [COMPARATOR_START] = "addr_start",
	[COMPARATOR_STOP] = "addr_stop",     [COMPARATOR_INCLUDE] = "addr_range",
	[COMPARATOR_EXCLUDE] = "addr_range",
};

static int select_comparator(const struct sysfs_dir *dir, unsigned int index,
			     struct cst_error **error)
{
	return sysfs_set_number(dir, "addr_idx", index, error);
}

static bool is_readable_as(const struct sysfs_dir *dir, enum comparator_kind kind)
{
	char value[SYSFS_VALUE_SIZE];

	return sysfs_read(dir, address_files[kind], value, NULL) == 0;
}

/* Every kernel refuses to read a comparator as a type that it does not have. */
static enum comparator_kind probe_kind(const struct sysfs_dir *dir)
{
	bool may_stop = is_readable_as(dir, COMPARATOR_STOP);

	if (is_readable_as(dir, COMPARATOR_START))
		return may_stop ? COMPARATOR_UNUSED : COMPARATOR_START;
	if (may_stop)
		return COMPARATOR_STOP;
	return is_readable_as(dir, COMPARATOR_SINGLE) ? COMPARATOR_SINGLE : COMPARATOR_INCLUDE;
}

static int read_range(struct comparator pair[2], const struct sysfs_dir *dir, uint32_t mode,
		      struct cst_error **error)
{
	char text[SYSFS_VALUE_SIZE], *end;
	bool excludes;

	if (sysfs_read(dir, "addr_range", text, error) < 0)
		return -1;
	pair[0].address = strtoull(text, &end, 16);
	pair[1].address = strtoull(end, NULL, 16);
	/* Before 5.5 the direction cannot be read. An empty range is taken for a parked one. */
	if (sysfs_read(dir, "addr_cmp_view", text, NULL) == 0)
		excludes = strstr(text, "exclude");
	else
		excludes = pair[1].address == 0 || (mode & MODE_EXCLUDE);
	pair[0].kind = pair[1].kind = excludes ? COMPARATOR_EXCLUDE : COMPARATOR_INCLUDE;
	return 0;
}

static void read_conditions(struct comparator *comparator, const struct sysfs_dir *dir)
{
	char type[SYSFS_VALUE_SIZE] = "none";

	sysfs_read(dir, "addr_ctxtype", type, NULL);
	snprintf(comparator->context_type, sizeof(comparator->context_type), "%.8s", type);
	comparator->context = sysfs_number_or(dir, "addr_context", 0);
	comparator->ignored_levels = sysfs_number_or(dir, "addr_exlevel_s_ns", 0);
}

int comparators_read(struct etm_state *state, const struct etm *etm, struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;

	for (unsigned int i = 0; i < etm->comparator_count; i++) {
		struct comparator *comparator = &state->comparators[i];
		int status = 0;

		if (select_comparator(dir, i, error) < 0)
			return -1;
		if (comparator->kind == COMPARATOR_UNUSED)
			comparator->kind = probe_kind(dir);
		if (comparator->kind == COMPARATOR_UNUSED)
			continue;
		if (!comparator_is_range(comparator->kind))
			status = sysfs_read_number(dir, address_files[comparator->kind],
						   &comparator->address, error);
		else if (i % 2 == 0)
			status = read_range(comparator, dir, state->mode, error);
		if (status < 0)
			return -1;
		read_conditions(comparator, dir);
	}
	return 0;
}

static int write_range(const struct comparator pair[2], const struct sysfs_dir *dir,
		       struct cst_error **error)
{
	bool excludes = pair->kind == COMPARATOR_EXCLUDE;
	char text[SYSFS_VALUE_SIZE];

	/* Older kernels ignore a third field, but all take the direction from `mode`. */
	snprintf(text, sizeof(text), "0x%" PRIx64 " 0x%" PRIx64, pair[0].address, pair[1].address);
	if (sysfs_set_number(dir, "mode", MODE_STARTED | (excludes ? MODE_EXCLUDE : 0), error) <
		    0 ||
	    sysfs_set(dir, "addr_range", text, error) < 0)
		return -1;
	if (sysfs_read(dir, "addr_cmp_view", text, NULL) == 0 &&
	    !strstr(text, excludes ? "exclude" : "include"))
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: addr_cmp_view should say %s, but the kernel kept %s",
				 sysfs_name(dir), excludes ? "exclude" : "include", text);
	return 0;
}

static int write_conditions(const struct comparator *comparator, const struct etm *etm,
			    struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;

	if (sysfs_set(dir, "addr_ctxtype", comparator->context_type, error) < 0)
		return -1;
	if (etm->context_comparator_count > 1 &&
	    sysfs_set_number(dir, "addr_context", comparator->context, error) < 0)
		return -1;
	if (!sysfs_has(dir, "addr_exlevel_s_ns"))
		return 0;
	return sysfs_set_number(dir, "addr_exlevel_s_ns", comparator->ignored_levels, error);
}

/* @index is selected. For a range, this writes both halves. */
static int write_comparator(const struct comparator *comparator, unsigned int index,
			    const struct etm *etm, struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;

	if (write_conditions(comparator, etm, error) < 0)
		return -1;
	if (!comparator_is_range(comparator->kind))
		return sysfs_set_number(dir, address_files[comparator->kind], comparator->address,
					error);
	if (write_range(comparator, dir, error) < 0 || select_comparator(dir, index + 1, error) < 0)
		return -1;
	return write_conditions(comparator + 1, etm, error);
}

/* No code runs at address 0, so a comparator that cannot be freed is harmless there. */
static int park(enum comparator_kind kind, unsigned int index, const struct etm *etm,
		struct cst_error **error)
{
	const struct comparator parked = {
		.kind = comparator_is_range(kind) ? COMPARATOR_EXCLUDE : kind,
		.context_type = "none",
	};

	return write_comparator((struct comparator[]){ parked, parked }, index, etm, error);
}

int comparators_write(const struct etm_state *state, const struct etm *etm, bool is_lenient,
		      struct cst_error **error)
{
	const struct sysfs_dir *dir = &etm->device->dir;

	for (unsigned int i = 0; i < etm->comparator_count; i++) {
		const struct comparator *wanted = &state->comparators[i];
		bool is_wanted = wanted->kind != COMPARATOR_UNUSED;
		enum comparator_kind now;

		if (select_comparator(dir, i, error) < 0)
			return -1;
		now = probe_kind(dir);
		if (i % 2 == 1 && comparator_is_range(now))
			continue;
		if (is_wanted && is_lenient)
			is_wanted = comparator_is_range(wanted->kind)
					    ? is_readable_as(dir, wanted->kind)
					    : comparator_can_become(now, wanted->kind);
		if (is_wanted ? write_comparator(wanted, i, etm, error) < 0
			      : now != COMPARATOR_UNUSED && park(now, i, etm, error) < 0)
			return -1;
	}
	/* This ends on an odd index, where writing `mode` cannot turn a range round (up to 5.4). */
	return 0;
}
