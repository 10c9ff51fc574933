/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Random trace of several threads is scrubbed, framed, and parsed again. What comes out must be
 * exactly what the parser finds for the program's threads in the trace as it was.
 */
#include "tests/unit.h"

#include "decoder/frame/deframer.h"
#include "decoder/protocol/parser.h"
#include "decoder/scrub/framer.h"

enum { OWN = 100, OTHER_OWN = 0x10101, STRANGER = 200, TRACE_ID = 0x12, RUNS = 60 };
enum { CONFIG_CONTEXT_ID = 1 << 6, CONFIG_VMID = 1 << 7 | 1 << 15, CONFIG_TIMESTAMPS = 1 << 11 };

typedef ARRAY(uint64_t) fact_list;

struct maker {
	byte_list bytes;
	uint64_t seed;
	size_t last_sync;
	uint32_t tid;
	bool uses_vmid;
};

static const struct trace_clock no_clock, ticks_are_ns = { .is_known = true, .multiplier = 1 };

static struct cst_unit unit_of(bool uses_vmid)
{
	struct cst_unit unit = { .protocol = uses_vmid ? CST_PROTOCOL_ETE : CST_PROTOCOL_ETM4 };

	unit.registers[CST_TRCIDR0] = 0x28000ea1;
	unit.registers[CST_TRCIDR2] = uses_vmid ? 0x1088 : 0x488;
	unit.registers[CST_TRCCONFIGR] =
		CONFIG_TIMESTAMPS | (uses_vmid ? CONFIG_VMID : CONFIG_CONTEXT_ID);
	return unit;
}

static void put(struct maker *maker, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		assert_true(array_append(&maker->bytes, value >> 8 * i));
}

static void put_random(struct maker *maker, size_t size, uint8_t mask)
{
	while (size--)
		put(maker, random_below(&maker->seed, 4) ? random_next(&maker->seed) & mask : 0, 1);
}

/* Alone, or with an address of 32 or of 64 bits. */
static void put_context(struct maker *maker)
{
	static const uint8_t headers[] = { 0x81, 0x82, 0x83, 0x85 }, sizes[] = { 0, 4, 4, 8 };
	size_t form = random_below(&maker->seed, COUNT_OF(headers));
	bool has_vmid = maker->uses_vmid || random_below(&maker->seed, 2);

	put(maker, headers[form], 1);
	put_random(maker, sizes[form], 0x7f);
	put(maker, 0x30 | has_vmid << 6 | !maker->uses_vmid << 7, 1);
	put(maker, 0, has_vmid && !maker->uses_vmid);
	put(maker, maker->tid, 4);
}

static void put_sync(struct maker *maker)
{
	maker->last_sync = maker->bytes.count;
	put(maker, 0, 8);
	put(maker, 0x00010180000000, 7);
}

static void put_timestamp(struct maker *maker, uint64_t ticks, size_t size)
{
	put(maker, 0x02, 1);
	for (; size--; ticks >>= 7)
		put(maker, (ticks & 0x7f) | (size ? 0x80 : 0), 1);
}

static void put_any_packet(struct maker *maker)
{
	switch (random_below(&maker->seed, 8)) {
	case 0:
		put(maker, 0x90 + random_below(&maker->seed, 3), 1);
		break;
	case 1:
		put(maker, 0x95, 1);
		put_random(maker, 1, 0x7f);
		break;
	case 2:
		put(maker, 0x9a + random_below(&maker->seed, 2), 1);
		put_random(maker, 4, 0x7f);
		break;
	case 3:
		put_timestamp(maker, random_next(&maker->seed), 1 + random_below(&maker->seed, 8));
		break;
	case 4:
		put(maker, 0x9d1d06, 3);
		put_random(maker, 8, 0xff);
		break;
	default:
		put(maker, 0xc0 + random_below(&maker->seed, 0x40), 1);
	}
}

static void put_run(struct maker *maker, uint32_t tid)
{
	maker->tid = tid;
	put(maker, 0x04, random_below(&maker->seed, 2));
	put_context(maker);
	for (size_t count = random_below(&maker->seed, 1 << random_below(&maker->seed, 11)); count;
	     count--) {
		put_any_packet(maker);
		if (maker->bytes.count - maker->last_sync < 256)
			continue;
		put_sync(maker);
		put_context(maker);
	}
}

static void add_facts(const struct element *element, fact_list *facts)
{
	assert_int_not_equal(element->kind, ELEMENT_GAP);
	for (int i = 0; element->kind == ELEMENT_FLOW && i < element->count; i++)
		assert_true(array_append(facts, BIT(element->atoms, i)));
	if (element->kind == ELEMENT_TIMESTAMP)
		assert_true(array_append(facts, element->value));
	if (element->kind == ELEMENT_EXCEPTION)
		assert_true(array_append(facts, element->number));
	if (element->flags & ELEMENT_HAS_ADDRESS)
		assert_true(array_append(facts, element->address + element->isa));
}

/* Every atom, address, exception and timestamp, each with its thread. */
static fact_list read_facts(const struct cst_unit *unit, const byte_list *bytes,
			    bool skips_strangers)
{
	element_list elements = { 0 };
	fact_list facts = { 0 };
	struct flow_rules rules;
	struct parser parser;
	int32_t tid = 0;

	parser_init(&parser, unit, &rules);
	assert_true(parser_feed(&parser, bytes->items, bytes->count, &elements));
	assert_true(parser_finish(&parser, &elements));
	array_for_each(element, &elements) {
		int32_t old = tid;

		if (element->kind == ELEMENT_CONTEXT)
			tid = core_state_thread(&element->core, &rules, -1);
		if (skips_strangers && tid != OWN && tid != OTHER_OWN)
			continue;
		if (element->kind == ELEMENT_CONTEXT)
			assert_true(array_append(&facts, tid));
		else if (old == tid)
			add_facts(element, &facts);
	}
	array_free(&elements);
	return facts;
}

