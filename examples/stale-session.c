/* SPDX-License-Identifier: Apache-2.0 */
/* One thread recycles a session that another still uses, which then calls through garbage. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

struct session {
	void (*volatile on_data)(struct session *session, int size);
	long bytes;
};

static atomic_int delivered;

KEPT static void count_bytes(struct session *session, int size)
{
	session->bytes += size;
}

KEPT static void deliver(struct session *session, int size)
{
	session->on_data(session, size);
	delivered++;
}

KEPT static void recycle(struct session *session)
{
	memset(session, 0x40, sizeof(*session));
}

static void *receive(void *session)
{
	pthread_setname_np(pthread_self(), "receiver");
	for (unsigned int i = 0;; i++) {
		deliver(session, 1500);
		if (i % 50 == 0)
			usleep(200);
	}
	return NULL;
}

static void *expire(void *session)
{
	pthread_setname_np(pthread_self(), "expirer");
	while (delivered < 1000)
		usleep(500);
	recycle(session);
	pause();
	return NULL;
}

int main(void)
{
	static struct session session = { count_bytes, 0 };
	pthread_t receiver, expirer;

	pthread_create(&receiver, NULL, receive, &session);
	pthread_create(&expirer, NULL, expire, &session);
	return pthread_join(receiver, NULL);
}
