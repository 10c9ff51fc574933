/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps indexes in the user's cache. Nothing here fails: an index that is not there is built again.
 */
#pragma once

#include "decoder/input/capture.h"

#define NO_CACHE_KEY 0

/*
 * Stands for all that an index depends on: this build of the library, the trace, every image's file
 * and the options. NO_CACHE_KEY for a capture that cannot be known again, as one from a pipe.
 */
uint64_t index_cache_key(const struct cst_capture *capture);

/* A new copy of the bytes, or NULL. */
uint8_t *index_cache_read(uint64_t key, size_t *size);
void index_cache_write(uint64_t key, const uint8_t *bytes, size_t size);
