/* SPDX-License-Identifier: Apache-2.0 */
/* Serves requests that all take the same time, but for one that sleeps. */
#include <stdio.h>
#include <unistd.h>

enum { REQUESTS = 4000, SLOW_REQUEST = 2345 };

static volatile unsigned sum;

__attribute__((noipa)) static void handle_request(int number)
{
	char line[32];

	snprintf(line, sizeof(line), "GET /%d/%x", number, sum);
	for (const char *at = line; *at; at++)
		sum = sum * 33 + *at;
	if (number == SLOW_REQUEST)
		usleep(50);
}

int main(void)
{
	for (int i = 1; i <= REQUESTS; i++)
		handle_request(i);
	return 0;
}
