/* SPDX-License-Identifier: Apache-2.0 */
#include "tpiu.h"

#include "bus.h"
#include "etm.h"
#include "host-file.h"
#include "sink-registers.h"

enum { FRAMES_BETWEEN_SYNCS = 16 };

static struct host_file probe;

void tpiu_attach_probe(const char *path)
{
	probe.path = path;
}

bool tpiu_is_running(const struct device *tpiu)
{
	return !(REGISTER(tpiu, FFSR) & FFSR_STOPPED);
}

static void send_frame(const struct formatter *formatter)
{
	static const uint8_t frame_sync[] = { 0xff, 0xff, 0xff, 0x7f };

	if (formatter->frame_count % FRAMES_BETWEEN_SYNCS == 0)
		host_file_append(&probe, frame_sync, sizeof(frame_sync));
	host_file_append(&probe, formatter->frame, FRAME_BYTES);
}

void tpiu_start(struct device *tpiu)
{
	REGISTER(tpiu, FFSR) = 0;
	bus_reroute();
}

void tpiu_reset(struct device *tpiu)
{
	tpiu->formatter = (struct formatter){ .emit = send_frame };
	REGISTER(tpiu, FFSR) = FFSR_STOPPED;
}

void tpiu_write(struct device *tpiu, unsigned offset, uint32_t value)
{
	if (offset != FFCR)
		return;
	if (value & FFCR_FLUSH) {
		etm_flush_all();
		formatter_flush(&tpiu->formatter);
		host_file_close(&probe);
		tpiu_reset(tpiu);
	}
	REGISTER(tpiu, FFCR) = value & ~FFCR_FLUSH;
}
