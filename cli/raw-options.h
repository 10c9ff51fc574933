/* SPDX-License-Identifier: Apache-2.0 */
/* The options that describe a raw buffer. They are a part of reading_argp, with the same input. */
#pragma once

#include <argp.h>

extern const struct argp raw_argp;
