/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/scrub/roster.h"

#include "common/util/macros.h"

/* The kernel's PID_MAX_LIMIT. */
enum { ID_COUNT = 1 << 22 };

/* One thread's hold on an ID. It runs kernel code after its exit, so only a successor ends that. */
struct tenure {
	uint64_t birth;
	uint64_t exit, succession; /* 0 until they happen */
	bool follows_stranger;
};

typedef ARRAY(struct tenure) tenure_list;

static tenure_list *tenures_of(const struct roster *roster, pid_t tid)
{
	const struct hash_entry *entry = hash_map_find(&roster->tenures, tid, 0);

	return entry ? entry->pointer : NULL;
}

static struct tenure *open_tenure(const struct roster *roster, pid_t tid)
{
	const tenure_list *list = tenures_of(roster, tid);
	struct tenure *last = list && list->count ? &list->items[list->count - 1] : NULL;

	return last && !last->succession ? last : NULL;
}

static bool add_tenure(struct roster *roster, pid_t tid, uint64_t time_ns, bool follows_stranger)
{
	struct tenure *last = open_tenure(roster, tid);
	struct hash_entry *entry;
	tenure_list *list;

	if (last) {
		last->exit = 0;
		return true;
	}
	entry = hash_map_put(&roster->tenures, tid, 0);
	list = entry ? (entry->pointer = entry->pointer ?: calloc(1, sizeof(*list))) : NULL;
	if (!list)
		return false;
	follows_stranger |= list->count > 0;
	roster->has_handover |= follows_stranger;
	return array_append(list, (struct tenure){ time_ns, 0, 0, follows_stranger });
}

bool roster_add(struct roster *roster, pid_t tid, uint64_t time_ns)
{
	bool was_strangers = roster->departed && (uint32_t)tid < ID_COUNT &&
			     BIT(roster->departed[tid / 8], tid % 8);

	return add_tenure(roster, tid, time_ns, was_strangers);
}

bool roster_adopt(struct roster *roster, pid_t tid, uint64_t time_ns)
{
	return add_tenure(roster, tid, time_ns, true);
}

bool roster_note_exit(struct roster *roster, pid_t tid, uint64_t time_ns)
{
	struct tenure *tenure = open_tenure(roster, tid);

	if (tenure) {
		tenure->exit = time_ns;
		return true;
	}
	if (!roster->departed && !(roster->departed = calloc(ID_COUNT / 8, 1)))
		return false;
	if ((uint32_t)tid < ID_COUNT)
		roster->departed[tid / 8] |= 1 << tid % 8;
	return true;
}

void roster_remove(struct roster *roster, pid_t tid, uint64_t time_ns)
{
	struct tenure *tenure = open_tenure(roster, tid);

	if (!tenure)
		return;
	tenure->succession = MAX(time_ns, tenure->birth + 1);
	roster->has_handover = true;
}

bool roster_has(const struct roster *roster, pid_t tid)
{
	return open_tenure(roster, tid);
}

bool roster_has_exited(const struct roster *roster, pid_t tid)
{
	const struct tenure *tenure = open_tenure(roster, tid);

	return tenure && tenure->exit;
}

/* The time in which nobody else can have had the ID. */
static struct window bounds_of(const struct roster *roster, const struct tenure *tenure)
{
	uint64_t end = roster->is_blind && tenure->exit ? tenure->exit : tenure->succession;

	return (struct window){ tenure->follows_stranger || roster->is_blind ? tenure->birth : 0,
				end ?: UINT64_MAX };
}

enum owner roster_owner(const struct roster *roster, pid_t tid, struct window window)
{
	const tenure_list *list = tenures_of(roster, tid);

	for (size_t i = 0; list && i < list->count; i++) {
		struct window own = bounds_of(roster, &list->items[i]);

		if (own.begin <= window.begin && window.end < own.end)
			return OWNER_TRACED;
		if (own.begin <= window.end && window.begin < own.end)
			return OWNER_EITHER;
	}
	return OWNER_STRANGER;
}

void roster_forget_strangers(struct roster *roster)
{
	free(roster->departed);
	roster->departed = NULL;
	roster->has_handover = false;
}

static void drop_ended(tenure_list *list, uint64_t time_ns)
{
	size_t count = 0;

	array_for_each(tenure, list)
		if ((tenure->succession ?: tenure->exit ?: UINT64_MAX) >= time_ns)
			list->items[count++] = *tenure;
	list->count = count;
}

void roster_forget_dead(struct roster *roster, uint64_t time_ns)
{
	ARRAY(pid_t) unused = { 0 };

	hash_map_for_each(entry, &roster->tenures) {
		tenure_list *list = entry->pointer;

		if (list)
			drop_ended(list, time_ns);
		if (!list || !list->count)
			(void)array_append(&unused, entry->key);
	}
	array_for_each(tid, &unused) {
		tenure_list *list = tenures_of(roster, *tid);

		if (list)
			array_free(list);
		free(list);
		hash_map_remove(&roster->tenures, *tid, 0);
	}
	array_free(&unused);
}

bool roster_copy(struct roster *to, const struct roster *from)
{
	to->is_blind = from->is_blind;
	to->has_handover = from->has_handover;
	hash_map_for_each(entry, &from->tenures) {
		const tenure_list *list = entry->pointer;
		struct hash_entry *copy = list ? hash_map_put(&to->tenures, entry->key, 0) : NULL;

		if (!list)
			continue;
		if (!copy || !(copy->pointer = calloc(1, sizeof(*list))))
			return false;
		array_for_each(tenure, list)
			if (!array_append((tenure_list *)copy->pointer, *tenure))
				return false;
	}
	return true;
}

void roster_free(struct roster *roster)
{
	hash_map_for_each(entry, &roster->tenures) {
		tenure_list *list = entry->pointer;

		if (list)
			array_free(list);
		free(list);
	}
	hash_map_free(&roster->tenures);
	roster_forget_strangers(roster);
}
