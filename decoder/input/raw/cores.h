/* SPDX-License-Identifier: Apache-2.0 */
/* The trace units of common cores. */
#pragma once

#include <stdbool.h>

#include <cstrace/unit.h>

#include "common/util/error.h"

#define REGISTER_BIT(id) (1U << (id))

/* Fills @unit with the ID registers of that core's unit. False if the name is unknown. */
bool core_unit(const char *name, struct cst_unit *unit);
/* The registers that a core fixes for a unit of @protocol, as opposed to those that are set. */
uint32_t core_registers(enum cst_protocol protocol);
/* Says that @name is unknown, and lists those that are known. Returns -1. */
int core_refuse_name(const char *name, struct cst_error **error);
