/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/macros.h"

/* The client brings in libcurl and some thirty other libraries, so it is not linked. */
#define LIBRARY "libdebuginfod.so.1"

/* A length of 0 says that the ID is hexadecimal text. Returns a descriptor, or a negative errno. */
typedef int finder(void *client, const unsigned char *build_id, int length, char **path);

static void load(struct debuginfod *debuginfod)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *(*begin)(void);

	debuginfod->has_tried_loading = true;
	if (!urls || !urls[strspn(urls, " ")])
		return;
#ifndef STATIC_PROGRAMS
	/* libcurl's threads and handlers cannot be unloaded safely. */
	debuginfod->library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
#endif
	begin = debuginfod->library ? dlsym(debuginfod->library, "debuginfod_begin") : NULL;
	debuginfod->client = begin ? begin() : NULL;
	if (!debuginfod->client)
		debuginfod->problem = "DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded";
}

char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_kind kind,
		       const char *build_id)
{
	static const char *const names[] = { "debuginfod_find_executable",
					     "debuginfod_find_debuginfo" };
	char *path = NULL;
	finder *find;
	int fd;

	if (!build_id || !build_id[0] || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	if (!debuginfod->has_tried_loading)
		load(debuginfod);
	if (!debuginfod->client || debuginfod->problem ||
	    !(find = dlsym(debuginfod->library, names[kind])))
		return NULL;
	fd = find(debuginfod->client, (const unsigned char *)build_id, 0, &path);
	if (fd >= 0) {
		close(fd);
		return path;
	}
	/* Each further image would wait as long for a server that is down. */
	if (fd == -ETIME || fd == -ETIMEDOUT || fd == -ECONNREFUSED || fd == -EHOSTUNREACH)
		debuginfod->problem = "no server in DEBUGINFOD_URLS answers";
	return NULL;
}

void debuginfod_close(struct debuginfod *debuginfod)
{
	void (*end)(void *) =
		debuginfod->client ? dlsym(debuginfod->library, "debuginfod_end") : NULL;

	if (end)
		end(debuginfod->client);
	if (debuginfod->library)
		dlclose(debuginfod->library);
}
