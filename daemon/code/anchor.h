/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeps the memory of a process readable after it has exited, crashed or called exec. The kernel
 * reports those only once it has let go of the memory, so it would be too late to read it then.
 *
 * A read of /proc/PID/mem holds the memory for as long as it lasts. So a thread of ours reads one
 * byte into a page of a userfaultfd that nobody serves, and waits there. The process feels nothing,
 * and the wait ends when the descriptor is closed, as it is if the recorder dies.
 */
#pragma once

#include <stdint.h>

/*
 * @memory is the open /proc/PID/mem, and @address is mapped there. Returns a descriptor to close
 * when the memory may go, or -1. It needs CAP_SYS_PTRACE and CONFIG_USERFAULTFD.
 */
int anchor_drop(int memory, uint64_t address);
