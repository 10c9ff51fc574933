/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/manifest.h"
#include "tests/common/scratch.h"

#define BUFFERS "buffers: [{name: etr}]\n"

static void write_and_read(const struct manifest *written, struct manifest *read)
{
	cleanup_close int fd = open(MANIFEST_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(manifest_write(written, fd, NULL), 0);
	assert_int_equal(manifest_read(read, MANIFEST_FILE, NULL), 0);
}

static void every_value_reads_back(UNUSED void **state)
{
	static struct manifest_source source = { .name = "etm3", .cpu = 3 };
	static struct manifest_buffer buffer = { .name = "tpiu0", .framing = CST_FRAMING_TPIU };
	static struct manifest_image image = { "[kernel]", "00ff",     0xc0de,
					       "images/a", "images/b", 1ULL << 63 };
	static struct manifest_filter filters[] = { { FILTER_STOP, -1, 7, 0 },
						    { FILTER_EXCLUDE, 0, 8, 9 } };
	static struct manifest_fragment fragments[] = {
		{ 0, 16, 32, { 5, 6 }, 77, true, false },
		{ 0, 0, 0, { 0, UINT64_MAX }, TID_UNKNOWN, false, true },
	};
	static struct history_event events[] = {
		{ .time_ns = UINT64_MAX,
		  .kind = HISTORY_FORK,
		  .pid = 5,
		  .tid = 6,
		  .parent = 4,
		  .name = "fifteen letters" },
		{ .kind = HISTORY_MAP,
		  .pid = PID_EVERY,
		  .tid = TID_UNKNOWN,
		  .address = 1,
		  .size = 2,
		  .offset = 3,
		  .spaces = SPACE_ROOT },
	};
	static struct window pauses[] = { { 0, 2 }, { 2, 9 } };
	const struct manifest written = {
		.sources = { &source, 1 },
		.buffers = { &buffer, 1 },
		.images = { &image, 1 },
		.filters = { filters, 2 },
		.fragments = { fragments, 2 },
		.history = { events, 2 },
		.pauses = { pauses, 2 },
		.crash = { .signal = 11, .pid = 5, .tid = 6, .time_ns = 7, .has_address = true },
		.clock = { true, 1, 2, 3, 4, 5 },
		.main_pid = 5,
		.only_known_threads = true,
		.sampled = true,
	};
	cleanup_manifest struct manifest read = { 0 };

	write_and_read(&written, &read);
	assert_memory_equal(read.history.items, events, sizeof(events));
	assert_memory_equal(read.fragments.items, fragments, sizeof(fragments));
	assert_memory_equal(read.filters.items, filters, sizeof(filters));
	assert_memory_equal(read.pauses.items, pauses, sizeof(pauses));
	assert_true(read.crash.signal == 11 && read.crash.pid == 5 && read.crash.tid == 6);
	assert_true(read.crash.time_ns == 7 && read.crash.has_address && !read.crash.has_pc);
	assert_true(read.clock.is_known && read.only_known_threads && read.sampled);
	assert_memory_equal(&read.clock.zero, &written.clock.zero, 5 * sizeof(uint64_t));
	assert_int_equal(read.main_pid, 5);
	assert_int_equal(read.sources.items[0].cpu, 3);
	assert_int_equal(read.buffers.items[0].framing, CST_FRAMING_TPIU);
	assert_string_equal(read.images.items[0].path, image.path);
	assert_string_equal(read.images.items[0].build_id, image.build_id);
	assert_string_equal(read.images.items[0].file, image.file);
	assert_string_equal(read.images.items[0].symbols, image.symbols);
	assert_int_equal(read.images.items[0].address, image.address);
}

static void any_bytes_stay_text(UNUSED void **state)
{
	static const char *const pieces[] = {
		"null",
		"~",
		": ",
		" #",
		"\n",
		"\r",
		"\"",
		"\\",
		"*a",
		"é",
		"\xc3",
		"\xff",
		"\x1b",
		"\xed\xa0\x80",
		"\xf4\x90\x80\x80",
		"\xef\xbb\xbf",
		"\xef\xbf\xbf",
		"\xc2\x85",
		" ",
		"",
	};
	cleanup_manifest struct manifest written = { 0 };
	cleanup_manifest struct manifest read = { 0 };

	for (size_t i = 0; i < COUNT_OF(pieces) * COUNT_OF(pieces); i++) {
		cleanup_free char *name = text_format("%zu", i);

		manifest_set_property(&written, NULL, name, "%s%s", pieces[i / COUNT_OF(pieces)],
				      pieces[i % COUNT_OF(pieces)]);
	}
	write_and_read(&written, &read);
	assert_int_equal(read.properties.count, COUNT_OF(pieces) * COUNT_OF(pieces));
	for (size_t i = 0; i < read.properties.count; i++)
		assert_string_equal(read.properties.items[i].value,
				    written.properties.items[i].value);
}

static void a_file_as_people_save_it_reads_the_same(UNUSED void **state)
{
	cleanup_manifest struct manifest read = { 0 };

	given_file(MANIFEST_FILE, "\xef\xbb\xbf# a note\r\n---\r\n\r\nMain_PID :  0x10  # why\r\n"
				  "sampled: Yes\r\nfilters:\r\nbuffers:\r\n  - NAME: 'é'\r\n"
				  "    framing: TPIU\r\nVersion: \"1\"\r\n---\r\n");
	assert_int_equal(manifest_read(&read, MANIFEST_FILE, NULL), 0);
	assert_int_equal(read.main_pid, 16);
	assert_true(read.sampled);
	assert_string_equal(read.buffers.items[0].name, "é");
	assert_int_equal(read.buffers.items[0].framing, CST_FRAMING_TPIU);
}

static void each_mistake_is_located(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "", "yaml:1:1: the file has no version" },
		{ "version: 3\nnews: 1\n", "yaml:1:10: the capture has format version 3" },
		{ "pauses: [{begin: 5, end: 4}]\n", "yaml:1:10: the pause is out of order" },
		{ "pauses: [{begin: 1, end: 4}, {begin: 3, end: 5}]\n", "yaml:1:30: the pause is" },
		{ "version: 1\nhistory: []\n", "the file has no buffers" },
		{ "version: 1\nhistroy: []\n",
		  "yaml:2:1: unknown key 'histroy'; did you mean 'history'?" },
		{ "version: 1\nversion: 1\n", "yaml:2:1: version is given twice" },
		{ "version:1\n", "with a space after the colon" },
		{ "version: 1\nclock:\n\tzero: 1\n", "yaml:3:1: found character" },
		{ "version: 1\n# caf\xe9 x\n", "yaml:2:" },
		{ "version: &a 1\nmain-pid: *a\n", "yaml:2:11: aliases" },
		{ "main-pid: 2147483648\n", "not an integer of 32 bits" },
		{ "main-pid: [[[[\n", "yaml:1:11: main-pid must be a single value" },
		{ "buffers: [{name: \"a\\0\"}]\n", "holds a zero byte" },
		{ "buffers: [{name: a, framing: x}]\n", "use one of: auto, none" },
		{ "history: [{kind: map, pid: 1}]\n", "yaml:1:11: the mapping has no image" },
		{ "version: 1\nhistory: [{kind: map, pid: 1, image: 0}]\n" BUFFERS,
		  "yaml:2:38: there is no image 0" },
		{ "version: 1\nfragments: [{buffer: 1, offset: 0, size: 0}]\n" BUFFERS,
		  "there is no buffer 1" },
		{ "version: 1\n" BUFFERS "---\nversion: 1\n", "yaml:4:1: a second document" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cleanup_manifest struct manifest read = { 0 };
		cleanup_error struct cst_error *error = NULL;

		given_file(MANIFEST_FILE, cases[i][0]);
		assert_int_equal(manifest_read(&read, MANIFEST_FILE, &error), -1);
		assert_error_says(error, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(every_value_reads_back),
		scratch_test(any_bytes_stay_text),
		scratch_test(a_file_as_people_save_it_reads_the_same),
		scratch_test(each_mistake_is_located),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
