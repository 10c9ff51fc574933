/* SPDX-License-Identifier: Apache-2.0 */
/* What the recording side parses. */
#include <fcntl.h>
#include <fnmatch.h>

#include "daemon/hw/topology.h"
#include "daemon/plan/filter.h"
#include "daemon/service/config.h"
#include "tests/fuzz/fuzz.h"

void fuzz_device_tree(struct input input)
{
	CLEANUP(topology_free) struct topology *topology = NULL;
	struct cst_error *error = NULL;

	input_save(input, "board.dtb");
	topology = topology_read_dtb("board.dtb", &error);
	if (!succeeded(topology, &error))
		return;
	array_for_each(device, &topology->devices) {
		const struct device *first = topology->devices.items[0];
		device_list path = { 0 };

		expect(topology_find(topology, (*device)->name));
		expect(device_find_path(first, *device, &path));
		expect((path.count > 0) == device_reaches(first, *device));
		array_free(&path);
	}
}

static void resolve_filters(const struct request *request)
{
	cleanup_close int root = open(".", O_PATH | O_CLOEXEC);
	struct cst_error *error = NULL;
	filter_list filters = { 0 };

	if (succeeded(filters_resolve(&filters, request, "program", root, &error) == 0, &error))
		free(filters_to_perf(&filters));
	filters_free(&filters);
}

/* Lines of NAME=VALUE, as `record` takes its options. */
void fuzz_filters(struct input input)
{
	cleanup_free char *text = strndup((const char *)input.bytes, input.size);
	struct cst_error *error = NULL;
	struct request request = { 0 };

	for (char *rest = text, *value; (value = strsep(&rest, "\n"));) {
		const char *name = strsep(&value, "=");

		succeeded(request_set(&request, name, value, &error) == 0, &error);
	}
	succeeded(request_check(&request, &error) == 0, &error);
	resolve_filters(&request);
	request_free(&request);
}

void fuzz_configuration(struct input input)
{
	CLEANUP(config_free) struct config *config = NULL;
	struct cst_error *error = NULL;

	input_save(input, "cstraced.yaml");
	config = config_read("cstraced.yaml", &error);
	expect(config || fnmatch("cstraced.yaml:[1-9]*", cst_error_message(error), 0) == 0);
	expect(!config || (config->profile->request.ring && config->profile->name.text));
	succeeded(config, &error);
}
