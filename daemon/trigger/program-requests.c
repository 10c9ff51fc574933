/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/program-requests.h"

#include <cstrace/trigger.h>

#include "common/util/macros.h"

/* A thread that is killed within the call never ends its label, so the oldest must give way. */
enum { MAX_PARTIAL = 256, MARK_SIZE = sizeof(CST_TRIGGER_MARK) - 1 };

static struct trigger *find(const struct program_requests *requests, int32_t tid)
{
	array_for_each(request, &requests->partial)
		if (request->tid == tid)
			return request;
	return NULL;
}

static void forget(trigger_list *list, struct trigger *request)
{
	list->count--;
	memmove(request, request + 1, (list->items + list->count - request) * sizeof(*request));
}

static struct trigger *begin(struct program_requests *requests, const struct history_event *name)
{
	struct trigger *request;

	if (requests->partial.count == MAX_PARTIAL)
		forget(&requests->partial, requests->partial.items);
	request = array_push(&requests->partial);
	if (request)
		*request = (struct trigger){ .kind = TRIGGER_REQUEST,
					     .time_ns = name->time_ns,
					     .pid = name->pid,
					     .tid = name->tid };
	return request;
}

static void add_piece(struct trigger *request, const struct history_event *name)
{
	size_t used = strlen(request->text);
	size_t size = strnlen(name->name + MARK_SIZE, sizeof(name->name) - MARK_SIZE);

	memcpy(request->text + used, name->name + MARK_SIZE,
	       MIN(size, CST_TRIGGER_LABEL_MOST - used));
}

bool program_requests_take(struct program_requests *requests, const struct history_event *name,
			   trigger_list *fired)
{
	struct trigger *request = find(requests, name->tid);

	if (memcmp(name->name, CST_TRIGGER_MARK, MARK_SIZE) == 0) {
		if (request || (request = begin(requests, name)))
			add_piece(request, name);
		return true;
	}
	if (!request)
		return false;
	(void)array_append(fired, *request);
	forget(&requests->partial, request);
	return true;
}

void program_requests_free(struct program_requests *requests)
{
	array_free(&requests->partial);
}
