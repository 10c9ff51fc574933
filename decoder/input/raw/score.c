/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/score.h"

#include "decoder/protocol/itm/boundaries.h"
#include "decoder/protocol/parser.h"

enum {
	GAIN_OF_SYNC = 16,
	COST_OF_DOUBT = 8,
	/* Other protocols also lose the bytes up to their next sync, but an ITM goes straight on.
	 */
	COST_OF_ITM_FAULT = 2 * COST_OF_FAULT,
	PORTS_OF_CORTEX_M = 32,
};

struct scoring {
	const struct guesses *guesses;
	const struct cst_unit *unit;
	struct flow_rules rules;
	struct score score;
	int64_t stretch;
	bool is_adrift; /* instruction trace means nothing before its first sync point */
};

int64_t score_unread(struct span span)
{
	int64_t cost = 0;

	for (size_t i = 0; i < span.size; i++)
		cost += span.bytes[i] != 0;
	return cost;
}

void score_add(struct score *sum, const struct score *more)
{
	sum->cost += more->cost;
	sum->digest += more->digest;
	sum->packets += more->packets;
	sum->packet_bytes += more->packet_bytes;
	sum->faults += more->faults;
	sum->flagged_frames += more->flagged_frames;
	sum->doubts += more->doubts;
	sum->syncs += more->syncs;
	sum->best_stretch = MAX(sum->best_stretch, more->best_stretch);
}

static bool is_etm4(const struct cst_unit *unit)
{
	return unit->protocol == CST_PROTOCOL_ETM4 || unit->protocol == CST_PROTOCOL_ETE;
}

/* A Cortex-M reports its thread and handler modes as these, which other cores seldom run in. */
static bool is_like_cortex_m(const struct cst_core_state *core)
{
	return !core->is_64bit && core->security == CST_SECURE && core->level % 3 == 0 &&
	       !core->has_context_id && !core->has_vmid;
}

/* An ETMv4 whose cycle counts carry commits has something to commit. */
static bool doubts_cycles(const struct scoring *scoring)
{
	const uint32_t *registers = scoring->unit->registers;

	if (scoring->unit->protocol == CST_PROTOCOL_ETM3)
		return !BIT(registers[CST_ETMCR], 12);
	return scoring->unit->protocol == CST_PROTOCOL_ETM4 && scoring->rules.is_m_profile &&
	       !BIT(registers[CST_TRCIDR0], 29) && !registers[CST_TRCIDR8];
}

/* What a well-formed packet costs when such a unit would hardly send it. */
static int doubt_of(const struct scoring *scoring, const struct element *element)
{
	const struct cst_unit *unit = scoring->unit;
	bool is_m_profile = scoring->rules.is_m_profile;

	if (is_m_profile && element->flags & ELEMENT_HAS_ADDRESS && element->kind == ELEMENT_FLOW &&
	    element->isa != CST_ISA_T32)
		return 1;
	switch (element->kind) {
	case ELEMENT_CONTEXT:
		if (is_m_profile)
			return element->core.is_64bit ? COST_OF_FAULT : 0;
		return is_etm4(unit) && !scoring->guesses->profile &&
				       is_like_cortex_m(&element->core)
			       ? COST_OF_DOUBT
			       : 0;
	case ELEMENT_COMMIT:
		if (!is_etm4(unit))
			return 0;
		return scoring->rules.max_speculation ? 0 : COST_OF_DOUBT;
	case ELEMENT_CANCEL:
	case ELEMENT_MISPREDICT:
		return scoring->rules.max_speculation ? 0 : COST_OF_FAULT;
	case ELEMENT_CYCLES:
		return doubts_cycles(scoring) ? COST_OF_DOUBT : 0;
	case ELEMENT_SOFTWARE:
		if (element->software.kind == CST_SOFTWARE_ERROR)
			return COST_OF_DOUBT;
		return unit->protocol == CST_PROTOCOL_ITM &&
		       element->software.channel >= PORTS_OF_CORTEX_M;
	default:
		return 0;
	}
}

