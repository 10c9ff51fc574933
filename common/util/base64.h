/* SPDX-License-Identifier: Apache-2.0 */
/* How YAML holds a name that is not UTF-8. */
#pragma once

#include <stdbool.h>

/* A new string, or NULL when memory runs out. */
char *base64_encode(const char *text);
/* In place. False for anything but the encoding of a string. */
bool base64_decode(char *text);
