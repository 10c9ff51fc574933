/* SPDX-License-Identifier: Apache-2.0 */
/* A toy server. Of its 4,000 requests, three are slow, and each for another reason. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { REQUESTS = 4000, SLOTS = 65536, REPLY_LINES = 128, PAGE = 4096 };

static unsigned int slots[SLOTS];
static char *replies;

KEPT static unsigned int parse(int id)
{
	char line[32];
	unsigned int key = 0;

	snprintf(line, sizeof(line), "GET /item/%04d", id);
	for (const char *at = line; *at; at++)
		key = key * 131 + *at;
	return key;
}

KEPT static void age_entries(void)
{
	for (int i = 0; i < SLOTS; i++)
		slots[i] /= 2;
}

KEPT static void remember(unsigned int key, int id)
{
	slots[key % SLOTS]++;
	if (id == 1500)
		age_entries();
}

KEPT static void ask_backend(int id)
{
	if (id == 2500)
		usleep(5000);
}

/* A wide reply runs the same instructions, and takes a page fault for each line. */
KEPT static void reply(int id)
{
	size_t width = 1 + (size_t)(id == 3500) * PAGE;

	for (size_t line = 0; line < REPLY_LINES; line++)
		replies[line * width] = '\n';
}

KEPT static void handle(int id)
{
	remember(parse(id), id);
	ask_backend(id);
	reply(id);
}

int main(void)
{
	replies = mmap(NULL, (REPLY_LINES + 1) * (size_t)PAGE, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (replies == MAP_FAILED)
		return 1;
	for (int id = 1; id <= REQUESTS; id++)
		handle(id);
	return 0;
}
