/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/snapshot-ini.h"

#include <inttypes.h>

#include "common/format/memory-space.h"
#include "common/format/snapshot-dumps.h"

#define SAFE_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._+-"

static const struct source_form {
	const char *type; /* NULL for a source that cannot be written */
	enum cst_register first, last;
	bool has_core;
} forms[] = {
	[CST_PROTOCOL_ETM4] = { "ETM4", CST_TRCCONFIGR, CST_TRCIDR13, true },
	[CST_PROTOCOL_ETE] = { "ETE", CST_TRCCONFIGR, CST_TRCIDR13, true },
	[CST_PROTOCOL_ETM3] = { "ETM3.5", CST_ETMCR, CST_ETMTRACEIDR, true },
	[CST_PROTOCOL_PTM] = { "PTM1.1", CST_ETMCR, CST_ETMTRACEIDR, true },
	[CST_PROTOCOL_STM] = { "STM", CST_STMTCSR, CST_STMTCSR, false },
	[CST_PROTOCOL_ITM] = { "ITM", CST_ITMTCR, CST_ITMTCR, false },
};

struct writing {
	struct capture_dir *dir;
	const struct manifest *manifest;
	size_t source; /* of a device file */
	history_log dumps; /* of a core file */
};

void snapshot_ini_make_safe(char *name)
{
	while (*(name += strspn(name, SAFE_BYTES)))
		*name = '_';
}

static bool is_safe(const char *name, const char *allowed)
{
	return name && name[0] && !name[strspn(name, allowed)];
}

static bool has_core(const struct manifest *manifest, size_t source)
{
	return forms[manifest->sources.items[source].unit.protocol].has_core;
}

/* Each source has a core device of its own, and the first on a CPU takes that CPU's name. */
static void put_core_name(FILE *file, const struct manifest *manifest, size_t source)
{
	int32_t cpu = manifest->sources.items[source].cpu;

	for (size_t i = 0; i < source; i++)
		if (manifest->sources.items[i].cpu == cpu)
			cpu = -1;
	if (cpu >= 0)
		fprintf(file, "cpu_%" PRId32, cpu);
	else
		fprintf(file, "core_of_%s", manifest->sources.items[source].name);
}

static const char *core_type(const struct cst_unit *unit)
{
	bool is_old = unit->protocol == CST_PROTOCOL_ETM3 || unit->protocol == CST_PROTOCOL_PTM;

	if (unit->profile == CST_PROFILE_M)
		return is_old ? "ARMv7-M" : "ARMv8-M";
	if (unit->profile == CST_PROFILE_R)
		return is_old ? "ARMv7-R" : "ARMv8-R";
	return is_old ? "ARMv7-A" : "ARM-AA64";
}

static void put_core(FILE *file, const struct writing *writing)
{
	const struct manifest *manifest = writing->manifest;

	fputs("[device]\nname=", file);
	put_core_name(file, manifest, writing->source);
	fprintf(file, "\nclass=core\ntype=%s\n\n[regs]\nPC(size:64)=0\nSP(size:64)=0\nCPSR=0\n",
		core_type(&manifest->sources.items[writing->source].unit));
	for (size_t i = 0; i < writing->dumps.count; i++) {
		const struct history_event *dump = &writing->dumps.items[i];
		const char *name = manifest->images.items[dump->image].file;

		if (!is_safe(name, SAFE_BYTES "/"))
			continue;
		fprintf(file,
			"\n[dump%zu]\nfile=%s\naddress=%#" PRIx64 "\nlength=%#" PRIx64
			"\noffset=%#" PRIx64 "\n",
			i, name, dump->address, dump->size, dump->offset);
		if (memory_space_name(dump->spaces))
			fprintf(file, "space=%s\n", memory_space_name(dump->spaces));
	}
}

static void put_source(FILE *file, const struct writing *writing)
{
	const struct manifest_source *source = &writing->manifest->sources.items[writing->source];
	const struct source_form *form = &forms[source->unit.protocol];

	fprintf(file, "[device]\nname=%s\nclass=trace_source\ntype=%s\n\n[regs]\n", source->name,
		form->type);
	for (enum cst_register id = form->first; id <= form->last; id++)
		fprintf(file, "%s=0x%08" PRIx32 "\n", cst_register_name(id),
			source->unit.registers[id]);
}

static const char *buffer_format(enum cst_framing framing)
{
	if (framing == CST_FRAMING_NONE)
		return "source_data";
	return framing == CST_FRAMING_DSTREAM ? "dstream_coresight" : "coresight";
}

