/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/protocols.h"

const struct protocol *protocol_find(enum cst_protocol protocol)
{
	switch (protocol) {
	case CST_PROTOCOL_ETM4:
	case CST_PROTOCOL_ETE:
		return &etm4_protocol;
	case CST_PROTOCOL_ETM3:
		return &etm3_protocol;
	case CST_PROTOCOL_PTM:
		return &ptm_protocol;
	case CST_PROTOCOL_STM:
		return &stm_protocol;
	case CST_PROTOCOL_ITM:
		return &itm_protocol;
	default:
		return NULL;
	}
}
