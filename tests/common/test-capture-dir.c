/* SPDX-License-Identifier: Apache-2.0 */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/format/capture-dir.h"
#include "common/format/snapshot-dumps.h"
#include "tests/common/scratch.h"

enum { OTHER_USER = 12345 };

static const struct capture_access service = { .file_mode = 0640,
					       .group = (gid_t)-1,
					       .shares_images = true };

/* A capture with one image, images/app, that holds @code. */
static int write_capture(const char *path, const struct capture_access *access, const char *code,
			 struct cst_error **error)
{
	CLEANUP(capture_dir_free) struct capture_dir *dir = capture_dir_begin(path, access, error);
	cleanup_close int fd = dir ? capture_dir_create(dir, "images/app", error) : -1;

	if (fd < 0 || file_write_all(fd, "app", code, strlen(code), error) < 0)
		return -1;
	return capture_dir_commit(dir, &(struct manifest){ 0 }, error);
}

static void assert_refused(const char *path, const char *reason)
{
	cleanup_error struct cst_error *error = NULL;

	assert_int_equal(write_capture(path, NULL, "new", &error), -1);
	assert_error_says(error, reason);
}

static void assert_holds(const char *path, const char *expected)
{
	cleanup_free char *text = file_read_text(AT_FDCWD, path, 100, NULL, NULL);

	assert_string_equal(text ?: "(missing)", expected);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_int_equal(lstat(path, &status), 0);
	return status;
}

static int count_entries(const char *path)
{
	CLEANUP(closedir) DIR *list = directory_list(AT_FDCWD, path);
	int count = 0;

	while (directory_next(list))
		count++;
	return count;
}

static void a_capture_is_private_and_replaces_an_earlier_one(UNUSED void **state)
{
	assert_int_equal(mkdir("out", 0755), 0);
	assert_int_equal(write_capture("out", NULL, "old", NULL), 0);
	assert_int_equal(write_capture("./out/./", NULL, "new", NULL), 0);
	assert_holds("out/images/app", "new");
	assert_int_equal(count_entries("."), 1);
	assert_int_equal(status_of("out").st_mode & 0777, 0700);
	assert_int_equal(status_of("out/" MANIFEST_FILE).st_mode & 0777, 0600);
}

static void nothing_else_is_replaced(UNUSED void **state)
{
	given_file("file", "mine");
	assert_refused("file", "not a capture");
	assert_int_equal(mkdir("plain", 0755), 0);
	given_file("plain/" SNAPSHOT_FILE, "mine");
	assert_refused("plain", "not a capture");
	assert_int_equal(capture_dir_remove(AT_FDCWD, "plain", NULL), -1);
	assert_int_equal(write_capture("out", NULL, "old", NULL), 0);
	given_file("out/notes.txt", "mine");
	assert_refused("out", "would lose notes.txt");
	assert_refused(".", "does not end in a name");
	assert_refused("no/such", "No such file");
	assert_int_equal(count_entries("."), 3);
}

static void a_failed_write_leaves_the_earlier_capture(UNUSED void **state)
{
	cleanup_error struct cst_error *error = NULL;
	struct rlimit usual;
	int result;

	assert_int_equal(write_capture("out", NULL, "old", NULL), 0);
	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20, usual.rlim_max });
	result = write_capture("out", NULL, "new", &error);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(result, -1);
	assert_error_says(error, "cannot write");
	assert_holds("out/images/app", "old");
	assert_int_equal(count_entries("."), 1);
}

static void only_trusted_links_are_followed(UNUSED void **state)
{
	assert_int_equal(mkdir("real", 0755) | symlink("real", "link") | symlink("loop", "loop"),
			 0);
	assert_int_equal(write_capture("link/out", NULL, "old", NULL), 0);
	assert_refused("loop", "Too many levels");
	if (lchown("link", OTHER_USER, OTHER_USER) < 0)
		skip();
	assert_refused("link/out", "belongs to another user");
	assert_refused("link", "belongs to another user");
	assert_holds("real/out/images/app", "old");
}

static void removal_follows_no_link(UNUSED void **state)
{
	assert_int_equal(write_capture("out", NULL, "old", NULL), 0);
	assert_int_equal(mkdir("kept", 0755) | symlink("../../kept", "out/images/link"), 0);
	given_file("kept/file", "mine");
	assert_int_equal(capture_dir_remove(AT_FDCWD, "out", NULL), 0);
	assert_holds("kept/file", "mine");
	assert_int_equal(count_entries("."), 1);
}

