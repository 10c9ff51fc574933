/* SPDX-License-Identifier: Apache-2.0 */
/* The build attributes that Arm's compilers put in a 32-bit ELF file. */
#pragma once

#include <cstrace/unit.h>

/* CST_PROFILE_AUTO if the file does not say. */
enum cst_profile build_attributes_profile(const char *path);
