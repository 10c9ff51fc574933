/* SPDX-License-Identifier: Apache-2.0 */
/* ETMv3 and PTM. PTM kept most of ETMv3's packets, so the two have one state. */
#pragma once

#include "decoder/protocol/protocol.h"

/* Each value is how many low address bits a branch packet leaves out. */
enum etm3_instruction_set { ETM3_JAZELLE, ETM3_THUMB, ETM3_ARM };

struct etm3_config {
	uint8_t context_id_size;
	uint8_t timestamp_width;
	bool has_gray_timestamps;
	bool is_cycle_accurate;
	bool is_m_profile;
	bool has_short_exceptions; /* the alternative branch encoding, which is PTM's only one */
	bool has_hyp;
	bool splits_thumb; /* it gives a 32-bit Thumb instruction two atoms */
	bool has_data_packets, has_data_addresses, is_data_only;
	bool is_listing;
};

struct etm3 {
	uint64_t timestamp; /* as it is sent, which can be in Gray code */
	uint64_t idle_cycles; /* of ETMv3, since the last instruction */
	uint32_t address; /* the last one sent */
	struct etm3_config config;
	uint8_t instruction_set;
	bool is_thumb_ee, is_non_secure, is_hyp;
	bool is_aligned;
	bool has_address; /* an I-sync has come */
	bool can_cancel; /* ETMv3's last instruction is not yet certain */
};

extern const struct protocol etm3_protocol, ptm_protocol;
