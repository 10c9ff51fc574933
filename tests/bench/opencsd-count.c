/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The baseline: OpenCSD at its fastest, with the code in memory and a sink that only counts.
 *
 * `opencsd-count instructions|packets FOLDER REPEATS` prints the count and the best time in
 * seconds. It follows FOLDER/plan, whose numbers are hexadecimal:
 *
 *   tree FRAMED FILE                  starts an address space, and names its trace
 *   unit PROTOCOL REGISTER...         adds a source; plan.py has the registers' order
 *   image ADDRESS SIZE OFFSET FILE
 *   span OFFSET SIZE                  decodes these bytes afresh
 */
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "map-file.h"
#include "stopwatch.h"

enum { MAX_NUMBERS = 7 };

struct step {
	char verb[8], protocol[8];
	uint64_t numbers[MAX_NUMBERS];
	const uint8_t *file;
};

struct plan {
	struct step *steps;
	size_t count;
	dcd_tree_handle_t tree;
	const uint8_t *trace;
	bool counts_packets;
	uint64_t total;
};

static ocsd_datapath_resp_t count_range(const void *context, ocsd_trc_index_t index, uint8_t id,
					const ocsd_generic_trace_elem *element)
{
	(void)index, (void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		((struct plan *)context)->total += element->num_instr_range;
	return OCSD_RESP_CONT;
}

static ocsd_datapath_resp_t count_packet(const void *context, ocsd_datapath_op_t operation,
					 ocsd_trc_index_t index, const void *packet)
{
	(void)index, (void)packet;
	((struct plan *)context)->total += operation == OCSD_OP_DATA;
	return OCSD_RESP_CONT;
}

static bool add_decoder(struct plan *plan, const char *name, const void *config)
{
	int depth =
		plan->counts_packets ? OCSD_CREATE_FLG_PACKET_PROC : OCSD_CREATE_FLG_FULL_DECODER;
	uint8_t id;

	if (ocsd_dt_create_decoder(plan->tree, name, depth, config, &id) != OCSD_OK)
		return false;
	if (plan->counts_packets)
		return ocsd_dt_attach_packet_callback(plan->tree, id, OCSD_C_API_CB_PKT_SINK,
						      count_packet, plan) == OCSD_OK;
	return ocsd_dt_set_gen_elem_outfn(plan->tree, count_range, plan) == OCSD_OK;
}

static void start_tree(struct plan *plan, const struct step *step)
{
	bool is_framed = step->numbers[0];

	if (plan->tree)
		ocsd_destroy_dcd_tree(plan->tree);
	plan->tree = ocsd_create_dcd_tree(
		is_framed ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		is_framed ? OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC : 0);
	if (!plan->tree)
		errx(1, "cannot create a decode tree");
	plan->trace = step->file;
}

#define COMMON_REGISTERS(r)                                                                        \
	.reg_traceidr = (r)[0], .reg_configr = (r)[1], .reg_idr0 = (r)[2], .reg_idr1 = (r)[3],     \
	.reg_idr2 = (r)[4], .reg_idr8 = (r)[5], .core_prof = profile_CortexA
#define OLD_REGISTERS(r)                                                                           \
	.reg_trc_id = (r)[0], .reg_ctrl = (r)[1], .reg_idr = (r)[2], .reg_ccer = (r)[3],           \
	.arch_ver = ARCH_V7, .core_prof = profile_CortexA

static void add_unit(struct plan *plan, const struct step *step)
{
	const uint64_t *r = step->numbers;
	const struct {
		const char *protocol, *decoder;
		const void *config;
	} kinds[] = {
		{ "etm4", OCSD_BUILTIN_DCD_ETMV4I,
		  &(ocsd_etmv4_cfg){ COMMON_REGISTERS(r), .arch_ver = ARCH_V8 } },
		{ "ete", OCSD_BUILTIN_DCD_ETE,
		  &(ocsd_ete_cfg){ COMMON_REGISTERS(r), .reg_devarch = r[6],
				   .arch_ver = ARCH_AA64 } },
		{ "etm3", OCSD_BUILTIN_DCD_ETMV3, &(ocsd_etmv3_cfg){ OLD_REGISTERS(r) } },
		{ "ptm", OCSD_BUILTIN_DCD_PTM, &(ocsd_ptm_cfg){ OLD_REGISTERS(r) } },
	};

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (strcmp(step->protocol, kinds[i].protocol) == 0 &&
		    add_decoder(plan, kinds[i].decoder, kinds[i].config))
			return;
	errx(1, "cannot create a decoder for %s", step->protocol);
}

static void add_image(struct plan *plan, const struct step *step)
{
	if (ocsd_dt_add_buffer_mem_acc(plan->tree, step->numbers[0], OCSD_MEM_SPACE_ANY,
				       step->file + step->numbers[2], step->numbers[1]))
		errx(1, "cannot add the image at %#" PRIx64, step->numbers[0]);
}

static void decode_span(struct plan *plan, const struct step *step)
{
	uint64_t end = step->numbers[0] + step->numbers[1];
	uint32_t used = 0;

	for (uint64_t at = step->numbers[0]; at < end; at += used)
		if (OCSD_DATA_RESP_IS_FATAL(ocsd_dt_process_data(
			    plan->tree, OCSD_OP_DATA, at, end - at, plan->trace + at, &used)))
			errx(1, "OpenCSD gave up after offset %" PRIu64, at + used);
	ocsd_dt_process_data(plan->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(plan->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

static void follow(void *context)
{
	struct plan *plan = context;

	plan->total = 0;
	for (const struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
		if (strcmp(step->verb, "tree") == 0)
			start_tree(plan, step);
		else if (strcmp(step->verb, "unit") == 0)
			add_unit(plan, step);
		else if (strcmp(step->verb, "image") == 0)
			add_image(plan, step);
		else
			decode_span(plan, step);
	}
}

static struct step parse_step(char *line)
{
	struct step step = { 0 };
	int numbers = MAX_NUMBERS;

	snprintf(step.verb, sizeof(step.verb), "%s", strsep(&line, " "));
	if (strcmp(step.verb, "unit") == 0)
		snprintf(step.protocol, sizeof(step.protocol), "%s", strsep(&line, " "));
	else if (strcmp(step.verb, "span") != 0)
		numbers = strcmp(step.verb, "tree") == 0 ? 1 : 3;
	for (int i = 0; i < numbers && line; i++)
		step.numbers[i] = strtoull(strsep(&line, " "), NULL, 16);
	if (line)
		step.file = map_file(strsep(&line, "\n"), NULL);
	return step;
}

int main(int argc, char **argv)
{
	struct plan plan = { 0 };
	char line[4096];

	if (argc != 4)
		errx(2, "usage: opencsd-count instructions|packets FOLDER REPEATS");
	plan.counts_packets = strcmp(argv[1], "packets") == 0;
	if (chdir(argv[2]) < 0 || !freopen("plan", "r", stdin))
		err(1, "%s/plan", argv[2]);
	while (fgets(line, sizeof(line), stdin)) {
		plan.steps = reallocarray(plan.steps, plan.count + 1, sizeof(*plan.steps));
		if (!plan.steps)
			err(1, "plan");
		plan.steps[plan.count++] = parse_step(line);
	}
	double seconds = best_time(strtol(argv[3], NULL, 10), follow, &plan);

	printf("%" PRIu64 " %.9f\n", plan.total, seconds);
	free(plan.steps);
	return 0;
}
