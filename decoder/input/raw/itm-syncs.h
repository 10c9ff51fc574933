/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "decoder/input/capture.h"

/*
 * ITMTCR can have syncs on while the DWT asks for none. This turns them off for each ITM whose
 * trace reads better without waiting for one.
 */
int itm_syncs_check(struct cst_capture *capture, struct cst_error **error);
