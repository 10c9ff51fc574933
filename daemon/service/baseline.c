/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/baseline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-id128.h>

#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "daemon/hw/panic-memory.h"
#include "daemon/service/panic-capture.h"

/* An ETF keeps an old panic's trace through any number of resets. This tells it from a new one. */
#define OLD_TRACE_PROPERTY "earlier-panic"

struct word {
	char text[SD_ID128_STRING_MAX];
};

static struct word this_boot(void)
{
	sd_id128_t id = { 0 };
	struct word boot;

	sd_id128_get_boot(&id);
	sd_id128_to_string(id, boot.text);
	return boot;
}

static int read_kept(kept_traces *kept, const struct manifest *manifest, struct cst_error **error)
{
	cleanup_close int root = open("/", O_PATH | O_CLOEXEC);

	if (!array_extend_to(kept, manifest->buffers.count))
		return error_no_memory(error);
	for (size_t i = 0; i < kept->count; i++) {
		cleanup_error struct cst_error *cause = NULL;
		struct kept_trace *trace = &kept->items[i];

		trace->bytes = panic_memory_read(root, manifest->buffers.items[i].name,
						 &trace->size, &cause);
		if (!trace->bytes && cst_error_code(cause) != CST_ERROR_EMPTY)
			return error_move(error, &cause);
	}
	return 0;
}

static void kept_free(kept_traces *kept)
{
	array_for_each(trace, kept)
		free(trace->bytes);
	array_free(kept);
}

static struct word fingerprint(const kept_traces *kept)
{
	struct word word = { "none" };
	uint64_t sum = 0;

	array_for_each(trace, kept)
		if (trace->bytes && trace->size)
			sum = hash_pair(sum, hash_bytes(trace->bytes, trace->size));
	if (sum)
		snprintf(word.text, sizeof(word.text), "%016" PRIx64, sum);
	return word;
}

static int keep_earlier_boot(const struct archive *archive, struct cst_error **error)
{
	cleanup_free char *earlier = archive_property(archive, BASELINE_NAME, "boot");

	if (!earlier || strcmp(earlier, this_boot().text) == 0)
		return 0;
	if (capture_dir_is_ours(archive->fd, PREVIOUS_BASELINE_NAME) &&
	    capture_dir_remove(archive->fd, PREVIOUS_BASELINE_NAME, error) < 0)
		return -1;
	if (renameat(archive->fd, BASELINE_NAME, archive->fd, PREVIOUS_BASELINE_NAME) < 0)
		return error_from_errno(error, errno, "cannot rename %s/" BASELINE_NAME,
					archive->path);
	return 0;
}

static int prepare_for_panic(struct manifest *manifest, uint64_t since, struct cst_error **error)
{
	__attribute__((cleanup(kept_free))) kept_traces kept = { 0 };

	if (read_kept(&kept, manifest, error) < 0 ||
	    manifest_set_property(manifest, error, OLD_TRACE_PROPERTY, "%s",
				  fingerprint(&kept).text) < 0)
		return -1;
	return manifest_set_property(manifest, error, RING_START_PROPERTY, "%" PRIu64 " ns", since);
}

int baseline_save(struct session *session, const struct archive *archive,
		  const struct profile *profile, uint64_t since, struct cst_error **error)
{
	cleanup_free char *path = text_format("%s/" BASELINE_NAME, archive->path);
	const struct session_output output = { path, &archive->access };
	const struct session_snapshot snapshot = { .output = &output, .without_trace = true };
	struct session_summary summary;
	struct manifest *manifest;

	if (!path)
		return error_no_memory(error);
	if (keep_earlier_boot(archive, error) < 0 ||
	    session_collect(session, &snapshot, &summary, error) < 0)
		return -1;
	manifest = session_manifest(session);
	if (manifest_set_property(manifest, error, "profile", "%s", profile->name.text) < 0 ||
	    manifest_set_property(manifest, error, "boot", "%s", this_boot().text) < 0 ||
	    (plan_keeps_panic(session_plan(session)) &&
	     prepare_for_panic(manifest, since, error) < 0))
		return -1;
	return session_commit(session, error);
}

/* The service may have ended between saving a panic and replacing the baseline. */
static bool is_joined(const struct archive *archive, const char *boot)
{
	cleanup_listing archive_listing listing = { 0 };
	cleanup_free char *newest = NULL;
	const struct archive_entry *entry;

	if (archive_list(archive, &listing, NULL) < 0 || !listing.count)
		return false;
	entry = &listing.items[listing.count - 1];
	newest = archive_property(archive, entry->name, "boot");
	return newest && strcmp(newest, boot) == 0;
}

int baseline_join_panic(const struct archive *archive, struct cst_error **error)
{
	cleanup_free char *path = text_format("%s/" BASELINE_NAME "/" MANIFEST_FILE, archive->path);
	__attribute__((cleanup(kept_free))) kept_traces kept = { 0 };
	cleanup_manifest struct manifest manifest = { 0 };
	const char *boot, *old_trace;
	struct word trace;

	if (!path || manifest_read(&manifest, path, NULL) < 0)
		return 0;
	boot = manifest_property(&manifest, "boot");
	old_trace = manifest_property(&manifest, OLD_TRACE_PROPERTY);
	if (!boot || !old_trace || strcmp(boot, this_boot().text) == 0 || is_joined(archive, boot))
		return 0;
	if (read_kept(&kept, &manifest, error) < 0)
		return -1;
	trace = fingerprint(&kept);
	if (strcmp(trace.text, "none") == 0 || strcmp(trace.text, old_trace) == 0)
		return 0;
	return panic_capture_save(archive, &manifest, &kept, error) < 0 ? -1 : 1;
}
