/* SPDX-License-Identifier: Apache-2.0 */
/* Packs the bytes of trace sources into 16-byte CoreSight frames. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct formatter {
	FILE *file;
	uint8_t id, frame[16];
	unsigned int slot, frames;
};

void formatter_put(struct formatter *formatter, uint8_t id, uint8_t byte);
/* Fills the last frame under the null ID. */
void formatter_flush(struct formatter *formatter);