static byte_list deframe(const byte_list *frames)
{
	struct deframer deframer;
	byte_list bytes = { 0 };

	deframer_init(&deframer, CST_FRAMING_MEMORY, TRACE_ID, 0);
	assert_int_equal(frames->count % FRAME_SIZE, 0);
	assert_true(array_reserve(&bytes, frames->count + DEFRAMER_SLACK));
	bytes.count = deframer_run(&deframer, frames->items, frames->count, bytes.items).produced;
	return bytes;
}

/* Feeds it in pieces of random sizes. */
static byte_list scrub(struct maker *maker, const struct scrub_rule *rule, bool *has_lost)
{
	const struct cst_unit unit = unit_of(maker->uses_vmid);
	byte_list frames = { 0 }, kept;
	struct scrubber scrubber;

	scrubber_init(&scrubber, &unit, rule);
	for (size_t done = 0; done < maker->bytes.count;) {
		for (size_t size = random_below(&maker->seed, 900);
		     size && done < maker->bytes.count; size--)
			assert_true(array_append(&scrubber.input, maker->bytes.items[done++]));
		assert_true(scrubber_run(&scrubber, done == maker->bytes.count));
		assert_true(
			framer_pack(&scrubber.kept, TRACE_ID, done == maker->bytes.count, &frames));
	}
	*has_lost = scrubber.has_lost;
	kept = deframe(&frames);
	scrubber_free(&scrubber);
	array_free(&frames);
	return kept;
}

static void only_the_programs_trace_is_left_and_all_of_it(UNUSED void **state)
{
	static const uint32_t tids[] = { OWN, OTHER_OWN, STRANGER, 0 };
	struct roster roster = { 0 };
	const struct scrub_rule rule = { &roster, &no_clock, { 1, 2 }, false };

	assert_true(roster_add(&roster, OWN, 0) && roster_add(&roster, OTHER_OWN, 0));
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct maker maker = { .seed = seed, .uses_vmid = seed % 2 };
		const struct cst_unit unit = unit_of(maker.uses_vmid);
		fact_list wanted, found;
		byte_list kept;
		bool has_lost;

		put_sync(&maker);
		for (int run = 0; run < RUNS; run++)
			put_run(&maker, tids[random_below(&maker.seed, COUNT_OF(tids))]);
		kept = scrub(&maker, &rule, &has_lost);
		wanted = read_facts(&unit, &maker.bytes, true);
		found = read_facts(&unit, &kept, false);
		assert_false(has_lost);
		assert_true(wanted.count > RUNS);
		assert_int_equal(found.count, wanted.count);
		assert_memory_equal(found.items, wanted.items, wanted.count * sizeof(uint64_t));
		array_free(&wanted);
		array_free(&found);
		array_free(&kept);
		array_free(&maker.bytes);
	}
	roster_free(&roster);
}

/* Three runs under one ID, at times 10, 30 and 50, each with an atom packet of its own. */
static byte_list scrub_reused_id(const struct trace_clock *clock, bool *has_lost)
{
	struct maker maker = { .tid = OWN };
	struct roster roster = { 0 };
	byte_list kept;

	assert_true(roster_note_exit(&roster, OWN, 15) && roster_add(&roster, OWN, 20) &&
		    roster_note_exit(&roster, OWN, 35));
	roster_remove(&roster, OWN, 40);
	put_sync(&maker);
	for (int run = 0; run < 3; run++) {
		put(&maker, 0xb08104, 3);
		put(&maker, OWN, 4);
		put_timestamp(&maker, 10 + 20 * run, 1);
		put(&maker, 0xf8 + run, 1);
	}
	kept = scrub(&maker, &(struct scrub_rule){ &roster, clock, { 1, 60 }, false }, has_lost);
	array_free(&maker.bytes);
	roster_free(&roster);
	return kept;
}

static void the_clock_decides_who_had_an_id(UNUSED void **state)
{
	bool has_lost;
	byte_list kept = scrub_reused_id(&ticks_are_ns, &has_lost);

	assert_false(has_lost);
	assert_null(memchr(kept.items, 0xf8, kept.count));
	assert_non_null(memchr(kept.items, 0xf9, kept.count));
	assert_null(memchr(kept.items, 0xfa, kept.count));
	array_free(&kept);
}

static void without_a_clock_a_reused_id_is_a_loss(UNUSED void **state)
{
	bool has_lost;
	byte_list kept = scrub_reused_id(&no_clock, &has_lost);

	assert_true(has_lost);
	assert_int_equal(kept.count, 0);
	array_free(&kept);
}

static void trace_that_names_no_thread_is_a_loss(UNUSED void **state)
{
	struct maker maker = { 0 };
	struct roster roster = { 0 };
	byte_list kept;
	bool has_lost;

	put_sync(&maker);
	put(&maker, 0xf7308104, 4);
	kept = scrub(&maker, &(struct scrub_rule){ &roster, &no_clock, { 1, 2 }, false },
		     &has_lost);
	assert_true(has_lost);
	assert_int_equal(kept.count, 0);
	array_free(&kept);
	array_free(&maker.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_programs_trace_is_left_and_all_of_it),
		cmocka_unit_test(the_clock_decides_who_had_an_id),
		cmocka_unit_test(without_a_clock_a_reused_id_is_a_loss),
		cmocka_unit_test(trace_that_names_no_thread_is_a_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
