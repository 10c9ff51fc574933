/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/capture/journal.h"

#include <sys/sysmacros.h>

#include "common/file.h"
#include "daemon/capture/procfs.h"
#include "tests/unit.h"

enum { ONE, TWO, PAGE = 0x1000, PAGES = 32 };

static int set_up(void **state)
{
	struct journal *journal = *state = calloc(1, sizeof(*journal));

	return !code_files_adopt(&journal->files, "one", -1) ||
	       !code_files_adopt(&journal->files, "two", -1);
}

static int tear_down(void **state)
{
	journal_free(*state);
	free(*state);
	return 0;
}

static void add(struct journal *journal, uint64_t moment, enum history_kind kind, pid_t pid,
		pid_t tid, pid_t parent)
{
	const struct history_event event = {
		.moment = moment, .kind = kind, .pid = pid, .tid = tid, .parent = parent
	};

	assert_true(journal_add(journal, &event));
}

/* Process 1 maps pages of an image, each at the address that equals its offset. */
static void map(struct journal *journal, uint64_t moment, uint32_t image, uint64_t first,
		uint64_t count)
{
	const struct history_event event = { .moment = moment,
					     .kind = HISTORY_MAP,
					     .pid = 1,
					     .tid = 1,
					     .address = first * PAGE,
					     .offset = first * PAGE,
					     .size = count * PAGE,
					     .image = image };

	assert_true(journal_add(journal, &event));
}

static void mappings_and_changes_agree_with_a_page_table(void **state)
{
	struct journal *journal = *state;
	uint64_t seed = 1;
	int pages[PAGES];

	for (int round = 0; round < 2000; round++) {
		uint64_t first = random_below(&seed, PAGES),
			 count = 1 + random_below(&seed, PAGES - first);
		int image = random_below(&seed, 2), mapped = 0;
		bool replaces = false;

		if (round % 8 == 0) {
			add(journal, round, HISTORY_EXEC, 1, 1, 0);
			memset(pages, -1, sizeof(pages));
		}
		journal->changes.count = 0;
		map(journal, round, image, first, count);
		for (uint64_t page = first; page < first + count; page++) {
			replaces |= pages[page] == !image;
			pages[page] = image;
		}
		assert_int_equal(journal->changes.count, replaces);
		array_for_each(mapping, &journal->processes.items[0]->mappings) {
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
	struct journal *journal = *state;
	const struct history_event *log;

	map(journal, 1, ONE, 0, 1);
	add(journal, 2, HISTORY_EXEC, 1, 1, 0);
	map(journal, 3, TWO, 0, 1);
	journal_postpone(journal, journal->changes.items, 9);
	log = journal->processes.items[0]->log.items;
	assert_true(log[0].moment == 1 && log[1].moment == 9 && log[2].moment == 9);
}

static void a_process_lives_until_its_last_thread_exits(void **state)
{
	add(*state, 1, HISTORY_NAME, 1, 1, 0);
	add(*state, 2, HISTORY_FORK, 1, 2, 1);
	add(*state, 3, HISTORY_EXIT, 1, 1, 0);
	assert_true(journal_is_alive(*state, 1));
	add(*state, 4, HISTORY_EXIT, 1, 2, 0);
	assert_false(journal_is_alive(*state, 1));
}

static void a_child_keeps_its_code_when_its_parent_is_forgotten(void **state)
{
	struct journal *journal = *state;

	add(journal, 1, HISTORY_NAME, 1, 1, 0);
	map(journal, 2, ONE, 0, 1);
	add(journal, 3, HISTORY_FORK, 2, 2, 1);
	map(journal, 4, TWO, 1, 1);
	add(journal, 5, HISTORY_EXIT, 1, 1, 0);
	journal_forget_dead(journal, 5, 1);
	assert_non_null(code_files_get(&journal->files, TWO));
	assert_true(journal_forget_past(journal));
	assert_null(code_files_get(&journal->files, TWO));
	assert_non_null(code_files_get(&journal->files, ONE));
	assert_int_equal(journal->processes.count, 1);
	assert_int_equal(journal->event_count, 2);
}

static void a_file_is_held_through_deletion_and_noticed_when_rewritten(void **state)
{
	struct journal *journal = *state;
	char path[] = "/tmp/cstrace-code.XXXXXX";
	cleanup_close int fd = mkstemp(path);
	struct maps_line mapping = { .end = PAGE, .path = path };
	const struct code_file *file;
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	mapping.major = major(status.st_dev);
	mapping.minor = minor(status.st_dev);
	mapping.inode = status.st_ino + 1;
	assert_int_equal(code_files_open(&journal->files, getpid(), &mapping)->fd, -1);
	mapping.inode = status.st_ino;
	file = code_files_open(&journal->files, getpid(), &mapping);
	unlink(path);
	assert_true(code_file_is_intact(file));
	assert_ptr_equal(code_files_open(&journal->files, getpid(), &mapping), file);
	assert_int_equal(file_write_all(fd, path, "new", 3, NULL), 0);
	assert_false(code_file_is_intact(file));
}

static void proc_gives_the_file_behind_running_code(void **state)
{
	struct journal *journal = *state;
	cleanup_free char *program = procfs_program(getpid());
	const char *found = "";

	assert_int_equal(procfs_read_process(journal, getpid(), 1, NULL), 0);
	array_for_each(mapping, &journal->processes.items[0]->mappings)
		if ((uintptr_t)set_up - mapping->address < mapping->size)
			found = code_files_get(&journal->files, mapping->image)->path;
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
