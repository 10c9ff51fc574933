/* SPDX-License-Identifier: Apache-2.0 */
/* Overwrites its own stack, and returns to nowhere. */
#include <string.h>

volatile size_t length = 256;
int attempts;

__attribute__((noinline)) static void fill(char *name)
{
	memset(name, 'A', length);
}

__attribute__((noinline)) static int greet(int visitor)
{
	char name[16];

	attempts += visitor;
	fill(name);
	return name[0];
}

__attribute__((noinline)) static int welcome(int visitor)
{
	return greet(visitor + 1) + 1;
}

int main(void)
{
	return welcome(41) + 1;
}
