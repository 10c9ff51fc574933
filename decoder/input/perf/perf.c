/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/perf/perf.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "decoder/input/perf/unpack.h"

static void reader_free(struct perf_reader *reader)
{
	array_free(&reader->attributes);
	hash_map_free(&reader->attribute_of_id);
	array_free(&reader->rounds);
	unpacker_free(reader->unpacker);
	array_free(&reader->units);
	array_free(&reader->hardware_ids);
	hash_map_free(&reader->seen_ids);
	hash_map_free(&reader->buffers);
	array_for_each(ring, &reader->rings)
		array_free(&ring->payloads);
	array_free(&reader->rings);
	hash_map_free(&reader->ring_indexes);
	array_free(&reader->slices);
	array_for_each(file, &reader->files) {
		free(file->path);
		free(file->build_id);
	}
	array_free(&reader->files);
	hash_map_free(&reader->file_indexes);
	hash_map_for_each(entry, &reader->build_ids)
		free(entry->pointer);
	hash_map_free(&reader->build_ids);
	array_free(&reader->kernel_maps);
	hash_map_free(&reader->process_of_thread);
}

static char *describe_other_content(const struct perf_reader *reader)
{
	static const char *const kinds[] = {
		[1] = "Intel PT trace",	     [2] = "Intel BTS trace",	   [4] = "Arm SPE samples",
		[5] = "s390 CPU-MF samples", [6] = "HiSilicon PCIe trace",
	};
	const char *kind = reader->trace_kind < COUNT_OF(kinds) ? kinds[reader->trace_kind] : NULL;
	char count[64];

	if (reader->has_branch_list) {
		kind = "a list of branches that simpleperf has already decoded";
	} else if (!kind && reader->trace_kind) {
		snprintf(count, sizeof(count), "AUX data of type %" PRIu32, reader->trace_kind);
		kind = count;
	} else if (!kind && reader->payload_count) {
		kind = "AUX data without the AUXTRACE_INFO record that describes it";
	} else if (!kind) {
		snprintf(count, sizeof(count), "%" PRIu64 " samples", reader->sample_count);
		kind = count;
	}
	return text_format(
		"%s holds %s and no CoreSight trace; record with `perf record -e cs_etm//`",
		reader->name, kind);
}

static char *describe_absent_trace(const struct perf_reader *reader)
{
	if (reader->missing_bytes)
		return text_format("%s has AUX records for %" PRIu64 " bytes of trace, and none of "
				   "those bytes: %s",
				   reader->name, reader->missing_bytes,
				   reader->is_snapshot
					   ? "no snapshot was taken (send SIGUSR2, or use -Se)"
				   : reader->ends_early ? "the file ends before them"
							: "the recorder dropped them");
	if (reader->ends_early)
		return text_format("%s ends before any trace", reader->name);
	if (reader->capture->fragments.count)
		return text_format("%s has only empty, truncated AUX records: the kernel could not "
				   "start tracing (a busy sink, or a setting that the unit lacks)",
				   reader->name);
	return text_format("%s has a cs_etm event and no trace: the event never ran%s",
			   reader->name, reader->is_snapshot ? ", or no snapshot was taken" : "");
}

static bool has_trace(const struct cst_capture *capture)
{
	for (size_t i = 0; i < capture->fragments.count; i++)
		if (capture->fragments.items[i].size)
			return true;
	return false;
}

static int report_losses(const struct perf_reader *reader, struct cst_error **error)
{
	struct cst_capture *capture = reader->capture;

	if (reader->lost_count)
		capture_warn(capture,
			     "%s: the kernel lost %" PRIu64 " records, so mappings may be missing; "
			     "give perf more pages with -m",
			     reader->name, reader->lost_count);
	if (!has_trace(capture)) {
		capture->why_empty = reader->units.count && !reader->has_branch_list
					     ? describe_absent_trace(reader)
					     : describe_other_content(reader);
		return capture->why_empty ? 0 : error_no_memory(error);
	}
	if (reader->missing_bytes && !reader->is_snapshot)
		capture_warn(capture,
			     "%s lacks %" PRIu64 " bytes of trace that its AUX records describe",
			     reader->name, reader->missing_bytes);
	return 0;
}

static int add_trace(struct perf_reader *reader, struct cst_error **error)
{
	perf_settle_units(reader);
	if (perf_trace_attribute(reader).starts_at_exec)
		reader->capture->main_pid = reader->first_exec_pid;
	if (unpack_payloads(reader, error) < 0 || perf_settle_rings(reader, error) < 0 ||
	    perf_add_sources(reader, error) < 0)
		return -1;
	return perf_add_fragments(reader, error);
}

int perf_read(struct cst_capture *capture, int fd, const char *name, const char *directory,
	      struct cst_error **error)
{
	__attribute__((cleanup(reader_free))) struct perf_reader reader = {
		.capture = capture,
		.name = name,
		.fd = fd,
		.first_start = UINT64_MAX,
		.first_exec = UINT64_MAX,
		.only_tid = TID_UNKNOWN,
	};
	struct stat status;

	if (fstat(fd, &status) < 0)
		return error_from_errno(error, errno, "cannot read %s", name);
	reader.file_size = status.st_size;
	reader.written_at = status.st_mtime;
	if (perf_read_file(&reader, error) < 0 ||
	    (reader.units.count && add_trace(&reader, error) < 0))
		return error_prefix(error, "%s", name);
	array_free(&reader.slices);
	if (perf_settle_mappings(&reader, error) < 0 ||
	    perf_map_kernel(&reader, directory, error) < 0 ||
	    history_sort(&capture->history, error) < 0)
		return -1;
	return report_losses(&reader, error);
}
