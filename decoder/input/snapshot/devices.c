/* SPDX-License-Identifier: Apache-2.0 */
/* Device files: cores, and trace sources with their registers. */
#include <ctype.h>

#include "common/util/text.h"
#include "decoder/input/snapshot/reader.h"

enum { MAX_DEVICES = 3 * MAX_SOURCES };

#define REGISTER(id) (1U << (id))
#define ETM4_NEEDS                                                                                 \
	(REGISTER(CST_TRCCONFIGR) | REGISTER(CST_TRCTRACEIDR) | REGISTER(CST_TRCIDR0) |            \
	 REGISTER(CST_TRCIDR2))
#define ETM3_NEEDS                                                                                 \
	(REGISTER(CST_ETMCR) | REGISTER(CST_ETMCCER) | REGISTER(CST_ETMIDR) |                      \
	 REGISTER(CST_ETMTRACEIDR))

static const struct source_type {
	const char *prefix;
	enum cst_protocol protocol;
	uint32_t needed_registers;
} source_types[] = {
	{ "ETM4", CST_PROTOCOL_ETM4, ETM4_NEEDS },
	{ "ETMv4", CST_PROTOCOL_ETM4, ETM4_NEEDS },
	{ "ETE", CST_PROTOCOL_ETE, ETM4_NEEDS },
	{ "ETM3", CST_PROTOCOL_ETM3, ETM3_NEEDS },
	{ "ETMv3", CST_PROTOCOL_ETM3, ETM3_NEEDS },
	{ "PTM", CST_PROTOCOL_PTM, ETM3_NEEDS },
	{ "PFT", CST_PROTOCOL_PTM, ETM3_NEEDS },
	{ "STM", CST_PROTOCOL_STM, REGISTER(CST_STMTCSR) },
	{ "ITM", CST_PROTOCOL_ITM, REGISTER(CST_ITMTCR) },
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static const struct source_type *find_source_type(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(source_types); i++)
		if (starts_with(name, source_types[i].prefix))
			return &source_types[i];
	return NULL;
}

/* Only names such as Cortex-M4 and ARMv7-R say more than the ID registers do. */
static enum cst_profile profile_of_core(const char *type)
{
	const char *letter = "";

	if (starts_with(type, "Cortex"))
		letter = type + strlen("Cortex") + strspn(type + strlen("Cortex"), "-_ ");
	else if (starts_with(type, "ARMv") && strchr(type, '-'))
		letter = strchr(type, '-') + 1;
	if (toupper((unsigned char)*letter) == 'M')
		return CST_PROFILE_M;
	return toupper((unsigned char)*letter) == 'R' ? CST_PROFILE_R : CST_PROFILE_AUTO;
}

/* A key is a name with extras in brackets, as in "TRCTRACEIDR(id:0x10)". */
static int register_of_key(const char *key, enum cst_protocol protocol)
{
	char name[32];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(key, "( \t"), key);
	if (strcasecmp(name, "CONTROL_REGISTER") == 0)
		return protocol == CST_PROTOCOL_STM ? CST_STMTCSR : CST_ITMTCR;
	/* Arm's CoreSight Access Library has its own name for this one. */
	return strcasecmp(name, "ITM_CTRL") == 0 ? CST_ITMTCR : cst_register_find(name);
}

/* @regs names the sections that hold the registers, and @type_key the entry with the source's type.
 */
struct source_layout {
	const char *regs, *type_key;
};

static int read_registers(const struct ini_file *file, const char *regs,
			  const struct source_type *type, struct cst_unit *unit,
			  struct cst_error **error)
{
	uint32_t missing = type->needed_registers;

	cst_unit_init(unit, type->protocol);
	ini_for_each(entry, file, regs) {
		int id = register_of_key(entry->key, type->protocol);
		uint64_t value;

		if (id < 0)
			continue;
		if (ini_number(file, entry, &value, error) < 0)
			return -1;
		unit->registers[id] = value;
		missing &= ~REGISTER(id);
	}
	if (!missing)
		return 0;
	ini_error(error, file, ini_find_section(file, regs)->line,
		  "[%s] has no %s, which this source needs", regs,
		  cst_register_name(__builtin_ctz(missing)));
	return error_hint(error, "add the value that the trace unit had while it was tracing");
}

/* One source's mistake leaves the others readable. A recording has none, unless it is damaged. */
static int leave_out(struct snapshot_reader *reader, const char *name, struct cst_error **mistake,
		     struct cst_error **error)
{
	if (reader->has_manifest || cst_error_code(*mistake) != CST_ERROR_BAD_INPUT)
		return error_move(error, mistake);
	capture_warn(reader->capture, "%s; so %s is not decoded", cst_error_message(*mistake),
		     name);
	error_move(&reader->unread_source, mistake);
	return 0;
}

static int read_source(struct snapshot_reader *reader, const struct ini_file *file,
		       const struct ini_section *section, struct source_layout layout,
		       struct cst_error **error)
{
	struct snapshot_device *device = &reader->devices.items[reader->devices.count - 1];
	cleanup_error struct cst_error *mistake = NULL;
	const struct ini_entry *name = ini_require(file, section, layout.type_key, &mistake);
	const struct source_type *type = name ? find_source_type(name->value) : NULL;
	struct cst_unit unit;

