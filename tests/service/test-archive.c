/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/stat.h>

#include "daemon/service/archive.h"
#include "tests/common/scratch.h"

enum { IMAGE_SIZE = 1 << 20, SOME_TIME = 1800000000 };

#define cleanup_archive __attribute__((cleanup(archive_close)))
#define FIRST "store/capture-000001-20270115T080000Z-crash"

static struct archive given_archive(void)
{
	struct archive archive;

	assert_int_equal(archive_open(&archive, "store", NULL), 0);
	archive.access.group = (gid_t)-1;
	return archive;
}

/* With one image, full of @letter. */
static void write_capture(const struct archive *archive, const char *path, const char *image,
			  char letter)
{
	CLEANUP(capture_dir_free)
	struct capture_dir *dir = capture_dir_begin(path, &archive->access, NULL);
	cleanup_close int fd = capture_dir_create(dir, image, NULL);
	static char code[IMAGE_SIZE];

	memset(code, letter, sizeof(code));
	assert_int_equal(file_write_all(fd, image, code, sizeof(code), NULL), 0);
	assert_int_equal(capture_dir_commit(dir, &(struct manifest){ 0 }, NULL), 0);
}

/* One capture for each letter, each dated before the last as if the clock had been set back. */
static void given_captures(const struct archive *archive, const char *letters)
{
	for (int i = 0; letters[i]; i++) {
		cleanup_free char *path = archive_next_path(archive, "crash", SOME_TIME - i, NULL);
		cleanup_free char *image = text_format("images/name-%d", i);

		write_capture(archive, path, image, letters[i]);
	}
}

static void assert_keeps(const struct archive *archive, struct retention retention,
			 const char *numbers)
{
	cleanup_listing archive_listing listing = { 0 };
	char kept[16] = "";

	assert_true(archive_prune(archive, &retention, NULL) >= 0);
	assert_int_equal(archive_list(archive, &listing, NULL), 0);
	for (size_t i = 0; i < listing.count; i++)
		kept[i] = '0' + listing.items[i].number;
	assert_string_equal(kept, numbers);
}

static void the_oldest_by_number_go_first(UNUSED void **state)
{
	cleanup_archive struct archive archive = given_archive();

	given_captures(&archive, "abcde");
	assert_keeps(&archive, (struct retention){ 5, UINT64_MAX }, "12345");
	assert_keeps(&archive, (struct retention){ 3, UINT64_MAX }, "345");
	assert_keeps(&archive, (struct retention){ 3, 5 * IMAGE_SIZE / 2 }, "45");
	assert_keeps(&archive, (struct retention){ 3, 1 }, "5");
	given_captures(&archive, "f");
	assert_keeps(&archive, (struct retention){ 3, UINT64_MAX }, "56");
}

static void a_shared_image_counts_once_whatever_its_name(UNUSED void **state)
{
	cleanup_archive struct archive archive = given_archive();

	given_captures(&archive, "baaa");
	assert_true(archive_size_of(&archive, FIRST + strlen("store/")) > IMAGE_SIZE);
	assert_keeps(&archive, (struct retention){ 9, 3 * IMAGE_SIZE / 2 }, "234");
}

static void the_baseline_counts_and_stays(UNUSED void **state)
{
	cleanup_archive struct archive archive = given_archive();

	write_capture(&archive, "store/" BASELINE_NAME, "images/kernel", 'k');
	given_captures(&archive, "abc");
	assert_keeps(&archive, (struct retention){ 9, 7 * IMAGE_SIZE / 2 }, "23");
	assert_true(capture_dir_is_ours(archive.fd, BASELINE_NAME));
}

static void nothing_else_is_listed_or_removed(UNUSED void **state)
{
	static const char *const others[] = { "store/mine", FIRST ".keep", FIRST "-old",
					      "store/capture-1-20270115T080000Z-crash", "outside" };
	cleanup_archive struct archive archive = given_archive();

	for (size_t i = 0; i < COUNT_OF(others); i++)
		write_capture(&archive, others[i], "images/app", 'x');
	assert_int_equal(mkdir("store/capture-000000-20270115T080000Z-timer", 0700), 0);
	assert_int_equal(symlink("../outside", "store/capture-000000-20270115T080000Z-crash"), 0);
	given_captures(&archive, "ab");
	assert_true(capture_dir_is_ours(AT_FDCWD, FIRST));
	assert_keeps(&archive, (struct retention){ 1, 1 }, "2");
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_true(capture_dir_is_ours(AT_FDCWD, others[i]));
	assert_int_equal(access("store/capture-000000-20270115T080000Z-timer", F_OK), 0);
}

static bool reuses(const struct archive *archive, const char *source)
{
	CLEANUP(capture_dir_free)
	struct capture_dir *dir = capture_dir_begin("store/next", &archive->access, NULL);
	cleanup_close int from = open(source, O_RDONLY | O_CLOEXEC);

	return capture_dir_reuse_image(dir, "images/app", from);
}

static void only_a_copy_of_that_very_file_is_reused(UNUSED void **state)
{
	cleanup_archive struct archive archive = given_archive();
	CLEANUP(capture_dir_free)
	struct capture_dir *dir = capture_dir_begin(FIRST, &archive.access, NULL);
	cleanup_close int copy = capture_dir_create(dir, "images/app", NULL), from = -1;

	given_file("app", "code");
	given_file("twin", "evil");
	from = open("app", O_RDONLY | O_CLOEXEC);
	assert_int_equal(file_write_all(copy, "app", "code", 4, NULL), 0);
	capture_dir_offer_image(dir, copy, from);
	assert_int_equal(capture_dir_commit(dir, &(struct manifest){ 0 }, NULL), 0);
	assert_true(reuses(&archive, "app"));
	assert_false(reuses(&archive, "twin"));
	usleep(20000); /* longer than a tick of the file system's clock */
	given_file("app", "edit");
	assert_false(reuses(&archive, "app"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_oldest_by_number_go_first),
		scratch_test(a_shared_image_counts_once_whatever_its_name),
		scratch_test(the_baseline_counts_and_stays),
		scratch_test(nothing_else_is_listed_or_removed),
		scratch_test(only_a_copy_of_that_very_file_is_reused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
