/* SPDX-License-Identifier: Apache-2.0 */
/* The table of handlers that a Cortex-M's firmware starts with. */
#pragma once

#include <cstrace/capture.h>

/* The symbol of the handler for exception @number, not demangled; NULL if no image says. */
const char *vector_table_handler(const struct cst_capture *capture, unsigned int number);
