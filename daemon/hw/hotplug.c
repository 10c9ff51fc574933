/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/hotplug.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

enum { KERNEL_GROUP = 1, MESSAGE_SIZE = 4096, QUEUE_SIZE = 4 << 20 };

int hotplug_open(struct cst_error **error)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	cleanup_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				      NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return error_from_errno(error, errno, "cannot listen for CPUs that come online");
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ QUEUE_SIZE }, sizeof(int));
	return take_fd(&fd);
}

/* A message is ACTION@PATH and then KEY=VALUE pairs, each ending in a zero byte. */
static bool has_pair(const char *message, size_t size, const char *pair)
{
	return memmem(message, size, pair, strlen(pair) + 1);
}

static bool is_good_news(const char *message, size_t size)
{
	if (has_pair(message, size, "SUBSYSTEM=cpu"))
		return has_pair(message, size, "ACTION=online");
	return has_pair(message, size, "SUBSYSTEM=coresight") &&
	       has_pair(message, size, "ACTION=add");
}

bool hotplug_read(int fd)
{
	char message[MESSAGE_SIZE];
	bool has_news = false;
	ssize_t size;

	/* After ENOBUFS, what was dropped may have been such news. */
	while ((size = recv(fd, message, sizeof(message), 0)) > 0 || (size < 0 && errno == ENOBUFS))
		has_news |= size < 0 || is_good_news(message, size);
	return has_news;
}