	if (!name)
		return leave_out(reader, device->name, &mistake, error);
	if (!type) {
		capture_warn(reader->capture,
			     "%s:%u: %s is not decoded, as its type %s is none of ETM3, ETM4, ETE, "
			     "PTM, PFT, STM and ITM",
			     file->path, name->line, device->name, name->value);
		return 0;
	}
	/* Snapshots list every unit of a chip, and one that was powered down has no registers. */
	if (!ini_find_section(file, layout.regs)) {
		capture_warn(reader->capture, "%s:%u: %s is not decoded, as it has no [regs]",
			     file->path, section->line, device->name);
		return 0;
	}
	if (read_registers(file, layout.regs, type, &unit, &mistake) < 0)
		return leave_out(reader, device->name, &mistake, error);
	device->source = capture_add_source(reader->capture, device->name, &unit, -1, error);
	return device->source < 0 ? -1 : 0;
}

static int add_device(struct snapshot_reader *reader, const struct ini_file *file,
		      const struct ini_section *section, struct cst_error **error)
{
	const struct ini_entry *name = ini_require(file, section, "name", error);
	const struct ini_entry *location = ini_find(section, "location");
	uint32_t index = reader->devices.count;
	struct snapshot_device *device;
	int taken;

	if (!name)
		return -1;
	taken = reader_add_name(reader, NAME_DEVICE, name->value, index, error);
	if (taken)
		return ini_error(error, file, name->line, "a second device is named %s",
				 name->value);
	if (location && reader_add_name(reader, NAME_LOCATION, location->value, index, error) < 0)
		return -1;
	device = array_push(&reader->devices);
	if (!device)
		return error_no_memory(error);
	*device = (struct snapshot_device){ .name = strdup(name->value), .source = -1, .core = -1 };
	return device->name ? 0 : error_no_memory(error);
}

static int read_device(struct snapshot_reader *reader, const struct ini_file *file,
		       struct cst_error **error)
{
	const struct ini_section *section = ini_find_section(file, "device");
	const struct ini_entry *class = ini_find(section, "class");
	const struct ini_entry *type = ini_find(section, "type");
	struct snapshot_device *device;

	/* This is how Arm's CoreSight Access Library writes a source that it does not know. */
	if (!section && ini_find(ini_find_section(file, ""), "format")) {
		capture_warn(reader->capture,
			     "%s describes a source of an unknown type, which is not decoded",
			     file->path);
		return 0;
	}
	if (!section)
		return ini_error(error, file, 1, "there is no [device] section");
	if (add_device(reader, file, section, error) < 0)
		return -1;
	device = &reader->devices.items[reader->devices.count - 1];
	if (class ? strcasecmp(class->value, "trace_source") == 0
		  : type && find_source_type(type->value))
		return read_source(reader, file, section, (struct source_layout){ "regs", "type" },
				   error);
	device->is_core = !class || strcasecmp(class->value, "core") == 0;
	device->profile = type ? profile_of_core(type->value) : CST_PROFILE_AUTO;
	return reader->has_manifest ? 0 : dumps_read(reader, file, error);
}

static int32_t trailing_number(const char *name)
{
	const char *digits = name + strlen(name);
	uint64_t number;

	while (digits > name && isdigit((unsigned char)digits[-1]))
		digits--;
	/* The digits of "Cortex-A53" are no CPU number. */
	if (digits > name && !strchr("_-. uUeE", digits[-1]))
		return -1;
	return text_to_number(digits, &number) && number < MAX_DEVICES ? (int32_t)number : -1;
}

/* Cores take the numbers that end their names if those tell them apart, or else their order. */
static void number_cores(struct snapshot_reader *reader)
{
	bool is_taken[MAX_DEVICES] = { false }, by_name = true;
	int32_t count = 0;

	array_for_each(device, &reader->devices) {
		if (!device->is_core)
			continue;
		device->cpu = trailing_number(device->name);
		if (device->cpu < 0 || is_taken[device->cpu])
			by_name = false;
		else
			is_taken[device->cpu] = true;
	}
	array_for_each(device, &reader->devices)
		if (device->is_core && !by_name)
			device->cpu = count++;
}

int devices_read(struct snapshot_reader *reader, const struct ini_file *snapshot,
		 struct cst_error **error)
{
	ini_for_each(entry, snapshot, "device_list") {
		cleanup_ini_file struct ini_file file = { 0 };

		if (reader->devices.count >= MAX_DEVICES)
			return error_set(error, CST_ERROR_LIMIT,
					 "%s:%u: more than the limit of %d devices", snapshot->path,
					 entry->line, MAX_DEVICES);
		if (reader_read_ini(reader, snapshot, entry, &file, error) < 0 ||
		    read_device(reader, &file, error) < 0)
			return -1;
	}
	number_cores(reader);
	return devices_check_any_source(reader, error);
}

int devices_read_dumped_source(struct snapshot_reader *reader, const struct ini_file *file,
			       const struct ini_section *section, struct cst_error **error)
{
	const struct ini_entry *core = ini_find(section, "core");
	size_t index = reader->capture->sources.count;
	struct cst_source *source;

	if (add_device(reader, file, section, error) < 0 ||
	    read_source(reader, file, section, (struct source_layout){ section->name, "format" },
			error) < 0)
		return -1;
	if (!core || reader->capture->sources.count == index)
		return 0;
	source = &reader->capture->sources.items[index].public;
	source->unit.profile = profile_of_core(core->value);
	source->cpu = trailing_number(core->value);
	return 0;
}

int devices_check_any_source(struct snapshot_reader *reader, struct cst_error **error)
{
	return reader->unread_source && !reader->capture->sources.count
		       ? error_move(error, &reader->unread_source)
		       : 0;
}
