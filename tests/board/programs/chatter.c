/* SPDX-License-Identifier: Apache-2.0 */
/* chatter ROUNDS: two threads take turns through pipes, with a little sorting and a file's status.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NUMBERS = 24 };

static int there[2], back[2];

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void *sort_requests(void *unused)
{
	int numbers[NUMBERS];

	while (read(there[0], numbers, sizeof(numbers)) > 0) {
		qsort(numbers, NUMBERS, sizeof(*numbers), compare);
		if (write(back[1], numbers, sizeof(numbers)) < 0)
			break;
	}
	return unused;
}

int main(int argc, char **argv)
{
	unsigned int seed = 1;
	int numbers[NUMBERS];
	struct stat status;
	pthread_t sorter;

	if (argc != 2 || pipe(there) || pipe(back) ||
	    pthread_create(&sorter, NULL, sort_requests, NULL))
		return 1;
	for (long round = strtol(argv[1], NULL, 0); round > 0; round--) {
		for (int i = 0; i < NUMBERS; i++)
			numbers[i] = rand_r(&seed) % 1000;
		if (write(there[1], numbers, sizeof(numbers)) < 0 ||
		    read(back[0], numbers, sizeof(numbers)) < 0 || stat(argv[0], &status) < 0)
			return 1;
	}
	return 0;
}
