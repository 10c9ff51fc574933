/* SPDX-License-Identifier: Apache-2.0 */
/* Where the kernel has put code that is not its own text. */
#pragma once

#include "daemon/hw/kcore.h"

typedef void kernel_area_visitor(void *context, const char *module, uint64_t address,
				 uint64_t size);

/* Visits the code, start-up code included, of each module that is about to start. */
void kernel_areas_of_new_modules(const struct kcore *kcore, kernel_area_visitor *visit,
				 void *context);
/* Whether the module is loaded, with its code within these addresses. */
bool kernel_areas_have_module(int root, const char *module, uint64_t address, uint64_t size);
/*
 * Visits the packs that hold BPF programs, given the address of the kernel's pack_list, with a
 * @module of "bpf". A seccomp filter has no symbol to be found by.
 */
void kernel_areas_of_bpf(const struct kcore *kcore, uint64_t list, kernel_area_visitor *visit,
			 void *context);
