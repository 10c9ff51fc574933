/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/topology.h"

#include <inttypes.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "daemon/doctor/machine-report.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"
#include "decoder/output/json.h"

#define TREE_DEPTH_LIMIT 32

enum format { FORMAT_TREE, FORMAT_JSON, FORMAT_DOT };
enum { OPTION_DTB = 0x100, OPTION_FORMAT };

struct topology_arguments {
	const char *dtb;
	enum format format;
};

struct tree_drawing {
	struct writer *out;
	const struct topology *topology;
	device_list shown;
	bool has_more[TREE_DEPTH_LIMIT]; /* whether the branch at each depth goes on below */
};

static bool is_shown(const struct tree_drawing *tree, const struct device *device)
{
	array_for_each(shown, &tree->shown)
		if (*shown == device)
			return true;
	return false;
}

static size_t count_inputs(const struct topology *topology, const struct device *device)
{
	size_t count = 0;

	array_for_each(other, &topology->devices)
		count += device_feeds(*other, device);
	return count;
}

/* The sinks that lie downstream of @device, apart from itself. */
static device_list find_sinks(struct writer *out, const struct device *device)
{
	device_list found = { 0 };
	size_t count = 0;

	if (!device_find_reachable(device, &found))
		writer_fail(out, ENOMEM);
	array_for_each(other, &found)
		if (*other != device && device_is_sink(*other))
			found.items[count++] = *other;
	found.count = count;
	return found;
}

static bool feeds_a_sink(struct writer *out, const struct device *device)
{
	device_list sinks = find_sinks(out, device);

	free(sinks.items);
	return sinks.count > 0;
}

static void write_details(struct writer *out, const struct device *device)
{
	uint64_t size = device->dir.path && device_is_sink(device) ? sink_size(device) : 0;

	writer_string(out, device_kind_name(device->kind));
	if (device->address != ADDRESS_UNKNOWN)
		writer_format(out, " at 0x%" PRIx64, device->address);
	if (device->cpu >= 0)
		writer_format(out, ", CPU %d", device->cpu);
	if (device->cpu >= 0 && device->dir.path && !cpu_is_online(device->dir.root, device->cpu))
		writer_string(out, " (offline)");
	if (size > 0 && device->kind != DEVICE_ETR)
		writer_format(out, ", %" PRIu64 " KiB", size >> 10);
}

/* Paths merge towards the sinks, so with the sinks as roots nearly every device appears once. */
static void write_branch(struct tree_drawing *tree, const struct device *device, size_t depth)
{
	bool is_repeat = is_shown(tree, device);
	size_t left = count_inputs(tree->topology, device);

	for (size_t i = 1; i < depth; i++)
		writer_string(tree->out, tree->has_more[i] ? "|   " : "    ");
	if (depth > 0)
		writer_string(tree->out, tree->has_more[depth] ? "|-- " : "`-- ");
	writer_style(tree->out, STYLE_SYMBOL);
	writer_text(tree->out, device->name);
	writer_style(tree->out, STYLE_PLAIN);
	writer_string(tree->out, "  ");
	if (is_repeat)
		writer_string(tree->out, "(as above)");
	else
		write_details(tree->out, device);
	writer_char(tree->out, '\n');
	if (is_repeat || depth + 1 == TREE_DEPTH_LIMIT)
		return;
	if (!array_append(&tree->shown, device))
		writer_fail(tree->out, ENOMEM);
	array_for_each(input, &tree->topology->devices)
		if (device_feeds(*input, device)) {
			tree->has_more[depth + 1] = --left > 0;
			write_branch(tree, *input, depth + 1);
		}
}

static void write_reachable_sinks(struct writer *out, const struct device *unit)
{
	device_list sinks = find_sinks(out, unit);
	size_t count = 0;

	if (unit->cpu >= 0)
		writer_format(out, "CPU %d", unit->cpu);
	else
		writer_text(out, unit->name);
	for (enum device_kind kind = DEVICE_TRBE; kind >= DEVICE_TPIU; kind--)
		array_for_each(sink, &sinks)
			if ((*sink)->kind == kind) {
				writer_string(out, count++ ? ", " : ": ");
				writer_text(out, (*sink)->name);
			}
	writer_string(out, count ? "\n" : ": none\n");
	array_free(&sinks);
}

