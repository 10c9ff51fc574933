/* SPDX-License-Identifier: Apache-2.0 */
/* The guest's ties to the host: its shared folders, and word that it has been resumed. */
#pragma once

#include <stdbool.h>

void host_link_install(bool resumed);
