/* SPDX-License-Identifier: Apache-2.0 */
/* The recorder's D-Bus interface. The bus's policy decides who may call it. */
#pragma once

#include "daemon/service/recorder.h"

struct bus;

/* Without a system bus it logs that and keeps trying. Fails if the name already has an owner. */
struct bus *bus_new(struct recorder *recorder, struct cst_error **error);
/* Sends the answers that are still queued. */
void bus_free(struct bus *bus);

DEFINE_CLEANUP(struct bus *, bus_free)
