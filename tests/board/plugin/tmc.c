/* SPDX-License-Identifier: Apache-2.0 */
#include "tmc.h"

#include <string.h>

#include "etm.h"
#include "sink-registers.h"

enum { MODE = 0x028, RRPHI = 0x038, RWPHI = 0x03c, AXICTL = 0x110, DBALO = 0x118, DBAHI = 0x11c };
enum { STS_READY = 4, STS_FORMATTER_EMPTY = 8, STS_EMPTY = 16 };
enum { MODE_CIRCULAR = 0, AXICTL_SCATTER_GATHER = 1 << 7, ETF_BYTES = 0x10000 };
/* An entry of a scatter-gather table has a page's number above these four bits. */
enum { ENTRY_TYPE = 3, ENTRY_LAST = 1, ENTRY_LINK = 3, ENTRY_SHIFT = 4, PAGE_BYTES = 0x1000 };

bool tmc_is_running(const struct device *tmc)
{
	return !(REGISTER(tmc, STS) & STS_READY);
}

bool tmc_is_link(const struct device *tmc)
{
	return REGISTER(tmc, MODE) != MODE_CIRCULAR;
}

static bool is_scattered(const struct device *tmc)
{
	return tmc->kind == ETR && REGISTER(tmc, AXICTL) & AXICTL_SCATTER_GATHER;
}

static uint64_t base_of(const struct device *tmc)
{
	return tmc->kind == ETR ? register_get_pair(tmc, DBALO, DBAHI) : 0;
}

/* Gives the next page of data in the table. After the last, there is no next entry. */
static uint64_t take_page(struct device *tmc)
{
	for (;;) {
		uint32_t entry = *(uint32_t *)machine_memory(tmc->next_table_entry, sizeof(entry));
		uint64_t page = (uint64_t)(entry >> ENTRY_SHIFT) * PAGE_BYTES;

		if ((entry & ENTRY_TYPE) == ENTRY_LINK) {
			tmc->next_table_entry = page;
			continue;
		}
		tmc->next_table_entry = (entry & ENTRY_TYPE) == ENTRY_LAST
						? 0
						: tmc->next_table_entry + sizeof(entry);
		return page;
	}
}

static uint64_t rewind_buffer(struct device *tmc)
{
	tmc->next_table_entry = base_of(tmc);
	return is_scattered(tmc) ? take_page(tmc) : base_of(tmc);
}

static uint64_t advance(struct device *tmc, uint64_t pointer)
{
	pointer += FRAME_BYTES;
	if (is_scattered(tmc)) {
		if (pointer % PAGE_BYTES)
			return pointer;
		if (tmc->next_table_entry)
			return take_page(tmc);
	} else if (pointer - base_of(tmc) < REGISTER(tmc, RSZ) * 4ull) {
		return pointer;
	}
	REGISTER(tmc, STS) |= STS_FULL;
	return rewind_buffer(tmc);
}

static void store_frame(const struct formatter *formatter)
{
	struct device *tmc = formatter->sink;
	uint64_t pointer = register_get_pair(tmc, RWP, RWPHI);

	memcpy(tmc->ram ? tmc->ram + (pointer & (ETF_BYTES - FRAME_BYTES))
			: machine_memory(pointer, FRAME_BYTES),
	       formatter->frame, FRAME_BYTES);
	pointer = advance(tmc, pointer);
	register_set_pair(tmc, RWP, RWPHI, pointer);
	REGISTER(tmc, STS) &= ~STS_EMPTY;
	if (REGISTER(tmc, STS) & STS_FULL)
		register_set_pair(tmc, RRP, RRPHI, pointer);
}

static void start(struct device *tmc)
{
	uint64_t first = rewind_buffer(tmc);

	tmc->formatter = (struct formatter){ .emit = store_frame, .sink = tmc };
	register_set_pair(tmc, RRP, RRPHI, first);
	register_set_pair(tmc, RWP, RWPHI, first);
	REGISTER(tmc, STS) = STS_EMPTY;
	REGISTER(tmc, FFSR) = 0;
}

static void stop(struct device *tmc)
{
	if (!tmc_is_running(tmc))
		return;
	formatter_flush(&tmc->formatter);
	REGISTER(tmc, STS) |= STS_READY | STS_FORMATTER_EMPTY;
	REGISTER(tmc, FFSR) = FFSR_STOPPED;
	tmc->unread = REGISTER(tmc, STS) & STS_FULL ? ETF_BYTES : REGISTER(tmc, RWP);
}

void tmc_write(struct device *tmc, unsigned offset, uint32_t value)
{
	if (offset == STS || offset == RRD || offset == FFSR || (tmc->kind == ETF && offset == RSZ))
		return;
	if (offset == FFCR && value & FFCR_FLUSH) {
		etm_flush_all();
		if (value & FFCR_STOP_ON_FLUSH)
			stop(tmc);
		value &= ~FFCR_FLUSH;
	} else if (offset == CTL && !(value & CTL_CAPTURE)) {
		stop(tmc);
	} else if (offset == CTL && !(REGISTER(tmc, CTL) & CTL_CAPTURE)) {
		start(tmc);
	} else if (offset == RRP) {
		tmc->unread = (REGISTER(tmc, RWP) - value) % ETF_BYTES;
	}
	REGISTER(tmc, offset) = value;
}

uint32_t tmc_read(struct device *tmc, unsigned offset)
{
	uint32_t word = UINT32_MAX;

	if (offset != RRD)
		return REGISTER(tmc, offset);
	if (tmc->ram && tmc->unread) {
		memcpy(&word, tmc->ram + (REGISTER(tmc, RRP) & (ETF_BYTES - 4)), sizeof(word));
		REGISTER(tmc, RRP) = (REGISTER(tmc, RRP) + 4) % ETF_BYTES;
		tmc->unread -= 4;
	}
	return word;
}

void tmc_reset(struct device *tmc)
{
	if (tmc->kind == ETF) {
		tmc->ram = machine_allocate(ETF_BYTES);
		REGISTER(tmc, RSZ) = ETF_BYTES / 4;
	}
	REGISTER(tmc, STS) = STS_EMPTY;
	stop(tmc);
}
