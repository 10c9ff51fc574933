/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Each framing, at each alignment, is tried on a sample. The right one finds every sync packet and
 * parses on from there to the next, where a wrong one soon meets a bad packet.
 */
#include "decoder/input/raw/framing.h"

enum {
	SAMPLE_SIZE = 128 << 10, /* a whole number of frames and of DSTREAM blocks */
	MAX_SAMPLES = 16, /* with something in them, in search of a first sync packet */
	SYNC_BYTE = 0xff,
};

static const uint8_t full_sync[] = { 0xff, 0xff, 0xff, 0x7f };

static struct fragment *last_fragment(const struct cst_capture *capture)
{
	return &capture->fragments.items[capture->fragments.count - 1];
}

static ssize_t read_sample(const struct cst_capture *capture, uint64_t offset, uint8_t *bytes,
			   struct cst_error **error)
{
	const struct fragment *fragment = last_fragment(capture);
	size_t size = MIN(fragment->size - offset, (uint64_t)SAMPLE_SIZE);

	return capture_read(capture, fragment, offset, bytes, size, error) < 0 ? -1 : (ssize_t)size;
}

static int clean_periods(const struct trial *trial)
{
	return trial->syncs - trial->faults;
}

/* Where two are as good, the earlier is the commoner. */
static bool is_better(const struct trial *later, const struct trial *earlier)
{
	bool is_clean = clean_periods(later) > 0 || clean_periods(earlier) > 0;

	if (earlier->framing == CST_FRAMING_AUTO)
		return true;
	if (is_clean && clean_periods(later) != clean_periods(earlier))
		return clean_periods(later) > clean_periods(earlier);
	if (later->is_orderly != earlier->is_orderly)
		return later->is_orderly;
	if (later->is_orderly && later->ids != earlier->ids)
		return later->ids < earlier->ids;
	return !is_clean && later->packet_bytes > 2 * earlier->packet_bytes;
}

/* Some protocols accept nearly any bytes, so they can find sync packets among frames too. */
static bool is_unformatted(const struct trial *plain, const struct trial *framed)
{
	if (framed->framing == CST_FRAMING_AUTO)
		return true;
	if (framed->is_orderly)
		return !plain->faults && plain->syncs > MAX(clean_periods(framed), 0);
	if (clean_periods(plain) != clean_periods(framed))
		return clean_periods(plain) > clean_periods(framed);
	return plain->packet_bytes >= framed->packet_bytes;
}

static int try(enum cst_framing framing, size_t start, unsigned int allowed,
	       const struct sample *sample, struct trial *best, struct cst_error **error)
{
	struct trial trial = { .framing = framing, .start = start };

	if (!(allowed & FRAMING_BIT(framing)) || (start && start >= sample->size))
		return 0;
	if (trial_run(&trial, sample, error) < 0)
		return -1;
	if (is_better(&trial, best))
		*best = trial;
	return 0;
}

/* Where the sample would be after @count pairs of bytes that are no syncs. */
static size_t skip_pairs(const struct sample *sample, size_t at, unsigned int count)
{
	for (; count && at < sample->size; at += 2)
		count -= sample->bytes[at] != SYNC_BYTE;
	return at;
}

static int try_port(unsigned int allowed, const struct sample *sample, struct trial *best,
		    struct cst_error **error)
{
	const uint8_t *sync = memmem(sample->bytes, sample->size, full_sync, sizeof(full_sync));

	if (sync && try(CST_FRAMING_TPIU, sync - sample->bytes, allowed, sample, best, error) < 0)
		return -1;
	for (unsigned int i = 0; !sync && i < FRAME_SIZE; i++)
		if (try(CST_FRAMING_TPIU, skip_pairs(sample, i % 2, i / 2), allowed, sample, best,
			error) < 0)
			return -1;
	return try(CST_FRAMING_DSTREAM, 0, allowed, sample, best, error);
}

static int choose(unsigned int allowed, const struct sample *sample, struct trial *best,
		  struct cst_error **error)
{
	bool has_syncs = memmem(sample->bytes, sample->size, full_sync + 2, 2) != NULL;
	struct trial plain = { 0 };

	*best = plain;
	if (try(CST_FRAMING_MEMORY, 0, allowed, sample, best, error) < 0 ||
	    ((has_syncs || !best->framing) && try_port(allowed, sample, best, error) < 0))
		return -1;
	for (size_t start = 1; start < FRAME_SIZE; start++)
		if (try(CST_FRAMING_MEMORY, start, allowed, sample, best, error) < 0)
			return -1;
	if (try(CST_FRAMING_NONE, 0, allowed, sample, &plain, error) < 0)
		return -1;
	if (plain.framing && is_unformatted(&plain, best))
		*best = plain;
	return 0;
}

/* A buffer that never filled holds zeros, and an idle port sends only syncs. */
static bool is_idle(const struct sample *sample)
{
	for (size_t i = 0; i < sample->size; i++)
		if (sample->bytes[i] && (sample->bytes[i] & 0x7f) != 0x7f)
			return false;
	return true;
}