/* Gives what the elements cost. */
static int take_elements(struct scoring *scoring, const element_list *elements)
{
	struct score *score = &scoring->score;
	int cost = 0;

	array_for_each(element, elements) {
		uint64_t words[sizeof(*element) / sizeof(uint64_t)];
		int doubt;

		if (element->kind == ELEMENT_GAP && element->number == CST_GAP_BAD_PACKET) {
			score->faults++;
			cost += scoring->unit->protocol == CST_PROTOCOL_ITM ? COST_OF_ITM_FAULT
									    : COST_OF_FAULT;
		}
		scoring->is_adrift &= element->kind != ELEMENT_SYNC;
		doubt = doubt_of(scoring, element);
		cost += doubt;
		score->doubts += doubt > 0;
		memcpy(words, element, sizeof(words));
		for (size_t i = 0; i < COUNT_OF(words); i++)
			score->digest = (score->digest ^ score->digest >> 29 ^ words[i]) *
					0x9e3779b97f4a7c15ULL;
	}
	return cost;
}

static void take_packet(struct scoring *scoring, const struct packet *packet, struct span bytes,
			const element_list *elements)
{
	struct score *score = &scoring->score;
	size_t faults = score->faults;
	int64_t cost = take_elements(scoring, elements), unread = score_unread(bytes);

	if (strcmp(packet->name, "a-sync") == 0) {
		score->syncs++;
		cost -= GAIN_OF_SYNC;
	} else if (packet->is_skipped || score->faults > faults || scoring->is_adrift) {
		cost += unread;
	} else if (scoring->unit->protocol == CST_PROTOCOL_ITM && !itm_is_header(bytes.bytes[0])) {
		cost += COST_OF_ITM_FAULT + unread;
	} else {
		score->packets++;
		score->packet_bytes += packet->used;
	}
	score->cost += cost;
	scoring->stretch = MAX(scoring->stretch + unread - cost, 0);
	score->best_stretch = MAX(score->best_stretch, scoring->stretch);
}

bool score_can_start(const struct cst_unit *unit, struct span own)
{
	static const uint8_t zeros[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80 };
	static const uint8_t ones[] = {
		0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff
	};
	size_t size = is_etm4(unit) ? sizeof(zeros) : sizeof(zeros) / 2;

	if (unit->protocol == CST_PROTOCOL_STM)
		return memmem(own.bytes, own.size, ones, sizeof(ones));
	if (unit->protocol == CST_PROTOCOL_ITM && itm_sends_no_sync(unit))
		return true;
	return memmem(own.bytes, own.size, zeros + sizeof(zeros) - size, size);
}

struct score score_unit(const struct guesses *guesses, const struct cst_unit *unit, struct span own)
{
	struct scoring scoring = { .guesses = guesses, .unit = unit };
	struct element room[MAX_PACKET_ELEMENTS];
	element_list elements = { room, 0, COUNT_OF(room) };
	const uint8_t *start = own.bytes;
	uint8_t copy[MAX_PACKET_SIZE];
	struct parser parser;
	struct packet packet;

	parser_init(&parser, unit, &scoring.rules);
	scoring.is_adrift = scoring.rules.waypoints;
	while (parser_next_packet(&parser, &own.bytes, &own.size, &packet, copy, &elements)) {
		take_packet(&scoring, &packet, (struct span){ start, own.bytes - start },
			    &elements);
		start = own.bytes;
		elements.count = 0;
	}
	scoring.score.cost += score_unread((struct span){ start, own.bytes + own.size - start });
	return scoring.score;
}

/* Nothing can do much better than a unit that finds a sync and no fault. */
static bool is_flawless(const struct score *score)
{
	return score->syncs && score->packets && !score->faults && score->cost < 0;
}

struct score score_source(const struct guesses *guesses, uint8_t trace_id, struct span own)
{
	struct score best = { .cost = score_unread(own) };
	bool can_start = false;
	enum cst_protocol last = CST_PROTOCOL_UNKNOWN;

	if (guesses->known[trace_id])
		return score_unit(guesses, guesses->known[trace_id], own);
	for (size_t i = 0; i < guesses->count && !is_flawless(&best); i++) {
		const struct guess *guess = &guesses->items[i];
		int cost = guess_cost(guesses, guess, trace_id);
		enum cst_protocol protocol = guess->unit.protocol;
		struct score score;

		if (cost < 0)
			continue;
		if (protocol != last || protocol == CST_PROTOCOL_ITM)
			can_start = score_can_start(&guess->unit, own);
		last = protocol;
		if (!can_start)
			continue;
		score = score_unit(guesses, &guess->unit, own);
		score.cost += cost;
		score.best_stretch = MAX(score.best_stretch - cost, best.best_stretch);
		if (score.cost < best.cost)
			best = score;
		best.best_stretch = score.best_stretch;
	}
	return best;
}
