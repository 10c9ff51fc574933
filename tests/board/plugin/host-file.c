/* SPDX-License-Identifier: Apache-2.0 */
#include "host-file.h"

#include "machine.h"

void host_file_append(struct host_file *file, const void *bytes, size_t size)
{
	if (!file->path)
		return;
	if (!file->stream && (file->stream = fopen(file->path, "abe")))
		setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	if (!file->stream || fwrite_unlocked(bytes, size, 1, file->stream) != 1)
		machine_fail("cannot write %s: %m", file->path);
}

void host_file_close(struct host_file *file)
{
	if (file->stream && fclose(file->stream))
		machine_fail("cannot write %s: %m", file->path);
	file->stream = NULL;
}