static void put_routes(FILE *file, const struct manifest *manifest)
{
	const struct manifest_buffer *buffers = manifest->buffers.items;

	fputs("\n[source_buffers]\n", file);
	for (size_t i = 0; i < manifest->sources.count; i++) {
		const struct manifest_source *source = &manifest->sources.items[i];

		if (source->buffer >= manifest->buffers.count)
			continue;
		fprintf(file, "%s=%s", source->name, buffers[source->buffer].name);
		for (size_t j = 0; j < manifest->extra_routes.count; j++)
			if (manifest->extra_routes.items[j].source == i)
				fprintf(file, ",%s",
					buffers[manifest->extra_routes.items[j].buffer].name);
		fputc('\n', file);
	}
}

static void put_trace(FILE *file, const struct writing *writing)
{
	const struct manifest *manifest = writing->manifest;

	fputs("[trace_buffers]\nbuffers=", file);
	for (size_t i = 0; i < manifest->buffers.count; i++)
		fprintf(file, "%sbuffer%zu", i ? "," : "", i);
	fputc('\n', file);
	for (size_t i = 0; i < manifest->buffers.count; i++) {
		const struct manifest_buffer *buffer = &manifest->buffers.items[i];

		fprintf(file, "\n[buffer%zu]\nname=%s\nfile=%s\nformat=%s\n", i, buffer->name,
			buffer->file, buffer_format(buffer->framing));
	}
	put_routes(file, manifest);
	fputs("\n[core_trace_sources]\n", file);
	for (size_t i = 0; i < manifest->sources.count; i++) {
		if (!has_core(manifest, i))
			continue;
		put_core_name(file, manifest, i);
		fprintf(file, "=%s\n", manifest->sources.items[i].name);
	}
}

static void put_index(FILE *file, const struct writing *writing)
{
	fputs("[snapshot]\nversion=1.0\ndescription=A cstrace capture\n\n[device_list]\n", file);
	for (size_t i = 0; i < writing->manifest->sources.count; i++) {
		if (has_core(writing->manifest, i))
			fprintf(file, "core%zu=core_%zu.ini\n", i, i);
		fprintf(file, "source%zu=source_%zu.ini\n", i, i);
	}
	fputs("\n[trace]\nmetadata=trace.ini\n", file);
}

static int write_file(const struct writing *writing, const char *name,
		      void (*put)(FILE *, const struct writing *), struct cst_error **error)
{
	cleanup_close int fd = capture_dir_create(writing->dir, name, error);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	bool failed;

	if (!file)
		return error_no_memory(error);
	take_fd(&fd);
	put(file, writing);
	failed = ferror(file);
	if (fclose(file) != 0 || failed)
		return error_from_errno(error, errno, "cannot write %s", name);
	return 0;
}

static int write_devices(struct writing writing, struct cst_error **error)
{
	char name[48];
	int result;

	snprintf(name, sizeof(name), "source_%zu.ini", writing.source);
	if (write_file(&writing, name, put_source, error) < 0)
		return -1;
	if (!has_core(writing.manifest, writing.source))
		return 0;
	snprintf(name, sizeof(name), "core_%zu.ini", writing.source);
	result = snapshot_dumps_find(writing.manifest, writing.source, capture_dir_fd(writing.dir),
				     &writing.dumps)
			 ? write_file(&writing, name, put_core, error)
			 : error_no_memory(error);
	array_free(&writing.dumps);
	return result;
}

static int check_names(const struct manifest *manifest, struct cst_error **error)
{
	for (size_t i = 0; i < manifest->sources.count; i++) {
		const struct manifest_source *source = &manifest->sources.items[i];

		if (!is_safe(source->name, SAFE_BYTES) || !forms[source->unit.protocol].type)
			return error_set(error, CST_ERROR_BAD_ARGUMENT,
					 "a snapshot cannot hold the source '%s'", source->name);
	}
	for (size_t i = 0; i < manifest->buffers.count; i++) {
		const struct manifest_buffer *buffer = &manifest->buffers.items[i];

		if (!is_safe(buffer->name, SAFE_BYTES) || !is_safe(buffer->file, SAFE_BYTES "/"))
			return error_set(error, CST_ERROR_BAD_ARGUMENT,
					 "a snapshot cannot hold the buffer '%s'", buffer->name);
	}
	return 0;
}

int snapshot_ini_write(struct capture_dir *dir, const struct manifest *manifest,
		       struct cst_error **error)
{
	struct writing writing = { .dir = dir, .manifest = manifest };

	if (check_names(manifest, error) < 0)
		return -1;
	for (; writing.source < manifest->sources.count; writing.source++)
		if (write_devices(writing, error) < 0)
			return -1;
	if (write_file(&writing, "trace.ini", put_trace, error) < 0)
		return -1;
	return write_file(&writing, SNAPSHOT_FILE, put_index, error);
}
