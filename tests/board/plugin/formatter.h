/* SPDX-License-Identifier: Apache-2.0 */
/* Packs the bytes of several sources into 16-byte CoreSight frames. */
#pragma once

#include <stdint.h>

#define FRAME_BYTES 16

/* Zero all but @emit and @sink to start. */
struct formatter {
	void (*emit)(const struct formatter *formatter);
	struct device *sink;
	uint8_t frame[FRAME_BYTES];
	uint8_t id;
	unsigned fill;
	unsigned frame_count; /* before this one */
};

void formatter_put(struct formatter *formatter, uint8_t id, uint8_t byte);

/* Completes the last frame with padding. */
void formatter_flush(struct formatter *formatter);
