/* SPDX-License-Identifier: Apache-2.0 */
/* `stopwatch NAME COMMAND...` runs the command, and appends "NAME SECONDS" to ./figures. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double start = now();
	int status;
	pid_t child;

	if (argc < 3 || posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) ||
	    waitpid(child, &status, 0) < 0 || status)
		return 1;
	double seconds = now() - start;
	FILE *figures = fopen("figures", "ae");

	return !figures || fprintf(figures, "%s %.6f\n", argv[1], seconds) < 0 || fclose(figures);
}
