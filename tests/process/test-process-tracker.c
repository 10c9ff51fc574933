/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/process-tracker.h"

#include <sys/sysmacros.h>

#include "common/util/file.h"
#include "daemon/process/procfs.h"
#include "tests/unit.h"

enum { ONE, TWO, PAGE = 0x1000, PAGES = 32 };

static int set_up(void **state)
{
	struct process_tracker *tracker = *state = calloc(1, sizeof(*tracker));

	return !code_files_adopt(&tracker->files, "one", -1) ||
	       !code_files_adopt(&tracker->files, "two", -1);
}

static int tear_down(void **state)
{
	process_tracker_free(*state);
	free(*state);
	return 0;
}

static void add(struct process_tracker *tracker, uint64_t time_ns, enum history_kind kind,
		pid_t pid, pid_t tid, pid_t parent)
{
	const struct history_event event = {
		.time_ns = time_ns, .kind = kind, .pid = pid, .tid = tid, .parent = parent
	};

	assert_true(process_tracker_add(tracker, &event));
}

/* Process 1 maps pages of an image, each at the address that equals its offset. */
static void map(struct process_tracker *tracker, uint64_t time_ns, uint32_t image, uint64_t first,
		uint64_t count)
{
	const struct history_event event = { .time_ns = time_ns,
					     .kind = HISTORY_MAP,
					     .pid = 1,
					     .tid = 1,
					     .address = first * PAGE,
					     .offset = first * PAGE,
					     .size = count * PAGE,
					     .image = image };

	assert_true(process_tracker_add(tracker, &event));
}

static void mappings_and_changes_agree_with_a_page_table(void **state)
{
	struct process_tracker *tracker = *state;
	uint64_t seed = 1;
	int pages[PAGES];

	for (int round = 0; round < 2000; round++) {
		uint64_t first = random_below(&seed, PAGES),
			 count = 1 + random_below(&seed, PAGES - first);
		int image = random_below(&seed, 2), mapped = 0;
		bool replaces = false;

		if (round % 8 == 0) {
			add(tracker, round, HISTORY_EXEC, 1, 1, 0);
			memset(pages, -1, sizeof(pages));
		}
		tracker->changes.count = 0;
		map(tracker, round, image, first, count);
		for (uint64_t page = first; page < first + count; page++) {
			replaces |= pages[page] == !image;
			pages[page] = image;
		}
		assert_int_equal(tracker->changes.count, replaces);
		array_for_each(mapping, &tracker->processes.items[0]->mappings) {
			assert_int_equal(mapping->offset, mapping->address);
			for (uint64_t at = 0; at < mapping->size; at += PAGE, mapped++)
				assert_int_equal(pages[(mapping->address + at) / PAGE],
						 mapping->image);
		}
		for (int page = 0; page < PAGES; page++)
			mapped -= pages[page] >= 0;
		assert_int_equal(mapped, 0);
	}
}

static void postponing_moves_an_exec_with_its_mappings(void **state)
{
	struct process_tracker *tracker = *state;
	const struct history_event *log;

	map(tracker, 1, ONE, 0, 1);
	add(tracker, 2, HISTORY_EXEC, 1, 1, 0);
	map(tracker, 3, TWO, 0, 1);
	process_tracker_postpone(tracker, tracker->changes.items, 9);
	log = tracker->processes.items[0]->log.items;
	assert_true(log[0].time_ns == 1 && log[1].time_ns == 9 && log[2].time_ns == 9);
}

static void a_process_lives_until_its_last_thread_exits(void **state)
{
	add(*state, 1, HISTORY_NAME, 1, 1, 0);
	add(*state, 2, HISTORY_FORK, 1, 2, 1);
	add(*state, 3, HISTORY_EXIT, 1, 1, 0);
	assert_non_null(process_tracker_find(*state, 1));
	add(*state, 4, HISTORY_EXIT, 1, 2, 0);
	assert_null(process_tracker_find(*state, 1));
}

static void a_child_keeps_its_code_when_its_parent_is_forgotten(void **state)
{
	struct process_tracker *tracker = *state;

	add(tracker, 1, HISTORY_NAME, 1, 1, 0);
	map(tracker, 2, ONE, 0, 1);
	add(tracker, 3, HISTORY_FORK, 2, 2, 1);
	map(tracker, 4, TWO, 1, 1);
	add(tracker, 5, HISTORY_EXIT, 1, 1, 0);
	process_tracker_forget_dead(tracker, 5, 1);
	assert_non_null(code_files_get(&tracker->files, TWO));
	assert_true(process_tracker_forget_past(tracker));
	assert_null(code_files_get(&tracker->files, TWO));
	assert_non_null(code_files_get(&tracker->files, ONE));
	assert_int_equal(tracker->processes.count, 1);
	assert_int_equal(tracker->event_count, 2);
}

static void a_file_is_held_through_deletion_and_noticed_when_rewritten(void **state)
{
	struct process_tracker *tracker = *state;
	char path[] = "/tmp/cstrace-code.XXXXXX";
	cleanup_close int fd = mkstemp(path);
	struct maps_line mapping = { .end = PAGE, .path = path };
	const struct code_file *file;
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	mapping.major = major(status.st_dev);
	mapping.minor = minor(status.st_dev);
	mapping.inode = status.st_ino + 1;
	assert_int_equal(code_files_open(&tracker->files, getpid(), &mapping)->fd, -1);
	mapping.inode = status.st_ino;
	file = code_files_open(&tracker->files, getpid(), &mapping);
	unlink(path);
	assert_true(code_file_is_intact(file));
	assert_ptr_equal(code_files_open(&tracker->files, getpid(), &mapping), file);
	assert_int_equal(file_write_all(fd, path, "new", 3, NULL), 0);
	assert_false(code_file_is_intact(file));
}

static void proc_gives_the_file_behind_running_code(void **state)
{
	struct process_tracker *tracker = *state;
	cleanup_free char *program = procfs_program(getpid());
	const char *found = "";

	assert_int_equal(procfs_read_process(tracker, getpid(), 1, NULL), 0);
	array_for_each(mapping, &tracker->processes.items[0]->mappings)
		if ((uintptr_t)set_up - mapping->address < mapping->size)
			found = code_files_get(&tracker->files, mapping->image)->path;
	assert_string_equal(found, program);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(mappings_and_changes_agree_with_a_page_table),
		TEST(postponing_moves_an_exec_with_its_mappings),
		TEST(a_process_lives_until_its_last_thread_exits),
		TEST(a_child_keeps_its_code_when_its_parent_is_forgotten),
		TEST(a_file_is_held_through_deletion_and_noticed_when_rewritten),
		TEST(proc_gives_the_file_behind_running_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
