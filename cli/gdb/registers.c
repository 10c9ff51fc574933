/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/registers.h"

#include "cli/gdb/packet.h"

enum register_origin { FROM_GENERAL, FROM_FLOATING, FROM_PC, FROM_FRAME };

/* Registers that follow each other, in gdb's numbering and in a core file. */
struct register_run {
	const char *feature; /* where a new one starts */
	const char *name; /* with several, their numbers follow it */
	unsigned int count, size;
	const char *type;
	enum register_origin origin;
	unsigned int offset; /* in the core file's set */
};

#define FRAME_REGISTER "org.cstrace.frame", "trace_frame", 1, 8, "uint64", FROM_FRAME, 0

static const struct register_run a64_registers[] = {
	{ "org.gnu.gdb.aarch64.core", "x", 31, 8, "int", FROM_GENERAL, 0 },
	{ NULL, "sp", 1, 8, "data_ptr", FROM_GENERAL, 31 * 8 },
	{ NULL, "pc", 1, 8, "code_ptr", FROM_PC, 0 },
	{ NULL, "cpsr", 1, 4, "int", FROM_GENERAL, 33 * 8 },
	{ "org.gnu.gdb.aarch64.fpu", "v", 32, 16, "uint128", FROM_FLOATING, 0 },
	{ NULL, "fpsr", 1, 4, "int", FROM_FLOATING, 32 * 16 },
	{ NULL, "fpcr", 1, 4, "int", FROM_FLOATING, 32 * 16 + 4 },
	{ FRAME_REGISTER },
	{ 0 },
};

static const struct register_run a32_registers[] = {
	{ "org.gnu.gdb.arm.core", "r", 13, 4, "uint32", FROM_GENERAL, 0 },
	{ NULL, "sp", 1, 4, "data_ptr", FROM_GENERAL, 13 * 4 },
	{ NULL, "lr", 1, 4, "int", FROM_GENERAL, 14 * 4 },
	{ NULL, "pc", 1, 4, "code_ptr", FROM_PC, 0 },
	{ NULL, "cpsr", 1, 4, "int", FROM_GENERAL, 16 * 4 },
	{ "org.gnu.gdb.arm.vfp", "d", 32, 8, "ieee_double", FROM_FLOATING, 0 },
	{ NULL, "fpscr", 1, 4, "int", FROM_FLOATING, 32 * 8 },
	{ FRAME_REGISTER },
	{ 0 },
};

static const struct register_run *runs_of(bool is_64bit)
{
	return is_64bit ? a64_registers : a32_registers;
}

void registers_describe(FILE *out, bool is_64bit)
{
	fprintf(out, "<target version=\"1.0\"><architecture>%s</architecture><osabi>none</osabi>",
		is_64bit ? "aarch64" : "arm");
	for (const struct register_run *run = runs_of(is_64bit); run->name; run++) {
		if (run->feature)
			fprintf(out, "<feature name=\"%s\">", run->feature);
		for (unsigned int i = 0; i < run->count; i++) {
			fprintf(out, "<reg name=\"%s", run->name);
			if (run->count > 1)
				fprintf(out, "%u", i);
			fprintf(out, "\" bitsize=\"%u\" type=\"%s\"%s/>", 8 * run->size, run->type,
				run->origin == FROM_FRAME ? " group=\"trace\"" : "");
		}
		if (run[1].feature || !run[1].name)
			fputs("</feature>", out);
	}
	fputs("</target>", out);
}

static void write_run(FILE *out, const struct register_run *run,
		      const struct register_values *values)
{
	const struct core_thread *real = values->real;
	const uint8_t *set = !real			   ? NULL
			     : run->origin == FROM_GENERAL ? real->general
							   : real->floating;
	uint64_t number = run->origin == FROM_PC ? values->pc : values->frame;

	if (run->origin >= FROM_PC)
		packet_write_little_endian(out, number, run->size);
	else if (set)
		packet_write_hex(out, set + run->offset, (size_t)run->count * run->size);
	else
		for (unsigned int i = 0; i < run->count * run->size; i++)
			fputs("xx", out); /* gdb shows it as <unavailable> */
}

void registers_write_all(FILE *out, const struct register_values *values)
{
	for (const struct register_run *run = runs_of(values->is_64bit); run->name; run++)
		write_run(out, run, values);
}

void registers_write_known(FILE *out, const struct register_values *values)
{
	unsigned int number = 0;

	for (const struct register_run *run = runs_of(values->is_64bit); run->name; run++) {
		if (run->origin >= FROM_PC) {
			fprintf(out, "%x:", number);
			write_run(out, run, values);
			fputc(';', out);
		}
		number += run->count;
	}
}
