/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/tracepoint.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/util/file.h"
#include "common/util/text.h"

enum { MAX_FORMAT_SIZE = 16 << 10 };
/* From linux/mount.h, which clashes with the C library's headers. */
enum { MOUNT_CLOSE_ON_EXEC = 1, MOUNT_CREATE = 6 };

static bool number_after(const char *text, const char *label, unsigned int *number)
{
	const char *at = text ? strstr(text, label) : NULL;

	if (at)
		*number = strtoul(at + strlen(label), NULL, 10);
	return at;
}

bool tracepoint_offset(const char *format, const char *field, unsigned int *offset)
{
	return number_after(strstr(format, field), "offset:", offset);
}

/* A mount that is attached nowhere, and so changes nothing for anyone else. Needs Linux 5.2. */
static int mount_tracefs_privately(void)
{
	cleanup_close int context = syscall(SYS_fsopen, "tracefs", MOUNT_CLOSE_ON_EXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, MOUNT_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return syscall(SYS_fsmount, context, MOUNT_CLOSE_ON_EXEC, 0);
}

char *tracepoint_format(const char *name, unsigned int *id, struct cst_error **error)
{
	cleanup_close int tracefs = access("/sys/kernel/tracing/events", F_OK) == 0
					    ? open("/sys/kernel/tracing", O_PATH | O_CLOEXEC)
					    : mount_tracefs_privately();
	cleanup_free char *path = text_format("events/%s/format", name);
	cleanup_free char *format =
		path ? file_read_text(tracefs, path, MAX_FORMAT_SIZE, NULL, NULL) : NULL;

	if (number_after(format, "ID:", id))
		return TAKE(format);
	error_set(error, CST_ERROR_UNSUPPORTED, "cannot read /sys/kernel/tracing/events/%s/format",
		  name);
	error_hint(error, "use a kernel with CONFIG_EVENT_TRACING, and `mount -t tracefs tracefs "
			  "/sys/kernel/tracing`");
	return NULL;
}
