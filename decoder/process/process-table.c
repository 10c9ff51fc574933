/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/process/process-table.h"

#include <pthread.h>

#include "common/format/code-log.h"
#include "common/util/sorted.h"
#include "decoder/process/replay.h"

/* Unrelated changes can split one mapping into many leaves. This many are joined again. */
enum { MAX_JOINED_LEAVES = 16 };

/* A stretch of one process's life. */
struct history_span {
	const struct process *process; /* NULL for none */
	uint32_t first_layout, first_position, last_layout, last_position;
};

struct address_space {
	struct history_span own, shared;
	struct history_span own_changes, shared_changes; /* in the overlay */
	const struct process_table *table;
};

struct process_table {
	const history_log *history;
	struct replay replay;
	const struct image_set *images;
	const struct code_overlay *overlay; /* or NULL */
	bool has_live_kernel;
	pthread_mutex_t lock;
	struct hash_map spaces; /* hash of the contents and a probe count, to an address space */
};

struct process_table *process_table_new(const history_log *history, const struct image_set *images,
					struct cst_error **error)
{
	struct process_table *table = calloc(1, sizeof(*table));

	if (table) {
		table->history = history;
		table->images = images;
		for (size_t i = 0; i < image_set_count(images); i++)
			table->has_live_kernel |= image_is_live_kernel(image_set_get(images, i));
		pthread_mutex_init(&table->lock, NULL);
		if (replay_history(&table->replay, history, error) == 0)
			return table;
	}
	process_table_free(table);
	error_no_memory(error);
	return NULL;
}

