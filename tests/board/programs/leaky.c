/* SPDX-License-Identifier: Apache-2.0 */
/* Leaks 123 bytes. LeakSanitizer finds that out by stopping the program with ptrace. */
#include <stdlib.h>

static void *volatile block;

int main(void)
{
	/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
	for (int i = 0; i < 2; i++)
		block = malloc(123);
	return 0;
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
}
