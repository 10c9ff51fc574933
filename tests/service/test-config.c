/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/clock.h"
#include "daemon/service/config.h"
#include "tests/common/scratch.h"

static struct config *read_text(const char *text, struct cst_error **error)
{
	given_file("c.yaml", text);
	return config_read("c.yaml", error);
}

static struct config *given_config(const char *text)
{
	cleanup_error struct cst_error *error = NULL;
	struct config *config = read_text(text, &error);

	if (!config)
		fail_msg("%s", cst_error_message(error));
	return config;
}

static void an_empty_profile_is_user_space_on_all_cpus_with_the_crash_trigger(UNUSED void **state)
{
	CLEANUP(config_free) struct config *config = given_config("profiles: {default: {}}");
	const struct request *request = &config->profile->request;

	assert_string_equal(config->profile->name.text, "default");
	assert_true(request->ring && request->scope == SCOPE_ALL);
	assert_true(request_traces_user(request) && !request->kernel);
	assert_int_equal(CPU_COUNT(&request->cpus), 0);
	assert_true(config->profile->triggers.crash);
}

static void keys_reach_the_chosen_profile_only(UNUSED void **state)
{
	CLEANUP(config_free)
	struct config *config = given_config("profiles:\n"
					     "  first: {cycles: yes}\n"
					     "  second:\n"
					     "    pid: 812\n"
					     "    cpu: [0, 2-3]\n"
					     "    filter: [filter a @/x, filter b @/x]\n"
					     "    timestamps: false\n"
					     "    no-images: true\n"
					     "    triggers: {crash: off, timer: 10m}\n"
					     "    rate-limit: {burst: 2}\n"
					     "    retention: {size: 1G}\n"
					     "profile: second\n");
	const struct profile *profile = config->profile;

	assert_true(profile->request.scope == SCOPE_PID && profile->request.pid == 812);
	assert_int_equal(CPU_COUNT(&profile->request.cpus), 3);
	assert_int_equal(profile->request.filters.count, 2);
	assert_true(profile->request.no_timestamps && profile->request.no_images);
	assert_false(profile->request.cycles || profile->triggers.crash);
	assert_int_equal(profile->triggers.timer, 600 * SECOND);
	assert_true(profile->rate.burst == 2 && profile->rate.interval == 60 * SECOND);
	assert_true(profile->retention.size == 1 << 30 && profile->retention.count == 20);
}

static void a_file_may_be_saved_on_windows_and_typed_loosely(UNUSED void **state)
{
	CLEANUP(config_free)
	struct config *config =
		given_config("\xef\xbb\xbf---\r\nProfile: Caf\xc3\xa9\r\nPROFILES:\r\n"
			     "  other:\r\n  caf\xc3\xa9:  # mine\r\n"
			     "    Buffer_Size: \"16 MB\"\r\n    kernel: Yes \r\n");

	assert_int_equal(config->profile->request.buffer_size, 16 << 20);
	assert_true(config->profile->request.kernel);
}

static void each_mistake_has_a_place_and_a_way_out(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "# nothing", "c.yaml:1:1: the file has no profiles" },
		{ "profles:", "c.yaml:1:1: unknown key 'profles'; did you mean 'profiles'?" },
		{ "profiles:\n a:\n  cpus: 1", ":3:3: unknown key 'cpus'; did you mean 'cpu'?" },
		{ "profiles:\n a:\n  cpu: [0, x]",
		  ":3:12: cpu: 'x' is not a list of CPUs such as" },
		{ "profiles:\n a:\n  buffer-size: 1K",
		  ":3:16: buffer-size: '1K' is not a size from" },
		{ "profiles:\n a:\n  sink: [a, b]", ":3:9: sink must be a single value" },
		{ "profiles:\n a:\n  duration: 1s", ":3:13: duration does not fit a service" },
		{ "profiles:\n a:\n  pause: yes", ":3:10: pause does not fit a service" },
		{ "profiles:\n a: {unit: b, cgroup: c}", "cgroup and unit exclude each other" },
		{ "profiles:\n a:\n  ring: no", ":3:9: ring does not fit a service" },
		{ "profiles:\n a:\n  user: no",
		  ":2:2: profile a: it traces neither user nor kernel" },
		{ "profiles:\n a:\n  all: no",
		  ":2:2: profile a: it traces no process; give a 'pid'" },
		{ "profiles:\n a: {return-stack: on, branch-broadcast: on}",
		  ":2:2: profile a: br" },
		{ "profiles:\n a:\n  triggers: {crsh: on}", ":3:14: unknown key 'crsh'; did you" },
		{ "profiles:\n a:\n  triggers: {timer: on}", "give the time between captures" },
		{ "profiles:\n a:\n  triggers: {timer: 1ms}",
		  ":3:21: timer is shorter than 100ms" },
		{ "profiles:\n a:\n  retention: {count: 0}", ":3:22: count cannot be 0" },
		{ "profiles:\n a:\n  rate-limit: {burst: 0}", ":3:23: burst cannot be 0" },
		{ "profiles:\n a:\n a:", ":3:2: a is given twice" },
		{ "profiles:\n a:\n b:", ":2:2: nothing says which profile runs; add the line" },
		{ "profiles:\n - a", ":2:2: profiles must hold names" },
		{ "profiles:\n\ta:", ":2:1: found character that cannot start any token" },
		{ "profile: hng\nprofiles:\n a:\n hang:",
		  ":1:10: there is no profile 'hng'; did you "
		  "mean 'hang'?" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cleanup_error struct cst_error *error = NULL;

		assert_null(read_text(cases[i][0], &error));
		assert_error_says(error, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(an_empty_profile_is_user_space_on_all_cpus_with_the_crash_trigger),
		scratch_test(keys_reach_the_chosen_profile_only),
		scratch_test(a_file_may_be_saved_on_windows_and_typed_loosely),
		scratch_test(each_mistake_has_a_place_and_a_way_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
