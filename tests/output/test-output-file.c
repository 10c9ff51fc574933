/* SPDX-License-Identifier: Apache-2.0 */
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/text.h"
#include "decoder/output/output-file.h"
#include "tests/unit.h"

#define ANOTHER_USER 4242

static int enter_new_directory(void **state)
{
	*state = text_format("%s/cstrace-output-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return *state && mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_directory(void **state)
{
	cleanup_free char *path = *state;

	return chdir("/") ?: directory_remove_tree(AT_FDCWD, path);
}

static int save(const char *path, const char *text)
{
	cleanup_output_file struct output_file file = { 0 };

	if (output_file_open(&file, path, NULL) < 0)
		return -1;
	writer_string(&file.writer, text);
	return output_file_commit(&file, NULL);
}

static void assert_holds(const char *path, const char *expected)
{
	size_t size;
	cleanup_free char *text = file_read_text(AT_FDCWD, path, 100, &size, NULL);

	assert_non_null(text);
	assert_string_equal(text, expected);
}

static void unfinished_work_leaves_the_old_file_alone(UNUSED void **state)
{
	CLEANUP(closedir) DIR *list = NULL;
	struct output_file file;

	assert_int_equal(save("out", "old"), 0);
	assert_int_equal(output_file_open(&file, "out", NULL), 0);
	writer_string(&file.writer, "new");
	assert_int_equal(writer_flush(&file.writer, NULL), 0);
	writer_fail(&file.writer, ENOSPC);
	assert_int_equal(output_file_commit(&file, NULL), -1);
	output_file_release(&file);

	assert_holds("out", "old");
	list = directory_list(AT_FDCWD, ".");
	assert_string_equal(directory_next(list), "out");
	assert_null(directory_next(list));
}

static void a_link_and_a_mode_are_kept(UNUSED void **state)
{
	struct stat status;

	assert_int_equal(save("out", "old") ?: chmod("out", 0600) ?: symlink("out", "link"), 0);
	assert_int_equal(save("link", "new"), 0);
	assert_holds("out", "new");
	assert_int_equal(stat("out", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void a_link_of_another_user_is_not_followed(UNUSED void **state)
{
	assert_int_equal(save("out", "old") ?: symlink("out", "link") ?: symlink(".", "folder"), 0);
	if (lchown("link", ANOTHER_USER, 0) < 0 || lchown("folder", ANOTHER_USER, 0) < 0)
		skip();
	assert_int_equal(save("link", "new"), -1);
	assert_int_equal(save("folder/out", "new"), -1);
	assert_holds("out", "old");
}

static void a_pipe_is_written_in_place(UNUSED void **state)
{
	char path[32], text[8] = "";
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
	assert_int_equal(save(path, "text"), 0);
	assert_int_equal(read(ends[0], text, sizeof(text) - 1), 4);
	assert_string_equal(text, "text");
	close(ends[0]);
	close(ends[1]);
}

static void an_input_is_known_by_any_name(UNUSED void **state)
{
	assert_int_equal(mkdir("capture", 0700) ?: save("capture/trace", "bytes"), 0);
	assert_int_equal(link("capture/trace", "twin") ?: save("other", ""), 0);
	assert_int_equal(output_file_check_input("twin", "capture/trace", NULL), -1);
	assert_int_equal(output_file_check_input("./capture//trace", "capture", NULL), -1);
	assert_int_equal(output_file_check_input("other", "capture", NULL), 0);
}

#define IN_DIRECTORY(test)                                                                         \
	cmocka_unit_test_setup_teardown(test, enter_new_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_DIRECTORY(unfinished_work_leaves_the_old_file_alone),
		IN_DIRECTORY(a_link_and_a_mode_are_kept),
		IN_DIRECTORY(a_link_of_another_user_is_not_followed),
		IN_DIRECTORY(a_pipe_is_written_in_place),
		IN_DIRECTORY(an_input_is_known_by_any_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
