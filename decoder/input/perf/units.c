/* SPDX-License-Identifier: Apache-2.0 */
/* The registers of each CPU's trace unit, from AUXTRACE_INFO, and the clock of its timestamps. */
#include <inttypes.h>

#include "decoder/input/perf/reader.h"

enum { LATEST_VERSION = 2, KERNEL_TIME_SOURCE = 1 };

static const struct block_layout {
	uint64_t magic;
	enum cst_protocol protocol;
	size_t count;
	enum cst_register registers[8]; /* where there is one more value, it is the time source */
} layouts[] = {
	{ 0x3030303030303030,
	  CST_PROTOCOL_ETM3,
	  4,
	  { CST_ETMCR, CST_ETMTRACEIDR, CST_ETMCCER, CST_ETMIDR } },
	{ 0x4040404040404040,
	  CST_PROTOCOL_ETM4,
	  7,
	  { CST_TRCCONFIGR, CST_TRCTRACEIDR, CST_TRCIDR0, CST_TRCIDR1, CST_TRCIDR2, CST_TRCIDR8,
	    CST_TRCAUTHSTATUS } },
	{ 0x5050505050505050,
	  CST_PROTOCOL_ETE,
	  8,
	  { CST_TRCCONFIGR, CST_TRCTRACEIDR, CST_TRCIDR0, CST_TRCIDR1, CST_TRCIDR2, CST_TRCIDR8,
	    CST_TRCAUTHSTATUS, CST_TRCDEVARCH } },
};

static const struct block_layout *layout_of(uint64_t magic)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].magic == magic)
			return &layouts[i];
	return NULL;
}

/* One magic serves ETMv3 and PTM, and simpleperf gives ETE's to any unit with a TRCDEVARCH. */
static enum cst_protocol protocol_of(enum cst_protocol claimed, const uint32_t *registers)
{
	enum { ARCHITECTURE_ETM4 = 0x4a13 };

	if (claimed == CST_PROTOCOL_ETM3 && BITS(registers[CST_ETMIDR], 9, 8) == 3)
		return CST_PROTOCOL_PTM;
	if (claimed == CST_PROTOCOL_ETE &&
	    BITS(registers[CST_TRCDEVARCH], 15, 0) == ARCHITECTURE_ETM4)
		return CST_PROTOCOL_ETM4;
	return claimed;
}

static struct cpu_unit unit_from(const struct block_layout *layout, int32_t cpu, struct span values)
{
	struct cpu_unit result = { .cpu = cpu, .unit.profile = CST_PROFILE_A };

	for (size_t i = 0; i < layout->count; i++)
		result.unit.registers[layout->registers[i]] = span_u64(values, 8 * i);
	result.unit.protocol = protocol_of(layout->protocol, result.unit.registers);
	/* Some versions of perf set bit 31 of the ID. */
	result.unit.registers[CST_TRCTRACEIDR] &= 0x7f;
	result.unit.registers[CST_ETMTRACEIDR] &= 0x7f;
	result.counts_kernel_time = span_u64(values, 8 * layout->count) == KERNEL_TIME_SOURCE;
	return result;
}

static int take_block(struct perf_reader *reader, uint64_t version, struct span *rest,
		      struct cst_error **error)
{
	uint64_t magic = span_u64(*rest, 0), cpu = span_u64(*rest, 8), count;
	const struct block_layout *layout = layout_of(magic);
	struct span values = span_from(*rest, version ? 24 : 16);

	if (!rest->size)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "its CPU count is more than the %zu CPUs that it describes",
				 reader->units.count);
	if (!layout)
		return error_set(error, CST_ERROR_UNSUPPORTED,
				 "the magic of block %zu is %#" PRIx64 ", which is no known unit",
				 reader->units.count, magic);
	if (cpu > INT32_MAX)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "the CPU number of block %zu is %" PRIu64, reader->units.count,
				 cpu);
	count = version ? span_u64(*rest, 16) : layout->count;
	if (count < layout->count || count > values.size / 8)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "the value count of CPU %" PRIu64 " is %" PRIu64
				 ", where %zu are needed and %zu follow",
				 cpu, count, layout->count, values.size / 8);
	*rest = span_from(values, 8 * count);
	if (!array_append(&reader->units,
			  unit_from(layout, (int32_t)cpu, span_first(values, 8 * count))))
		return error_no_memory(error);
	return 0;
}

