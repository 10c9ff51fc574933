/* SPDX-License-Identifier: Apache-2.0 */
/* Sinks that neither the virtual board nor the simulated boards have, as plain files. */

#include "common/util/text.h"
#include "daemon/hw/sink.h"
#include "tests/hw/sim/sim.h"
#include "tests/unit.h"

/* As ACPI names a device's parent. */
#define PARENT "sys/devices/platform/ARMHC97C:00"

struct fixture {
	struct sim *sim;
	struct topology *topology;
};

/* @attributes is a list of NAME=CONTENT. */
static const struct device *given_sink(struct fixture *fixture, const char *attributes)
{
	cleanup_free char *link =
		text_format("%s/" CORESIGHT_DEVICES "/extra0", fixture->sim->root);

	sim_put_list(fixture->sim, PARENT "/extra0", "enable_sink=0");
	sim_put_list(fixture->sim, PARENT "/extra0", attributes);
	sim_put(fixture->sim, "\t0000000400100000\t0000000400100fff\t0000000000000200",
		PARENT "/resource");
	assert_int_equal(symlink("../../../../" PARENT "/extra0", link), 0);
	fixture->topology = topology_read(fixture->sim->root, NULL);
	return topology_find(fixture->topology, "extra0");
}

static struct sink_level level_of(const struct device *sink)
{
	struct sink_level level;

	assert_int_equal(sink_read_level(sink, &level, NULL), 0);
	return level;
}

static void an_old_etb_counts_in_words(void **state)
{
	const struct device *sink = given_sink(*state, "mgmt/rdp=0x800 mgmt/rwp=0x10 mgmt/sts=0x0");

	assert_int_equal(sink->kind, DEVICE_ETB);
	assert_int_equal(sink->address, 0x400100000);
	assert_int_equal(sink_size(sink), 0x2000);
	assert_int_equal(level_of(sink).used, 0x40);
}

static void a_tmc_that_has_wrapped_is_full(void **state)
{
	const struct device *sink =
		given_sink(*state, "mgmt/devid=0x300 mgmt/rsz=0x800 mgmt/rwp=0x10 mgmt/sts=0x1");

	assert_int_equal(sink->kind, DEVICE_ETB);
	assert_true(level_of(sink).has_wrapped);
	assert_int_equal(level_of(sink).used, 0x2000);
}

static void an_etr_has_a_level_unless_it_scatters(void **state)
{
	struct fixture *fixture = *state;
	const struct device *sink =
		given_sink(fixture, "mgmt/devid=0x340 mgmt/rsz=0x40000 mgmt/sts=0x0 "
				    "mgmt/dba=0x880000000 mgmt/rwp=0x880001230");

	assert_true(level_of(sink).is_known);
	assert_int_equal(level_of(sink).used, 0x1230);
	sim_put_list(fixture->sim, PARENT "/extra0", "mgmt/axictl=0x80");
	assert_false(level_of(sink).is_known);
}

static void hisilicons_buffer_is_a_sink(void **state)
{
	const struct device *sink =
		given_sink(*state, "mgmt/buf_status=0x0 mgmt/buf_size=0x200000");

	assert_int_equal(sink->kind, DEVICE_SMB);
	assert_int_equal(sink_size(sink), 0x200000);
}

static void a_wrap_shows_as_a_barrier_or_a_full_buffer(UNUSED void **state)
{
	const uint32_t word = htole32(0x7fffffff), barrier[] = { word, word, word, word };
	const uint8_t frame[16] = { 0x21 };

	assert_true(sink_data_has_wrapped((const uint8_t *)barrier, 64, 4096));
	assert_true(sink_data_has_wrapped(frame, 4096, 4096));
	assert_false(sink_data_has_wrapped(frame, 4080, 4096));
}

static int set_up(void **state)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));

	if (!fixture)
		return -1;
	fixture->sim = sim_new(&sim_dragonboard, (struct sim_kernel){ 612, false });
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	topology_free(fixture->topology);
	sim_free(fixture->sim);
	free(fixture);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(an_old_etb_counts_in_words, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_tmc_that_has_wrapped_is_full, set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_etr_has_a_level_unless_it_scatters, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(hisilicons_buffer_is_a_sink, set_up, tear_down),
		cmocka_unit_test(a_wrap_shows_as_a_barrier_or_a_full_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
