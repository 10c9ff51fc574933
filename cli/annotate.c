/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/functions.h"
#include "cli/option-checks.h"
#include "cli/stacks.h"
#include "decoder/output/listing/annotated.h"

enum { OPTION_SOURCE_DIR = 0x100 };

struct annotate_job {
	struct reading_options reading;
	const char *pattern, *source_dir;

	struct cst_function_set *own_functions; /* where --function names another, to narrow by */
	struct cst_registry *registry;
	struct counts *counts;
	struct block_cycles cycles;
	struct annotated_page page;
	size_t shown;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct annotate_job *job = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &job->reading;
	else if (key == OPTION_SOURCE_DIR)
		option_set_directory(state, "--source-dir", &job->source_dir, text);
	else if (key == ARGP_KEY_ARG && !job->pattern)
		job->reading.default_function = job->pattern = text;
	else if (key == ARGP_KEY_END && (!job->pattern || !*job->pattern))
		argp_error(state, "name a function; 'cstrace report' lists them");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp annotate_argp = {
	.options = (const struct argp_option[]){ { "source-dir", OPTION_SOURCE_DIR, "DIR", 0,
						   "Look for the source files in DIR first", 0 },
						 { 0 } },
	.parser = parse_option,
	.args_doc = "FUNCTION [CAPTURE]",
	.doc = "Show a function's source and instructions, with how often each ran, its cycles, "
	       "how often each branch was taken, "
	       "the trips of loops and the targets of indirect branches.\v"
	       "Examples:\n"
	       "  cstrace annotate parse_header\n"
	       "  cstrace annotate 'mem*@libc.so.6' perf.data\n"
	       "  cstrace annotate handle --call slowest",
	.children = (const struct argp_child[]){ { .argp = &reading_argp }, { 0 } },
};

static int take_batch(void *context, const struct cst_record *records, size_t count,
		      struct cst_error **error)
{
	struct annotate_job *job = context;

	return counts_feed(job->counts, records, count, error)
		       ?: block_cycles_feed(&job->cycles, records, count, error);
}

static int read_counts(struct annotate_job *job, struct reading *reading, struct cst_error **error)
{
	bool is_same = job->reading.function == job->pattern;

	if (!is_same && !(job->own_functions = find_functions(reading, job->pattern, error)))
		return -1;
	job->cycles.filter.functions = is_same ? reading->functions : job->own_functions;
	function_filter_start(&job->cycles.filter, reading->decoder);
	job->registry = cst_registry_new(error);
	job->counts = job->registry ? counts_new(job->registry, true, error) : NULL;
	if (!job->counts || reading_pump(reading, take_batch, job, error) < 0)
		return -1;
	return counts_end_capture(job->counts, reading->decoder, error);
}

static int write_function(struct annotate_job *job, const struct cst_registry_entry *entry,
			  uint32_t index, struct cst_symbol symbol,
			  const instruction_counts *counts, struct cst_error **error)
{
	struct annotation annotation = { entry->image, index, .symbol = symbol };
	int result = annotation_make(&annotation, job->page.tables, counts, &job->cycles, error);

	if (result == 0 && annotation.runs) {
		writer_string(job->page.out, job->shown++ ? "\n" : "");
		annotated_write(&job->page, &annotation);
	}
	annotation_release(&annotation);
	return result ?: writer_check(job->page.out, error);
}

static int write_image(struct annotate_job *job, uint32_t index, struct cst_error **error)
{
	const struct cst_registry_entry *entry = cst_registry_get(job->registry, index);
	const struct cst_function_match *match;
	instruction_counts counts = { 0 };
	int result = 0;

	for (size_t i = 0;
	     result == 0 && (match = cst_function_set_get(job->cycles.filter.functions, i)); i++) {
		if (match->image != entry->image || !match->symbol.name)
			continue;
		if (!counts.count)
			result = instruction_counts_add_up(
				&counts, job->page.tables,
				&(struct target_binary){ .image = entry->image, .index = index },
				error);
		result = result ?: write_function(job, entry, index, match->symbol, &counts, error);
	}
	array_free(&counts);
	return result;
}

static int write_all(struct annotate_job *job, struct reading *reading, struct cst_error **error)
{
	struct annotated_page *page = &job->page;
	struct caveats caveats = { 0 };

	caveats_add(&caveats, reading->capture, reading->decoder);
	if (!caveats.instructions)
		return check_instructions(reading, &caveats, error);
	*page = (struct annotated_page){
		&reading->terminal->out, counts_tables(job->counts),	    job->registry,
		cst_lines_new(NULL),	 source_files_new(job->source_dir), disassembler_new(),
		job->cycles.has_cycles
	};
	if (!page->files || !page->disassembler)
		return error_no_memory(error);
	say_if_no_disassembler();
	for (uint32_t index = 0; cst_registry_get(job->registry, index); index++)
		if (write_image(job, index, error) < 0)
			return -1;
	if (!job->shown)
		return function_never_ran(job->pattern, reading->call ? "that call" : "this trace",
					  error);
	if (caveats_describe(&caveats))
		writer_format(page->out, "# %s\n", caveats_describe(&caveats));
	if (terminal_close(reading->terminal, error) < 0)
		return -1;
	say_if_no_source(page->lines, source_files_all_missing(page->files));
	return 0;
}

static int annotate(struct reading *reading, void *context, struct cst_error **error)
{
	struct annotate_job *job = context;
	int result = read_counts(job, reading, error) ?: write_all(job, reading, error);

	disassembler_free(job->page.disassembler);
	source_files_free(job->page.files);
	cst_lines_free(job->page.lines);
	block_cycles_release(&job->cycles);
	counts_free(job->counts);
	cst_registry_free(job->registry);
	cst_function_set_free(job->own_functions);
	return result;
}

int command_annotate(int argc, char **argv)
{
	struct annotate_job job = { 0 };

	if (argp_parse(&annotate_argp, argc, argv, 0, NULL, &job) != 0)
		return STATUS_USAGE;
	return reading_run(&job.reading, annotate, &job);
}
