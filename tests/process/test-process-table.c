/* SPDX-License-Identifier: Apache-2.0 */
/* The process table against a model that copies every address space at every moment. */
#include "decoder/process/process-table.h"
#include "tests/unit.h"

enum { PROCESSES = 4, PAGES = 24, TIMES = 60, IMAGES = 3, PAGE = 4096, FIRST_PID = 10 };

/* Every mapping here has its offset equal to its address, so the image alone tells them apart. */
struct model {
	int8_t images[TIMES + 1][PROCESSES][PAGES]; /* one more than the index; 0 for none */
	uint64_t births[PROCESSES];
	history_log history;
};

static struct history_event random_event(struct model *model, uint64_t time_ns, uint64_t *seed)
{
	int8_t(*now)[PAGES] = model->images[time_ns];
	size_t process = time_ns == 1 ? 0 : random_below(seed, PROCESSES);
	uint64_t first = random_below(seed, PAGES), count = 1 + random_below(seed, PAGES - first);
	uint64_t choice = random_below(seed, 10);
	struct history_event event = { .time_ns = time_ns,
				       .kind = choice < 2 ? HISTORY_UNMAP : HISTORY_MAP,
				       .pid = FIRST_PID + (int32_t)process,
				       .tid = FIRST_PID + (int32_t)process,
				       .parent = FIRST_PID,
				       .address = first * PAGE,
				       .size = count * PAGE,
				       .offset = first * PAGE,
				       .image = random_below(seed, IMAGES) };

	if (!model->births[process]) {
		model->births[process] = time_ns;
		event.kind = HISTORY_FORK;
		memmove(now[process], now[0], PAGES);
	} else if (choice == 2) {
		event.kind = HISTORY_EXEC;
		memset(now[process], 0, PAGES);
	} else {
		memset(now[process] + first, event.kind == HISTORY_MAP ? (int)event.image + 1 : 0,
		       count);
	}
	return event;
}

static void check_window(struct process_table *table, const struct image_set *images,
			 const struct model *model, size_t process, struct window window)
{
	struct thread_view view;

	assert_int_equal(
		process_table_view(table, FIRST_PID + (int32_t)process, window, &view, NULL), 0);
	for (uint64_t page = 0; page < PAGES; page++) {
		unsigned int seen = 0;
		struct mapping mapping;

		for (uint64_t time_ns = window.begin; time_ns < MAX(window.end, window.begin + 1);
		     time_ns++)
			seen |= 1U << model->images[time_ns][process][page] >> 1;
		if (!seen)
			continue;
		assert_true(address_space_find(view.space, page * PAGE + 8, 0, &mapping));
		assert_in_range(page * PAGE, mapping.start, mapping.end - 1);
		assert_int_equal(mapping.offset, mapping.start);
		assert_ptr_equal(mapping.image,
				 seen & (seen - 1) ? NULL
						   : image_set_get(images, __builtin_ctz(seen)));
	}
}

static void check_history(const struct image_set *images, uint64_t seed)
{
	struct model model = { 0 };
	struct process_table *table;

	for (uint64_t time_ns = 1; time_ns <= TIMES; time_ns++) {
		struct history_event event;

		memcpy(model.images[time_ns], model.images[time_ns - 1], sizeof(model.images[0]));
		event = random_event(&model, time_ns, &seed);
		assert_true(array_append(&model.history, event));
	}
	table = process_table_new(&model.history, images, NULL);
	assert_non_null(table);
	for (int i = 0; i < 100; i++) {
		size_t process = random_below(&seed, PROCESSES);
		uint64_t birth = model.births[process];
		uint64_t begin = birth + random_below(&seed, TIMES + 1 - birth);
		uint64_t end = begin + random_below(&seed, 12);

		if (birth)
			check_window(table, images, &model, process,
				     (struct window){ begin, MIN(end, (uint64_t)TIMES) });
	}
	process_table_free(table);
	array_free(&model.history);
}

static void a_window_has_one_image_or_is_ambiguous(UNUSED void **state)
{
	static const char *const paths[IMAGES] = { "a", "b", "c" };
	struct image_set *images = image_set_new(NULL, NULL);

	assert_non_null(images);
	for (int i = 0; i < IMAGES; i++)
		assert_int_equal(image_set_add(images,
					       &(struct image_description){ .path = paths[i] },
					       NULL),
				 i);
	for (uint64_t seed = 0; seed < 200; seed++)
		check_history(images, seed);
	image_set_free(images);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		a_window_has_one_image_or_is_ambiguous) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
