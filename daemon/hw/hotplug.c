/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/hotplug.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "daemon/hw/clock.h"

enum { KERNEL_GROUP = 1, MESSAGE_SIZE = 4096, QUEUE_SIZE = 4 << 20 };

/*
 * Suspend takes CPUs offline and back without an announcement. But waking up counts as setting the
 * time of day, which a timer can be asked to report.
 */
struct hotplug {
	int epoll, announcements, timer;
	uint64_t time_suspended; /* since boot */
};

static uint64_t read_time_suspended(void)
{
	uint64_t awake = clock_nanoseconds(CLOCK_MONOTONIC);

	return clock_nanoseconds(CLOCK_BOOTTIME) - awake;
}

static bool watch(const struct hotplug *hotplug, int fd)
{
	struct epoll_event interest = { .events = EPOLLIN };

	return epoll_ctl(hotplug->epoll, EPOLL_CTL_ADD, fd, &interest) == 0;
}

static bool listen_to_kernel(struct hotplug *hotplug)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			NETLINK_KOBJECT_UEVENT);

	hotplug->announcements = fd;
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ QUEUE_SIZE }, sizeof(int));
	return watch(hotplug, fd);
}

/* A timer with no expiry time reports only that the clock was set. */
static bool listen_to_clock(struct hotplug *hotplug)
{
	hotplug->timer = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	return hotplug->timer >= 0 &&
	       timerfd_settime(hotplug->timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			       &(struct itimerspec){ 0 }, NULL) == 0 &&
	       watch(hotplug, hotplug->timer);
}

struct hotplug *hotplug_open(struct cst_error **error)
{
	CLEANUP(hotplug_free) struct hotplug *hotplug = malloc(sizeof(*hotplug));

	if (!hotplug) {
		error_no_memory(error);
		return NULL;
	}
	*hotplug = (struct hotplug){ epoll_create1(EPOLL_CLOEXEC), -1, -1, read_time_suspended() };
	if (hotplug->epoll >= 0 && listen_to_kernel(hotplug) && listen_to_clock(hotplug))
		return TAKE(hotplug);
	error_from_errno(error, errno, "cannot listen for CPUs that come online");
	return NULL;
}

void hotplug_free(struct hotplug *hotplug)
{
	if (!hotplug)
		return;
	close_at_exit(&hotplug->timer);
	close_at_exit(&hotplug->announcements);
	close_at_exit(&hotplug->epoll);
	free(hotplug);
}

int hotplug_fd(const struct hotplug *hotplug)
{
	return hotplug->epoll;
}

/* A message is ACTION@PATH and then KEY=VALUE pairs, each ending in a zero byte. */
static bool has_pair(const char *message, size_t size, const char *pair)
{
	return memmem(message, size, pair, strlen(pair) + 1);
}

static bool read_announcement(const char *message, size_t size, cpu_set_t *cpus)
{
	unsigned int cpu;

	if (sscanf(message, "online@/devices/system/cpu/cpu%4u", &cpu) == 1 && cpu < CPU_SETSIZE) {
		CPU_SET(cpu, cpus);
		return true;
	}
	return has_pair(message, size, "SUBSYSTEM=coresight") &&
	       has_pair(message, size, "ACTION=add");
}

static bool has_resumed(struct hotplug *hotplug)
{
	uint64_t before = hotplug->time_suspended, expiries;

	if (read(hotplug->timer, &expiries, sizeof(expiries)) >= 0 || errno != ECANCELED)
		return false;
	hotplug->time_suspended = read_time_suspended();
	return hotplug->time_suspended > before + MILLISECOND;
}

bool hotplug_read(struct hotplug *hotplug, cpu_set_t *cpus)
{
	bool is_any_cpu = has_resumed(hotplug), has_news = false;
	char message[MESSAGE_SIZE + 1];
	ssize_t size;

	CPU_ZERO(cpus);
	while ((size = recv(hotplug->announcements, message, MESSAGE_SIZE, 0)) > 0 ||
	       (size < 0 && errno == ENOBUFS)) {
		message[MAX(size, 0)] = '\0';
		/* After ENOBUFS, what was dropped may have been such news. */
		is_any_cpu |= size < 0;
		has_news |= read_announcement(message, MAX(size, 0), cpus);
	}
	if (is_any_cpu)
		memset(cpus, 0xff, sizeof(*cpus));
	return has_news || is_any_cpu;
}
