/* SPDX-License-Identifier: Apache-2.0 */
/* `reload LIBRARY...` opens, calls and closes each in turn, and prints where its function was. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
	struct timespec now;

	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		unsigned (*run)(unsigned) = library ? dlsym(library, "plugin_run") : NULL;

		if (!run)
			return 1;
		run(100);
		printf("%p\n", (void *)run);
		dlclose(library);
	}
	/* This runs in the vDSO. */
	return clock_gettime(CLOCK_MONOTONIC, &now);
}