static void write_heading(struct writer *out, const char *text)
{
	writer_style(out, STYLE_HEADING);
	writer_string(out, text);
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

static void write_tree(struct writer *out, const struct topology *topology)
{
	struct tree_drawing tree = { .out = out, .topology = topology };

	write_heading(out, "Each device, over those that feed it");
	for (enum device_kind kind = DEVICE_TRBE; kind >= DEVICE_TPIU; kind--)
		array_for_each(device, &topology->devices)
			if ((*device)->kind == kind && !feeds_a_sink(out, *device))
				write_branch(&tree, *device, 0);
	/* Then dead ends and helpers, and last whatever is caught in a loop. */
	for (int pass = 0; pass < 2; pass++)
		array_for_each(device, &topology->devices)
			if ((pass || (*device)->outputs.count == 0) && !is_shown(&tree, *device))
				write_branch(&tree, *device, 0);
	array_free(&tree.shown);
	write_heading(out, "\nThe sinks that each CPU reaches, best first");
	array_for_each(device, &topology->devices)
		if (device_is_trace_unit(*device))
			write_reachable_sinks(out, *device);
}

static void write_json_device(struct json *json, const struct device *device)
{
	json_object(json, NULL);
	machine_report_device(json, device);
	json_end(json);
}

static void write_json(struct writer *out, const struct topology *topology)
{
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_array(&json, "devices");
	json_lines(&json, 2);
	array_for_each(device, &topology->devices)
		write_json_device(&json, *device);
	json_end(&json);
	json_end(&json);
}

/* A JSON string is a good name in DOT too. The label is HTML, which has no backslash escapes. */
static void write_dot(struct writer *out, const struct topology *topology)
{
	writer_string(out, "digraph coresight {\n\trankdir=LR;\n");
	array_for_each(device, &topology->devices) {
		writer_char(out, '\t');
		writer_json(out, (*device)->name);
		writer_format(out, " [shape=%s, label=<",
			      device_is_sink(*device) ? "cylinder" : "box");
		writer_xml(out, (*device)->name);
		writer_string(out, "<br/>");
		write_details(out, *device);
		writer_string(out, ">];\n");
		array_for_each(output, &(*device)->outputs) {
			writer_char(out, '\t');
			writer_json(out, (*device)->name);
			writer_string(out, " -> ");
			writer_json(out, (*output)->name);
			writer_string(out, ";\n");
		}
	}
	writer_string(out, "}\n");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const formats[] = { "tree", "json", "dot", NULL };
	struct topology_arguments *arguments = state->input;

	if (key == OPTION_DTB)
		arguments->dtb = value;
	else if (key == OPTION_FORMAT)
		arguments->format = option_choice(state, "--format", value, formats);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "dtb", OPTION_DTB, "FILE", 0, "Read a compiled device tree instead of this machine", 0 },
	{ "format", OPTION_FORMAT, "FORMAT", 0, "tree (the default), json or dot", 0 },
	{ 0 },
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.doc = "Show the trace sources, links and sinks, and the paths between them.\v"
	       "Examples:\n"
	       "  cstrace topology\n"
	       "  cstrace topology --dtb juno.dtb --format=json\n"
	       "  cstrace topology --format=dot | dot -Tsvg > board.svg",
};

int command_topology(int argc, char **argv)
{
	static void (*const writers[])(struct writer *, const struct topology *) = {
		[FORMAT_TREE] = write_tree,
		[FORMAT_JSON] = write_json,
		[FORMAT_DOT] = write_dot,
	};
	cleanup_error struct cst_error *error = NULL;
	CLEANUP(topology_free) struct topology *topology = NULL;
	struct topology_arguments arguments = { 0 };
	struct terminal terminal;

	argp_parse(&parser, argc, argv, 0, NULL, &arguments);
	topology = arguments.dtb ? topology_read_dtb(arguments.dtb, &error)
				 : topology_read("/", &error);
	if (!topology ||
	    terminal_open(&terminal, &(struct terminal_options){ .no_pager = true }, &error) < 0)
		return say_error(error);
	writers[arguments.format](&terminal.out, topology);
	if (terminal_close(&terminal, &error) < 0 && cst_error_errno(error) != EPIPE)
		return say_error(error);
	return STATUS_OK;
}
