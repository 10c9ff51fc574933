/* SPDX-License-Identifier: Apache-2.0 */
#include "sinks.h"

#include <string.h>

#include "etm.h"
#include "formatter.h"
#include "host-file.h"

enum { FUNNEL_CTL = 0x000, IDFILTER_TPIU = 0x000, IDFILTER_ETR = 0x004 };
enum {
	RSZ = 0x004,
	STS = 0x00c,
	RRD = 0x010,
	RRP = 0x014,
	RWP = 0x018,
	CTL = 0x020,
	MODE = 0x028,
	DBALO = 0x118,
	FFSR = 0x300,
	FFCR = 0x304,
};
enum { STS_FULL = 1, STS_READY = 4, STS_FORMATTER_EMPTY = 8, STS_EMPTY = 16 };
enum { FFCR_FLUSH = 1 << 6, FFCR_STOP_ON_FLUSH = 1 << 12, FFSR_STOPPED = 2 };
enum { MODE_CIRCULAR = 0, ETF_BYTES = 0x10000, FRAMES_BETWEEN_SYNCS = 16 };

static uint8_t etf_ram[ETF_BYTES];
static uint32_t etf_unread; /* bytes that RRD has still to deliver */
static struct formatter formatters[DEVICE_COUNT];
static struct host_file probe;

static bool is_running(enum device tmc)
{
	return !(register_get(tmc, STS) & STS_READY);
}

static uint32_t buffer_base(enum device tmc)
{
	return tmc == ETR ? register_get(ETR, DBALO) : 0;
}

static void store_frame(const struct formatter *formatter)
{
	enum device tmc = formatter - formatters;
	uint32_t pointer = register_get(tmc, RWP), status = register_get(tmc, STS) & ~STS_EMPTY;
	void *slot = tmc == ETF ? etf_ram + (pointer & (ETF_BYTES - FRAME_BYTES))
				: machine_memory(pointer, FRAME_BYTES);

	if (!slot)
		machine_fail("the ETR writes to %#x, which is not RAM", pointer);
	memcpy(slot, formatter->frame, FRAME_BYTES);
	pointer += FRAME_BYTES;
	if (pointer - buffer_base(tmc) >= register_get(tmc, RSZ) * 4) {
		pointer = buffer_base(tmc);
		status |= STS_FULL;
	}
	register_set(tmc, RWP, pointer);
	if (status & STS_FULL)
		register_set(tmc, RRP, pointer);
	register_set(tmc, STS, status);
}

static void send_frame(const struct formatter *formatter)
{
	static const uint8_t frame_sync[] = { 0xff, 0xff, 0xff, 0x7f };

	if (formatter->frame_count % FRAMES_BETWEEN_SYNCS == 0)
		host_file_append(&probe, frame_sync, sizeof(frame_sync));
	host_file_append(&probe, formatter->frame, FRAME_BYTES);
}

static bool replicator_passes(unsigned filter, uint8_t id)
{
	return !(register_get(REPLICATOR, filter) >> (id >> 4) & 1);
}

void sinks_put(unsigned cpu, uint8_t id, uint8_t byte)
{
	if (!(register_get(FUNNEL, FUNNEL_CTL) >> cpu & 1) || !is_running(ETF))
		return;
	if (register_get(ETF, MODE) == MODE_CIRCULAR) {
		formatter_put(&formatters[ETF], id, byte);
		return;
	}
	if (replicator_passes(IDFILTER_ETR, id) && is_running(ETR))
		formatter_put(&formatters[ETR], id, byte);
	/* The driver writes nothing to start a TPIU, so the replicator alone decides. */
	if (replicator_passes(IDFILTER_TPIU, id))
		formatter_put(&formatters[TPIU], id, byte);
}

/* The plugin learns of a load only afterwards, so the answer must be there beforehand. */
static void preload_etf_word(uint32_t unread)
{
	uint32_t word = UINT32_MAX;

	etf_unread = unread;
	if (unread)
		memcpy(&word, etf_ram + (register_get(ETF, RRP) & (ETF_BYTES - 4)), sizeof(word));
	register_set(ETF, RRD, word);
}

void sink_after_read(enum device device, unsigned offset)
{
	if (device != ETF || offset != RRD || !etf_unread)
		return;
	register_set(ETF, RRP, (register_get(ETF, RRP) + 4) % ETF_BYTES);
	preload_etf_word(etf_unread - 4);
}

static void start_tmc(enum device tmc)
{
	formatters[tmc] = (struct formatter){ .emit = store_frame };
	register_set(tmc, RRP, buffer_base(tmc));
	register_set(tmc, RWP, buffer_base(tmc));
	register_set(tmc, STS, STS_EMPTY);
	register_set(tmc, FFSR, 0);
}

static void stop_tmc(enum device tmc)
{
	if (!is_running(tmc))
		return;
	formatter_flush(&formatters[tmc]);
	register_set(tmc, STS, register_get(tmc, STS) | STS_READY | STS_FORMATTER_EMPTY);
	register_set(tmc, FFSR, FFSR_STOPPED);
	if (tmc == ETF)
		preload_etf_word(register_get(ETF, STS) & STS_FULL ? ETF_BYTES
								   : register_get(ETF, RWP));
}

static void flush(enum device sink, bool stop)
{
	for (unsigned cpu = 0; cpu < CPU_COUNT; cpu++)
		etm_flush(cpu);
	if (sink == TPIU) {
		formatter_flush(&formatters[TPIU]);
		formatters[TPIU] = (struct formatter){ .emit = send_frame };
		host_file_close(&probe);
	} else if (stop) {
		stop_tmc(sink);
	}
}

static void write_tmc(enum device tmc, unsigned offset, uint32_t value)
{
	if (offset == STS || offset == RRD || (tmc == ETF && offset == RSZ))
		return;
	if (offset == CTL && !(value & 1))
		stop_tmc(tmc);
	else if (offset == CTL && !(register_get(tmc, CTL) & 1))
		start_tmc(tmc);
	register_set(tmc, offset, value);
	if (tmc == ETF && offset == RRP)
		preload_etf_word((register_get(ETF, RWP) - value) % ETF_BYTES);
}

void sink_write(enum device sink, unsigned offset, uint32_t value)
{
	if (offset == FFCR) {
		if (value & FFCR_FLUSH)
			flush(sink, value & FFCR_STOP_ON_FLUSH);
		register_set(sink, FFCR, value & ~FFCR_FLUSH);
	} else if (sink != TPIU && offset != FFSR) {
		write_tmc(sink, offset, value);
	}
}

void sinks_attach_probe(const char *path)
{
	probe.path = path;
	formatters[TPIU].emit = send_frame;
}

void sinks_power_on(void)
{
	register_set(FUNNEL, FUNNEL_CTL, 0x300);
	register_set(TPIU, FFSR, FFSR_STOPPED);
	register_set(ETF, RSZ, ETF_BYTES / 4);
	register_set(ETF, STS, STS_EMPTY);
	register_set(ETR, STS, STS_EMPTY);
	stop_tmc(ETF);
	stop_tmc(ETR);
}
