/* SPDX-License-Identifier: Apache-2.0 */
/* STM, whose protocol is MIPI's STPv2: a stream of nibbles, the low one of each byte first. */
#pragma once

#include "decoder/protocol/protocol.h"

struct stm {
	uint64_t timestamp; /* as it is sent, which can be in Gray code */
	uint16_t master, channel;
	bool has_gray_timestamps;
	bool is_aligned;
	bool is_mid_byte; /* the last packet ended in a low nibble */
};

extern const struct protocol stm_protocol;