/* The start of @best becomes an offset within the fragment. */
static int search(const struct cst_capture *capture, unsigned int allowed, struct sample *sample,
		  uint8_t *bytes, struct trial *best, struct cst_error **error)
{
	uint64_t size = last_fragment(capture)->size, offset = 0;
	int tried = 0;

	do {
		ssize_t got = read_sample(capture, offset, bytes, error);
		struct trial trial;

		if (got < 0)
			return -1;
		sample->size = got;
		if (offset && is_idle(sample))
			continue;
		if (choose(allowed, sample, &trial, error) < 0)
			return -1;
		trial.start += offset;
		if (trial.syncs || is_better(&trial, best))
			*best = trial;
		tried++;
	} while ((offset += SAMPLE_SIZE) < size && !best->syncs && tried < MAX_SAMPLES);
	return 0;
}

/* Counts back from the frame at *@start to the first whole one, past any half-word syncs. */
static int find_first_port_frame(const struct cst_capture *capture, uint8_t *bytes, size_t *start,
				 struct cst_error **error)
{
	size_t after_pair[FRAME_SIZE / 2] = { *start % 2 };
	uint64_t pairs = 0;

	for (uint64_t offset = 0; offset < *start; offset += SAMPLE_SIZE) {
		ssize_t got = read_sample(capture, offset, bytes, error);

		if (got < 0)
			return -1;
		for (size_t i = *start % 2; i < (size_t)got && offset + i < *start; i += 2)
			if (bytes[i] != SYNC_BYTE && ++pairs < COUNT_OF(after_pair))
				after_pair[pairs] = offset + i + 2;
	}
	*start = after_pair[pairs % COUNT_OF(after_pair)];
	return 0;
}

static void drop_start(struct cst_capture *capture, uint64_t count)
{
	struct fragment *fragment = last_fragment(capture);

	for (uint32_t i = 0; i < fragment->extent_count; i++) {
		struct extent *extent = &capture->extents.items[fragment->first_extent + i];
		uint64_t part = MIN(count, extent->size);

		extent->offset += part;
		extent->size -= part;
		fragment->size -= part;
		count -= part;
	}
}

int framing_rate(const struct cst_capture *capture, unsigned int allowed,
		 const struct cst_unit *unit, struct trial *best, struct cst_error **error)
{
	const struct buffer *buffer = &capture->buffers.items[last_fragment(capture)->buffer];
	cleanup_free uint8_t *bytes = malloc(SAMPLE_SIZE);
	struct sample sample = { .bytes = bytes };

	*best = (struct trial){ 0 };
	if (!bytes)
		return error_no_memory(error);
	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		sample.units[id] = unit;
	array_for_each(index, &buffer->sources) {
		const struct cst_source *source = &capture->sources.items[*index].public;

		sample.units[0] = sample.units[source->trace_id] = &source->unit;
	}
	if (search(capture, allowed, &sample, bytes, best, error) < 0)
		return -1;
	if (best->framing == CST_FRAMING_TPIU)
		return find_first_port_frame(capture, bytes, &best->start, error);
	best->start %= FRAME_SIZE;
	return 0;
}

void framing_apply(struct cst_capture *capture, const struct trial *best)
{
	struct buffer *buffer = &capture->buffers.items[last_fragment(capture)->buffer];

	if (best->syncs && clean_periods(best) <= 0)
		capture_warn(capture,
			     "%s does not read cleanly in the framing '%s'; check the protocol, "
			     "the registers and --framing",
			     buffer->name, manifest_framing_names[best->framing]);
	buffer->framing = best->framing;
	drop_start(capture, best->start);
}

int framing_find(struct cst_capture *capture, unsigned int allowed, struct cst_error **error)
{
	const struct buffer *buffer = &capture->buffers.items[last_fragment(capture)->buffer];
	struct trial best;

	if (buffer->sources.count == 0)
		return 0;
	if (buffer->sources.count > 1)
		allowed &= ~FRAMING_BIT(CST_FRAMING_NONE);
	if (!allowed)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the buffer %s has several sources, so it cannot be unformatted",
				 buffer->name);
	if (framing_rate(capture, allowed, NULL, &best, error) < 0)
		return -1;
	framing_apply(capture, &best);
	return 0;
}

bool framing_has_port_syncs(const struct cst_capture *capture)
{
	cleanup_free uint8_t *bytes = malloc(SAMPLE_SIZE);
	ssize_t size = bytes ? read_sample(capture, 0, bytes, NULL) : -1;
	struct frame_census census;

	if (size < 0 || !memmem(bytes, size, full_sync + 2, 2))
		return false;
	frame_census_init(&census, CST_FRAMING_MEMORY);
	frame_census_add(&census, bytes, size);
	/* That ID is forbidden, because it is how a sync starts. */
	return census.bytes[TRACE_ID_COUNT - 1] > 0;
}