void process_table_free(struct process_table *table)
{
	if (!table)
		return;
	hash_map_for_each(entry, &table->spaces)
		free(entry->pointer);
	hash_map_free(&table->spaces);
	replay_free(&table->replay);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

void process_table_set_overlay(struct process_table *table, const struct code_overlay *overlay)
{
	table->overlay = overlay;
}

static const struct address_space *intern_space(struct process_table *table,
						const struct address_space *wanted)
{
	uint64_t hash = hash_bytes(wanted, sizeof(*wanted));
	struct address_space *space = NULL;

	pthread_mutex_lock(&table->lock);
	for (uint64_t probe = 0;; probe++) {
		struct hash_entry *entry = hash_map_put(&table->spaces, hash, probe);

		if (entry && !entry->pointer && (entry->pointer = malloc(sizeof(*wanted))))
			memcpy(entry->pointer, wanted, sizeof(*wanted));
		space = entry ? entry->pointer : NULL;
		if (!space || memcmp(space, wanted, sizeof(*wanted)) == 0)
			break;
	}
	pthread_mutex_unlock(&table->lock);
	return space;
}

static uint32_t layout_at(const struct process *process, uint64_t time_ns)
{
	struct layout *const *later = process->layouts.items + 1;

	return PARTITION_POINT(i, process->layouts.count - 1, later[i]->time_ns <= time_ns);
}

/* Here @window ends with the last moment whose events have happened. Lowers *@until. */
static struct history_span span_of(const struct process *process, struct window window,
				   uint64_t *until)
{
	struct history_span span = { process, layout_at(process, window.begin), 0,
				     layout_at(process, window.end), 0 };
	struct layout *const *layouts = process->layouts.items;
	uint64_t next_change;

	span.first_position = layout_generation(
		layouts[span.first_layout],
		layout_position(layouts[span.first_layout], window.begin), &next_change);
	span.last_position = layout_position(layouts[span.last_layout], window.end);
	if (span.first_layout == span.last_layout)
		span.last_position = layout_generation(layouts[span.last_layout],
						       span.last_position, &next_change);
	*until = MIN(*until, next_change);
	if (span.last_layout + 1 < process->layouts.count)
		*until = MIN(*until, layouts[span.last_layout + 1]->time_ns);
	return span;
}

/* Before its first event, a thread is as that event leaves it. */
static const struct thread_state *state_at(const struct thread_states *thread, uint64_t time_ns)
{
	const struct thread_state *states = thread->states.items;

	return states +
	       PARTITION_POINT(i, thread->states.count - 1, states[i + 1].time_ns <= time_ns);
}

static struct history_span view_thread(const struct thread_states *thread, struct window window,
				       struct thread_view *view)
{
	const struct thread_state *first = state_at(thread, window.begin);
	const struct thread_state *last = state_at(thread, window.end);
	struct history_span span;

	view->is_known = true;
	if (last + 1 < thread->states.items + thread->states.count)
		view->valid_until = last[1].time_ns;
	while (first < last && first->has_exited)
		first++;
	view->is_alive = !first->has_exited && !(first->is_born && first->time_ns > window.end);
	if (last->time_ns > window.end)
		view->valid_until = last->time_ns;
	/* Two processes had this ID within the window, and nothing says which of them ran. */
	if (first->process != last->process)
		return (struct history_span){ 0 };
	/* It saw nothing of what its process did before its birth or after its end. */
	if (first->is_born && first->time_ns <= window.end)
		window.begin = MAX(window.begin, first->time_ns);
	if (last->has_exited && last->time_ns > window.begin)
		window.end = MIN(window.end, last->time_ns);
	span = span_of(last->process, window, &view->valid_until);
	view->name = last->name;
	view->pid = last->process->pid;
	view->execs = span.last_layout;
	return span;
}

static void view_changes(const struct replay *overlay, int32_t tid, struct window window,
			 struct address_space *space, uint64_t *until)
{
	const struct thread_states *thread = replay_thread(overlay, tid);
	struct thread_view view = { .valid_until = UINT64_MAX };

	if (thread)
		space->own_changes = view_thread(thread, window, &view);
	*until = MIN(*until, view.valid_until);
	space->shared_changes = span_of(overlay->everyone, window, until);
}

int process_table_view(struct process_table *table, int32_t tid, struct window window,
		       struct thread_view *view, struct cst_error **error)
{
	const struct replay *replay = &table->replay;
	struct address_space space = { .table = table };
	const struct thread_states *thread;

	if (tid == TID_UNKNOWN && replay->processes.count == 1)
		tid = replay->processes.items[0]->pid;
	window.end = window.end > window.begin ? window.end - 1 : window.begin;
	*view = (struct thread_view){ .pid = -1, .valid_until = UINT64_MAX };
	thread = replay_thread(replay, tid);
	if (thread)
		space.own = view_thread(thread, window, view);
	space.shared = span_of(replay->everyone, window, &view->valid_until);
	if (table->overlay)
		view_changes(&table->overlay->table->replay, tid, window, &space,
			     &view->valid_until);
	view->space = intern_space(table, &space);
	return view->space ? 0 : error_no_memory(error);
}

int32_t process_table_running(const struct process_table *table, uint16_t source, uint64_t time_ns,
			      uint64_t *until)
{
	const struct hash_entry *entry = hash_map_find(&table->replay.switches, source, 0);
	const switch_list *list = entry ? entry->pointer : &(switch_list){ 0 };
	size_t past = PARTITION_POINT(i, list->count, list->items[i]->time_ns <= time_ns);

	*until = past < list->count ? list->items[past]->time_ns : UINT64_MAX;
	return past ? list->items[past - 1]->tid : TID_UNKNOWN;
}

static uint64_t next_event(const history_log *history, uint64_t time_ns)
{
	size_t past = PARTITION_POINT(i, history->count, history->items[i].time_ns <= time_ns);

	return past < history->count ? history->items[past].time_ns : UINT64_MAX;
}

uint64_t process_table_next_change(const struct process_table *table, uint64_t time_ns)
{
	uint64_t own = next_event(table->history, time_ns);

	return table->overlay ? MIN(own, next_event(table->overlay->table->history, time_ns)) : own;
}

bool process_table_has_kernel(const struct process_table *table)
{
	array_for_each(change, &table->replay.everyone->layouts.items[0]->changes)
		if (BIT((*change)->address, 63))
			return true;
	return false;
}

static void find_in_span(const struct history_span *span, struct mapping_lookup *lookup)
{
	struct layout *const *layouts;

	if (!span->process)
		return;
	layouts = span->process->layouts.items;
	for (uint32_t i = span->first_layout; i <= span->last_layout && !lookup->is_ambiguous; i++)
		layout_find(layouts[i], i == span->first_layout ? span->first_position : 0,
			    i == span->last_layout ? span->last_position
						   : layouts[i]->changes.count,
			    lookup);
	layout_find_next(layouts[span->last_layout], span->last_position, lookup);
}

bool address_space_is_ambiguous(const struct address_space *space, uint64_t address)
{
	struct mapping_lookup own = { .address = address, .end = UINT64_MAX };

	find_in_span(&space->own, &own);
	return own.is_ambiguous;
}

bool address_space_has_live_kernel(const struct address_space *space)
{
	return space && space->table->has_live_kernel;
}

static const struct cst_image *image_of(const struct address_space *space,
					const struct mapping_lookup *lookup)
{
	return lookup->is_ambiguous ? NULL
				    : image_set_get(space->table->images, lookup->map->image);
}

static bool has_code(const struct address_space *space, const struct mapping_lookup *lookup)
{
	const struct cst_image *image = lookup->map ? image_of(space, lookup) : NULL;

	return image && cst_image_file(image);
}

/* What the user placed for every process fills in where a process's own code is missing. */
static struct mapping_lookup find(const struct address_space *space, uint64_t address,
				  uint8_t spaces)
{
	struct mapping_lookup own = { .address = address, .spaces = spaces, .end = UINT64_MAX },
			      shared;

	find_in_span(&space->own, &own);
	if (has_code(space, &own))
		return own;
	shared = (struct mapping_lookup){ address, spaces, own.start, own.end, NULL, false };
	find_in_span(&space->shared, &shared);
	own.start = shared.start;
	own.end = shared.end;
	return !own.map || has_code(space, &shared) ? shared : own;
}

/* A dump of anonymous memory takes the names that the process's perf map gives to that. */
static void name_dump(const struct address_space *space, uint64_t address, struct mapping *mapping)
{
	struct mapping_lookup own = { .address = address, .end = UINT64_MAX };
	const struct cst_image *image;

	if (!mapping->code || cst_image_is_elf(mapping->image))
		return;
	find_in_span(&space->own, &own);
	image = own.map ? image_of(space, &own) : NULL;
	if (image && image_described(image)->perf_map) {
		mapping->image = image;
		mapping->offset = mapping->start;
	}
}

static void narrow_to_known_code(struct mapping *mapping, uint64_t address)
{
	uint64_t first = mapping->offset, last = first + (mapping->end - mapping->start);
	uint64_t base = mapping->start - first, size;
	const uint8_t *bytes;

	mapping->image = image_narrow(mapping->image, address - base, &first, &last);
	*mapping = (struct mapping){ base + first, base + last, first, .image = mapping->image };
	bytes = cst_image_bytes(mapping->image, &size);
	if (first < size) {
		mapping->code = bytes + first;
		mapping->code_size = size - first;
	}
}

static bool find_mapped(const struct address_space *space, uint64_t address, uint8_t spaces,
			struct mapping *mapping)
{
	struct mapping_lookup found = find(space, address, spaces);
	const struct history_event *map = found.map;

	*mapping = (struct mapping){ .start = found.start, .end = found.end };
	if (!map)
		return false;
	for (int i = 0; i < MAX_JOINED_LEAVES && found.end - map->address < map->size; i++) {
		struct mapping_lookup next = find(space, found.end, spaces);

		if (next.map != map || next.is_ambiguous != found.is_ambiguous)
			break;
		found.end = next.end;
	}
	*mapping = (struct mapping){ found.start, found.end,
				     map->offset + (found.start - map->address),
				     .image = image_of(space, &found) };
	if (mapping->image)
		narrow_to_known_code(mapping, address);
	name_dump(space, address, mapping);
	return true;
}

static struct mapping_lookup find_change(const struct address_space *space, uint64_t address)
{
	struct mapping_lookup found = { .address = address, .end = UINT64_MAX };

	find_in_span(BIT(address, 63) ? &space->shared_changes : &space->own_changes, &found);
	return found;
}

static void narrow_mapping(struct mapping *mapping, uint64_t start, uint64_t end)
{
	uint64_t skipped = start > mapping->start ? start - mapping->start : 0;

	mapping->start += skipped;
	mapping->end = MIN(mapping->end, end);
	mapping->offset += skipped;
	mapping->code = skipped < mapping->code_size ? mapping->code + skipped : NULL;
	mapping->code_size -= MIN(skipped, mapping->code_size);
}

static bool is_in_doubt(const struct address_space *space, uint64_t address,
			struct mapping *mapping)
{
	struct mapping_lookup found;

	if (address >= DOUBT_PLANE)
		return false;
	found = find_change(space, DOUBT_PLANE + address);
	narrow_mapping(mapping, MAX(found.start, DOUBT_PLANE) - DOUBT_PLANE,
		       found.end - DOUBT_PLANE);
	return found.map && (found.is_ambiguous || found.map->image == CODE_UNKNOWN);
}

/* Changed code keeps the image and the offsets of what is mapped there, and so its names. */
static bool lay_change_over(const struct address_space *space, uint64_t address, bool is_mapped,
			    struct mapping *mapping)
{
	const struct code_overlay *overlay = space->table->overlay;
	struct mapping_lookup found = find_change(space, address);
	const struct history_event *change = found.map;
	bool is_unknown = is_in_doubt(space, address, mapping) || found.is_ambiguous;

	for (int i = 0; change && i < MAX_JOINED_LEAVES && found.end < mapping->end; i++) {
		struct mapping_lookup next = find_change(space, found.end);

		if (next.map != change || next.is_ambiguous != found.is_ambiguous)
			break;
		found.end = next.end;
	}
	narrow_mapping(mapping, found.start, found.end);
	if (!change || (!is_unknown && change->image == CODE_AS_MAPPED))
		return is_mapped;
	if (is_unknown || change->image == CODE_UNKNOWN) {
		*mapping =
			(struct mapping){ mapping->start, mapping->end, .image = overlay->unknown };
		return true;
	}
	if (!mapping->image || strcmp(cst_image_path(mapping->image), ANONYMOUS_IMAGE) == 0) {
		mapping->image = overlay->generated;
		mapping->offset = mapping->start;
	}
	mapping->code = overlay->bytes + change->offset + (mapping->start - change->address);
	mapping->code_size = mapping->end - mapping->start;
	return true;
}

bool address_space_find(const struct address_space *space, uint64_t address, uint8_t spaces,
			struct mapping *mapping)
{
	bool is_mapped = find_mapped(space, address, spaces, mapping);

	return space->table->overlay ? lay_change_over(space, address, is_mapped, mapping)
				     : is_mapped;
}
