/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/spool.h"

#include <signal.h>
#include <sys/resource.h>

#include "common/util/file.h"
#include "tests/unit.h"

static int set_up(void **state)
{
	struct spool *spool = *state = calloc(1, sizeof(*spool));

	spool->limit = UINT64_MAX;
	return spool_add_file(spool, file_open_scratch(NULL), NULL);
}

static int tear_down(void **state)
{
	spool_free(*state);
	free(*state);
	return 0;
}

/* A fragment that began at @time_ns, whose bytes all have that value. */
static void add(struct spool *spool, uint8_t time_ns, size_t size, uint64_t joins_from)
{
	uint8_t bytes[1024];

	memset(bytes, time_ns, size);
	assert_int_equal(spool_write(spool, 0, bytes, size, NULL), 0);
	assert_int_equal(
		spool_end_fragment(spool,
				   (struct manifest_fragment){ .window = { time_ns, time_ns + 1 } },
				   joins_from, NULL),
		0);
}

/* Each fragment as FIRST-BYTE:SIZE, with < for a loss before it and > for one after. */
static void assert_holds(const struct spool *spool, const char *expected)
{
	char text[128] = "";
	uint64_t offset = 0;
	uint8_t first;

	array_for_each(fragment, &spool->fragments) {
		assert_int_equal(fragment->offset, offset);
		assert_int_equal(pread(spool->files.items->fd, &first, 1, offset), 1);
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%d:%d%s ",
			 fragment->wrapped ? "<" : "", first, (int)fragment->size,
			 fragment->truncated ? ">" : "");
		offset += fragment->size;
	}
	assert_string_equal(text, expected);
	assert_int_equal(spool->size, offset);
	assert_int_equal(lseek(spool->files.items->fd, 0, SEEK_END), offset);
}

static void fragments_join_only_from_the_given_moment_and_never_over_a_loss(void **state)
{
	add(*state, 1, 16, 0);
	add(*state, 2, 16, 2);
	add(*state, 3, 16, 2);
	spool_note_loss(*state, 0);
	add(*state, 4, 16, 2);
	assert_holds(*state, "1:16 2:32> 4:16 ");
}

static void a_loss_before_any_trace_marks_the_first_fragment(void **state)
{
	spool_note_loss(*state, 0);
	add(*state, 1, 0, 0);
	add(*state, 2, 16, 0);
	assert_holds(*state, "<2:16 ");
}

static void the_limit_cuts_at_a_frame(void **state)
{
	struct spool *spool = *state;

	spool->limit = 100;
	add(spool, 1, 64, UINT64_MAX);
	add(spool, 2, 64, UINT64_MAX);
	add(spool, 3, 64, UINT64_MAX);
	assert_holds(spool, "1:64 2:32> ");
	assert_int_equal(spool->state, SPOOL_AT_LIMIT);
}

static void a_refused_write_keeps_the_whole_frames_before_it(void **state)
{
	struct spool *spool = *state;
	struct rlimit saved;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &saved);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 90, saved.rlim_max });
	add(spool, 1, 128, 0);
	setrlimit(RLIMIT_FSIZE, &saved);
	assert_holds(spool, "1:80> ");
	assert_int_equal(spool->state, SPOOL_DISK_FULL);
}

static void a_ring_keeps_its_tail_and_can_go_on(void **state)
{
	for (int time_ns = 1; time_ns <= 3; time_ns++)
		add(*state, time_ns, 64, UINT64_MAX);
	assert_int_equal(spool_keep_tail(*state, 0, 100, NULL), 0);
	add(*state, 4, 16, UINT64_MAX);
	assert_holds(*state, "<2:32 3:64 4:16 ");
}

static void shedding_takes_from_the_end(void **state)
{
	for (int time_ns = 1; time_ns <= 3; time_ns++)
		add(*state, time_ns, 64, UINT64_MAX);
	assert_int_equal(spool_shed(*state, 70, NULL), 0);
	assert_holds(*state, "1:64 2:48> ");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(fragments_join_only_from_the_given_moment_and_never_over_a_loss),
		TEST(a_loss_before_any_trace_marks_the_first_fragment),
		TEST(the_limit_cuts_at_a_frame),
		TEST(a_refused_write_keeps_the_whole_frames_before_it),
		TEST(a_ring_keeps_its_tail_and_can_go_on),
		TEST(shedding_takes_from_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