static int take_units(struct perf_reader *reader, struct span words, struct cst_error **error)
{
	uint64_t version = span_u64(words, 0);
	uint32_t cpu_count = span_u32(words, 8);
	struct span rest = span_from(words, 24);

	if (version > LATEST_VERSION)
		return error_set(error, CST_ERROR_UNSUPPORTED,
				 "its header version is %" PRIu64 ", and the latest known is %d",
				 version, LATEST_VERSION);
	if (!cpu_count)
		return error_set(error, CST_ERROR_BAD_INPUT, "its CPU count is 0");
	reader->pmu_type = span_u32(words, 12);
	reader->is_snapshot = span_u64(words, 16);
	while (reader->units.count < cpu_count)
		if (take_block(reader, version, &rest, error) < 0)
			return -1;
	return 0;
}

int perf_take_trace_info(struct perf_reader *reader, struct span info, struct cst_error **error)
{
	if (reader->trace_kind == TRACE_KIND_CORESIGHT)
		return 0;
	reader->trace_kind = span_u32(info, 0);
	if (reader->trace_kind == TRACE_KIND_CORESIGHT &&
	    take_units(reader, span_from(info, 8), error) < 0)
		return error_prefix(error, "AUXTRACE_INFO");
	return 0;
}

void perf_take_clock(struct perf_reader *reader, struct span conversion)
{
	/* The first form of the record ends before the flags, and was written only if it applied.
	 */
	enum { FLAGS_AT = 40 };
	uint64_t flags = conversion.size > FLAGS_AT ? span_u64(conversion, FLAGS_AT) : 1;
	bool has_zero = BITS(flags, 7, 0), is_short = BITS(flags, 15, 8);

	reader->capture->clock = (struct trace_clock){
		.is_known = has_zero && span_u64(conversion, 8),
		.shift = span_u64(conversion, 0),
		.multiplier = span_u64(conversion, 8),
		.zero = span_u64(conversion, 16),
		.cycles = is_short ? span_u64(conversion, 24) : 0,
		.mask = is_short ? span_u64(conversion, 32) : 0,
	};
}

/* The recorder derives TRCCONFIGR from what was asked for; it never reads the register. */
static void correct_configuration(uint32_t *registers, uint64_t request)
{
	enum { ASK_CYCLES = 12, ASK_TIMESTAMPS = 28 };
	enum { CYCLES = 4, TIMESTAMPS = 11, RETURN_STACK = 12, HAS_RETURN_STACK = 9 };

	/* Before 4.14, perf stored the request as it was. */
	if (registers[CST_TRCCONFIGR] == request &&
	    !(request & ~(1U << ASK_CYCLES | 1U << ASK_TIMESTAMPS)))
		registers[CST_TRCCONFIGR] = BIT(request, ASK_CYCLES) << CYCLES |
					    BIT(request, ASK_TIMESTAMPS) << TIMESTAMPS;
	if (!BIT(registers[CST_TRCIDR0], HAS_RETURN_STACK))
		registers[CST_TRCCONFIGR] &= ~(1U << RETURN_STACK);
}

void perf_settle_units(struct perf_reader *reader)
{
	struct attribute event = perf_trace_attribute(reader);
	struct cst_capture *capture = reader->capture;

	array_for_each(unit, &reader->units) {
		correct_configuration(unit->unit.registers, event.config);
		capture->clock.is_known &= unit->counts_kernel_time;
	}
	/* The conversion leads to perf's own clock, and moments must be in that too. */
	if (!capture->clock.is_known || reader->lacks_times || event.has_own_clock)
		capture->clock = (struct trace_clock){ 0 };
}