static void a_sweep_removes_only_what_dead_writers_left(UNUSED void **state)
{
	CLEANUP(capture_dir_free) struct capture_dir *alive = capture_dir_begin("a", NULL, NULL);
	cleanup_close int fd = capture_dir_create(alive, "trace.bin", NULL);
	pid_t child = fork();

	if (child == 0)
		_exit(capture_dir_create(capture_dir_begin("b", NULL, NULL), "trace.bin", NULL) <
		      0);
	assert_true(fd >= 0 && waitpid(child, NULL, 0) == child);
	assert_int_equal(count_entries("."), 2);
	capture_dir_sweep(AT_FDCWD);
	assert_int_equal(count_entries("."), 1);
	assert_int_equal(capture_dir_commit(alive, &(struct manifest){ 0 }, NULL), 0);
}

static void equal_images_are_stored_once(UNUSED void **state)
{
	assert_int_equal(write_capture("a", &service, "one", NULL), 0);
	assert_int_equal(write_capture("b", &service, "two", NULL), 0);
	assert_int_equal(write_capture("c", &service, "one", NULL), 0);
	assert_int_equal(status_of("c/images/app").st_ino, status_of("a/images/app").st_ino);
	assert_int_equal(status_of("c/images/app").st_mode & 0777, 0640);
	assert_int_equal(status_of("c/images").st_mode & 0777, 0750);
	assert_int_equal(count_entries("c/images"), 1);
	assert_int_equal(capture_dir_remove(AT_FDCWD, "a", NULL), 0);
	assert_holds("b/images/app", "two");
	assert_holds("c/images/app", "one");
}

static void image_names_are_safe_and_distinct(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "[vdso]", "images/vdso" },
		{ "/a/vdso", "images/vdso-2" },
		{ "/a/b c;d#", "images/b_c_d_" },
		{ "/a/..", "images/image" },
	};
	CLEANUP(capture_dir_free) struct capture_dir *dir = capture_dir_begin("out", NULL, NULL);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cleanup_free char *name = capture_dir_image_name(dir, cases[i][0], NULL);

		assert_string_equal(name, cases[i][1]);
		assert_int_equal(close(capture_dir_create(dir, name, NULL)), 0);
	}
	assert_int_equal(capture_dir_create(dir, "../escaped", NULL), -1);
}

static void the_dumps_are_the_last_address_space(UNUSED void **state)
{
	struct manifest_image image = { .file = "code" };
	struct history_event events[] = {
		{ .kind = HISTORY_MAP, .pid = 5, .address = 0x900, .size = 4 },
		{ .kind = HISTORY_EXEC, .pid = 5 },
		{ .kind = HISTORY_MAP, .pid = 5, .address = 0x100, .size = 0x100 },
		{ .kind = HISTORY_MAP, .pid = 5, .address = 0x104, .size = 2 },
		{ .kind = HISTORY_MAP, .pid = 6, .address = 0x100, .size = 8 },
	};
	struct manifest manifest = { .images = { &image, 1 },
				     .history = { events, COUNT_OF(events) },
				     .main_pid = 5 };
	static const uint64_t expected[][3] = { { 0x104, 2, 0 }, { 0x100, 4, 0 }, { 0x106, 4, 6 } };
	history_log dumps = { 0 };

	given_file("code", "eleven byte");
	assert_true(snapshot_dumps_find(&manifest, 0, AT_FDCWD, &dumps));
	assert_int_equal(dumps.count, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_int_equal(dumps.items[i].address, expected[i][0]);
		assert_int_equal(dumps.items[i].size, expected[i][1]);
		assert_int_equal(dumps.items[i].offset, expected[i][2]);
	}
	array_free(&dumps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_capture_is_private_and_replaces_an_earlier_one),
		scratch_test(nothing_else_is_replaced),
		scratch_test(a_failed_write_leaves_the_earlier_capture),
		scratch_test(only_trusted_links_are_followed),
		scratch_test(removal_follows_no_link),
		scratch_test(a_sweep_removes_only_what_dead_writers_left),
		scratch_test(equal_images_are_stored_once),
		scratch_test(image_names_are_safe_and_distinct),
		scratch_test(the_dumps_are_the_last_address_space),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
