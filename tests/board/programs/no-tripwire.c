/* SPDX-License-Identifier: Apache-2.0 */
/* Preloaded, this hides the signal by which `record` learns that the kernel is 6.10 or later. */
#include <signal.h>
#include <stdlib.h>

__attribute__((constructor)) static void spare_the_command(void)
{
	unsetenv("LD_PRELOAD");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sigtimedwait(const sigset_t *signals, siginfo_t *signal, const struct timespec *timeout)
{
	return -1;
}
