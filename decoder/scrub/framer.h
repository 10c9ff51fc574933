/* SPDX-License-Identifier: Apache-2.0 */
/* Packs one source's bytes into a formatter's 16-byte frames, as a sink would have. */
#pragma once

#include "decoder/scrub/scrubber.h"

/*
 * Moves whole frames' worth from @bytes to the end of @frames, and with @is_last the rest too. The
 * first frame names @trace_id. False when memory runs out.
 */
bool framer_pack(byte_list *bytes, uint8_t trace_id, bool is_last, byte_list *frames);
