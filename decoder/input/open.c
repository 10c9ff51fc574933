/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/open.h"

#include <ctype.h>
#include <elf.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "decoder/image/file-kind.h"
#include "decoder/input/perf/perf.h"
#include "decoder/input/raw/raw.h"
#include "decoder/input/raw/statement.h"
#include "decoder/input/snapshot/snapshot.h"
#include "decoder/input/stream.h"
#include "decoder/protocol/itm/boundaries.h"

/* A tab is the header of a byte on ITM port 1, so such trace can look like text. */
static bool is_printed_to_itm(struct span head, const struct cst_capture_options *options)
{
	size_t step = head.size ? 1 + itm_payload_size(head.bytes[0]) : 1;

	for (size_t at = 0; at < head.size; at += step)
		if (head.bytes[at] != head.bytes[0] || isalnum(head.bytes[at]))
			return false;
	return step > 1 && options->unit && options->unit->protocol == CST_PROTOCOL_ITM;
}

/* Stating the framing says that the file is trace, whatever it starts with, unless it is all text.
 */
static int refuse_other_file(const struct stream *stream, const struct cst_capture_options *options,
			     struct cst_error **error)
{
	struct span head = { stream->head, stream->head_size };

	if (statement_is_made(options) && !is_printed_to_itm(head, options) &&
	    file_refuse_text(stream->name, head, FILE_AS_TRACE, error) < 0)
		return -1;
	if (options->framing != CST_FRAMING_AUTO)
		return 0;
	if (!span_is(span_first(head, SELFMAG), ELFMAG))
		return file_refuse_packed(stream->name, head, FILE_AS_TRACE, error);
	error_set(error, CST_ERROR_BAD_INPUT, "%s is not a capture: it is an ELF file",
		  stream->name);
	return error_hint(error, "name the capture, and pass this file with --image");
}

static int refuse_unknown_file(const struct stream *stream, struct cst_error **error)
{
	if (stream->head_size == 0)
		return error_set(error, CST_ERROR_BAD_INPUT, "%s is not a capture: it is empty",
				 stream->name);
	error_set(error, CST_ERROR_BAD_INPUT,
		  "%s is not a capture: it is neither a snapshot directory nor a perf.data file",
		  stream->name);
	return error_hint(error, "if it is a raw trace buffer, pass --protocol=etm4 (or ete, etm3, "
				 "ptm, stm or itm), and its code with --image or --maps");
}

/* @directory is the one that `perf record --kcore` made, or NULL. */
static int read_file(struct cst_capture *capture, const char *path, const char *directory,
		     const struct cst_capture_options *options, struct cst_error **error)
{
	cleanup_stream struct stream stream = { .fd = -1 };
	struct extent whole;
	bool is_perf;

	if ((options->is_streamed ? stream_open_live : stream_open)(&stream, path, error) < 0)
		return -1;
	is_perf = perf_has_magic(stream.head, stream.head_size);
	if (refuse_other_file(&stream, options, error) < 0)
		return -1;
	if (!is_perf && !statement_is_made(options))
		return refuse_unknown_file(&stream, error);
	capture->format = is_perf ? "perf.data" : "raw";
	if (!is_perf)
		return raw_read(capture, &stream, options, error);
	if (stream_keep(&stream, capture, &whole, error) < 0)
		return -1;
	return perf_read(capture, whole.fd, stream.name, directory, error);
}

static bool is_regular(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static int read_directory(struct cst_capture *capture, const char *path,
			  const struct cst_capture_options *options, struct cst_error **error)
{
	cleanup_free char *snapshot = text_format("%s/" SNAPSHOT_FILE, path);
	cleanup_free char *data = text_format("%s/data", path);
	cleanup_free char *perf_data = text_format("%s/perf.data", path);
	cleanup_free char *dump = text_format("%s/" TRACE_DUMP_FILE, path);
	const char *inner;

	if (!snapshot || !dump || !data || !perf_data)
		return error_no_memory(error);
	if (access(snapshot, F_OK) == 0 || (errno == ENOENT && access(dump, F_OK) == 0)) {
		capture->format = "snapshot";
		return snapshot_read(capture, path, options, error);
	}
	if (errno != ENOENT) {
		error_from_errno(error, errno, "cannot open %s", snapshot);
		return error_hint(error, "a capture is private to the user who recorded it");
	}
	inner = is_regular(data) ? data : perf_data;
	if (is_regular(inner))
		return capture_note_file(capture, inner, true, error)
			       ?: read_file(capture, inner, inner == data ? path : NULL, options,
					    error);
	error_set(error, CST_ERROR_BAD_INPUT,
		  "%s is not a capture: it holds neither " SNAPSHOT_FILE " nor perf's data", path);
	return error_hint(error,
			  "name a snapshot directory, a perf.data file or a raw trace buffer");
}

static int read_path(struct cst_capture *capture, const char *path,
		     const struct cst_capture_options *options, struct cst_error **error)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	cleanup_free char *copy = strdup(path);
	struct stat status;

	if (!copy)
		return error_no_memory(error);
	if (strcmp(path, "-") == 0)
		return read_file(capture, path, NULL, options, error);
	if (stat(path, &status) < 0) {
		error_from_errno(error, errno, "cannot open %s", path);
		return error_hint(error, "name a capture, or make one with `cstrace record`");
	}
	/* Completion in a shell leads to these, and they stand for their directory. */
	if (S_ISREG(status.st_mode) &&
	    (strcmp(name, SNAPSHOT_FILE) == 0 || strcmp(name, MANIFEST_FILE) == 0 ||
	     strcmp(name, TRACE_DUMP_FILE) == 0)) {
		path = dirname(copy);
		status.st_mode = S_IFDIR;
	}
	capture->root = realpath(path, NULL);
	return S_ISDIR(status.st_mode) ? read_directory(capture, path, options, error)
				       : read_file(capture, path, NULL, options, error);
}

int input_read(struct cst_capture *capture, const char *path,
	       const struct cst_capture_options *options, struct cst_error **error)
{
	if (read_path(capture, path, options, error) < 0)
		return -1;
	if (options->trace_file && strcmp(capture->format, "snapshot") != 0)
		return error_set(
			error, CST_ERROR_BAD_ARGUMENT,
			"--trace goes with a capture directory, and %s holds its own trace", path);
	if (options->follows && strcmp(capture->format, "raw") != 0)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "--follow goes with a raw buffer, and %s is a %s", path,
				 capture->format);
	if (statement_is_made(options) && strcmp(capture->format, "raw") != 0)
		capture_warn(capture,
			     "%s has its own registers, so --protocol and --reg are unused", path);
	return 0;
}
