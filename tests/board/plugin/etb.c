/* SPDX-License-Identifier: Apache-2.0 */
#include "etb.h"

#include <string.h>

#include "etm.h"
#include "sink-registers.h"

/* Its size and pointers count 32-bit words. */
enum { RWD = 0x024, WORDS = 0x2000 };

bool etb_is_running(const struct device *etb)
{
	return !(REGISTER(etb, FFSR) & FFSR_STOPPED);
}

/* The word at a pointer, which moves on. */
static uint8_t *take_word(struct device *etb, unsigned pointer)
{
	unsigned index = REGISTER(etb, pointer) % WORDS;

	REGISTER(etb, pointer) = (index + 1) % WORDS;
	return etb->ram + 4 * index;
}

static void store_frame(const struct formatter *formatter)
{
	struct device *etb = formatter->sink;

	for (unsigned i = 0; i < FRAME_BYTES; i += 4) {
		memcpy(take_word(etb, RWP), formatter->frame + i, 4);
		if (!REGISTER(etb, RWP))
			REGISTER(etb, STS) |= STS_FULL;
	}
}

static void start(struct device *etb)
{
	etb->formatter = (struct formatter){ .emit = store_frame, .sink = etb };
	REGISTER(etb, STS) = 0;
	REGISTER(etb, FFSR) = 0;
}

static void stop(struct device *etb)
{
	formatter_flush(&etb->formatter);
	REGISTER(etb, FFSR) = FFSR_STOPPED;
}

void etb_write(struct device *etb, unsigned offset, uint32_t value)
{
	if (offset == RSZ || offset == STS || offset == RRD || offset == FFSR)
		return;
	if (offset == RWD) {
		memcpy(take_word(etb, RWP), &value, sizeof(value));
	} else if (offset == FFCR && value & FFCR_FLUSH) {
		etm_flush_all();
		if (value & FFCR_STOP_ON_FLUSH)
			stop(etb);
		value &= ~FFCR_FLUSH;
	} else if (offset == CTL && !(value & CTL_CAPTURE)) {
		stop(etb);
	} else if (offset == CTL && !(REGISTER(etb, CTL) & CTL_CAPTURE)) {
		start(etb);
	}
	REGISTER(etb, offset) = value;
}

uint32_t etb_read(struct device *etb, unsigned offset)
{
	uint32_t word = REGISTER(etb, offset);

	if (offset == RRD)
		memcpy(&word, take_word(etb, RRP), sizeof(word));
	return word;
}

void etb_reset(struct device *etb)
{
	etb->ram = machine_allocate(4 * WORDS);
	REGISTER(etb, RSZ) = WORDS;
	stop(etb);
}
