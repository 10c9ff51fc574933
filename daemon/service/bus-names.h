/* SPDX-License-Identifier: Apache-2.0 */
/* Where the service is on the system bus. */
#pragma once

#define BUS_NAME "org.cstrace.Recorder1"
#define BUS_PATH "/org/cstrace/Recorder1"
#define BUS_INTERFACE BUS_NAME
#define BUS_ERROR_FAILED BUS_NAME ".Error.Failed"
#define BUS_ERROR_NOT_RECORDING BUS_NAME ".Error.NotRecording"

/* Path, seconds since 1970, trigger, bytes, cause. */
#define BUS_CAPTURE_TYPE "(sxsts)"
