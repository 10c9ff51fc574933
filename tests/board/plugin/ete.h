/* SPDX-License-Identifier: Apache-2.0 */
/* The system registers through which a kernel at EL2 reaches each CPU's ETE and TRBE. */
#pragma once

void ete_install(void);
