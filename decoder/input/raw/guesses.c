/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/guesses.h"

#include "decoder/input/raw/cores.h"
#include "decoder/protocol/itm/itm.h"

enum {
	COST_OF_CORE = 4,
	COST_OF_SETTING = 4,
	COST_OF_PROTOCOL = 12,
	/* A few bytes of anything can pass for ITM, and a Cortex-A seldom has one that is used. */
	COST_OF_STRAY_ITM = 64,
};

/* A unit that differs from its protocol's default in its ID registers. */
static const struct unit_model {
	enum cst_protocol protocol;
	const char *core; /* NULL for the default */
	enum cst_register id; /* with @value, if that is not NO_CHANGE */
	int64_t value;
} models[] = {
#define NO_CHANGE CST_TRCCONFIGR, -1
	{ CST_PROTOCOL_ETM4, NULL, NO_CHANGE },
	{ CST_PROTOCOL_ETM4, NULL, CST_TRCIDR2, 0x20001088 }, /* 32-bit VMIDs */
	/* Trace that never commits is taken to be certain, so that its last branch is kept. */
	{ CST_PROTOCOL_ETM4, "Cortex-M7", CST_TRCIDR8, 0 },
	{ CST_PROTOCOL_ETM4, "Cortex-M7", NO_CHANGE },
	{ CST_PROTOCOL_ETM4, "Cortex-M33", NO_CHANGE },
	{ CST_PROTOCOL_ETE, NULL, NO_CHANGE },
	{ CST_PROTOCOL_ETM3, NULL, NO_CHANGE },
	{ CST_PROTOCOL_ETM3, "Cortex-M3", NO_CHANGE },
	{ CST_PROTOCOL_PTM, NULL, NO_CHANGE },
	{ CST_PROTOCOL_STM, NULL, NO_CHANGE },
};

/* What a unit may have been told to do, where that changes how its trace reads. */
static const struct unit_setting {
	enum cst_protocol protocol;
	enum cst_profile profile; /* of the cores that have it, or CST_PROFILE_AUTO for all */
	enum cst_register id;
	uint32_t bits;
} settings[] = {
	{ CST_PROTOCOL_ETM4, CST_PROFILE_AUTO, CST_TRCCONFIGR, 1 << 12 }, /* return stack */
	{ CST_PROTOCOL_ETM4, CST_PROFILE_M, CST_TRCCONFIGR, 7 << 8 }, /* conditional instructions */
	{ CST_PROTOCOL_ETE, CST_PROFILE_AUTO, CST_TRCCONFIGR, 1 << 12 },
	{ CST_PROTOCOL_ETM3, CST_PROFILE_A, CST_ETMCR, 1 << 12 }, /* cycle-accurate */
	{ CST_PROTOCOL_ETM3, CST_PROFILE_A, CST_ETMCR, 3 << 14 }, /* context IDs */
	{ CST_PROTOCOL_PTM, CST_PROFILE_AUTO, CST_ETMCR, 1 << 12 },
	{ CST_PROTOCOL_PTM, CST_PROFILE_AUTO, CST_ETMCR, 3 << 14 },
	{ CST_PROTOCOL_PTM, CST_PROFILE_AUTO, CST_ETMCR, 1 << 29 }, /* return stack */
};

struct stated_unit {
	const struct cst_unit *unit;
	uint32_t registers;
};

static void apply_statement(struct cst_unit *unit, struct stated_unit stated)
{
	for (int id = 0; id < CST_REGISTER_COUNT; id++)
		if (stated.registers & REGISTER_BIT(id))
			unit->registers[id] = stated.unit->registers[id];
}

/* A statement can make two guesses the same, and then the earlier one stays. */
static void add(struct guesses *guesses, struct guess guess)
{
	for (size_t i = 0; i < guesses->count; i++)
		if (memcmp(&guesses->items[i].unit, &guess.unit, sizeof(guess.unit)) == 0)
			return;
	if (guesses->count < MAX_GUESSES)
		guesses->items[guesses->count++] = guess;
}

static void add_with_settings(struct guesses *guesses, struct guess plain, enum cst_profile profile,
			      struct stated_unit stated)
{
	size_t first = guesses->count;

	add(guesses, plain);
	for (const struct unit_setting *each = settings; each < settings + COUNT_OF(settings);
	     each++) {
		if (each->protocol != plain.unit.protocol ||
		    (each->profile && each->profile != profile) ||
		    stated.registers & REGISTER_BIT(each->id))
			continue;
		for (size_t i = first, end = guesses->count; i < end; i++) {
			struct guess changed = guesses->items[i];

			changed.unit.registers[each->id] |= each->bits;
			changed.cost += COST_OF_SETTING;
			add(guesses, changed);
		}
	}
}

/* Gives the profile of the cores that have such a unit, where R counts as A. */
static enum cst_profile make_unit(const struct unit_model *model, struct cst_unit *unit)
{
	cst_unit_init(unit, model->protocol);
	if (model->core)
		core_unit(model->core, unit);
	if (model->value >= 0)
		unit->registers[model->id] = model->value;
	return unit->profile ?: CST_PROFILE_A;
}

static bool fits_profile(const struct guesses *guesses, const struct unit_model *model,
			 enum cst_profile profile)
{
	bool has_m_model =
		model->protocol == CST_PROTOCOL_ETM4 || model->protocol == CST_PROTOCOL_ETM3;

	if (!guesses->profile || model->protocol == CST_PROTOCOL_STM ||
	    (!has_m_model && model->protocol == guesses->protocol))
		return true;
	return (profile == CST_PROFILE_M) == (guesses->profile == CST_PROFILE_M);
}

static void add_models(struct guesses *guesses, enum cst_protocol protocol,
		       struct stated_unit stated)
{
	int cost = 0;

	for (const struct unit_model *model = models; model < models + COUNT_OF(models); model++) {
		struct guess guess = { .cost = cost, .core = model->core };
		enum cst_profile profile = make_unit(model, &guess.unit);

		if (model->protocol != protocol || !fits_profile(guesses, model, profile))
			continue;
		guess.unit.profile = guesses->profile;
		apply_statement(&guess.unit, stated);
		add_with_settings(guesses, guess, profile, stated);
		cost = COST_OF_CORE;
	}
}

/* ITMTCR can have syncs on while the DWT asks for none, so its word on them is never final. */
static void add_itms(struct guesses *guesses, struct stated_unit stated)
{
	struct guess guess = { 0 };
	uint32_t *control = &guess.unit.registers[CST_ITMTCR];

	cst_unit_init(&guess.unit, CST_PROTOCOL_ITM);
	guess.unit.profile = guesses->profile;
	apply_statement(&guess.unit, stated);
	*control = (*control | ITMTCR_ENABLED) & ~ITMTCR_SYNC;
	add(guesses, guess);
	guess.unit.profile = guesses->profile ?: CST_PROFILE_M;
	add(guesses, guess);
	*control |= ITMTCR_SYNC;
	add(guesses, guess);
}

static void add_protocol(struct guesses *guesses, enum cst_protocol protocol,
			 struct stated_unit stated)
{
	if (protocol == CST_PROTOCOL_ITM)
		add_itms(guesses, stated);
	else
		add_models(guesses, protocol, stated);
}

void guesses_init(struct guesses *guesses, const struct cst_unit *unit, uint32_t stated,
		  enum cst_profile profile)
{
	struct stated_unit statement = { unit, stated };

	*guesses =
		(struct guesses){ .protocol = unit->protocol, .profile = unit->profile ?: profile };
	add_protocol(guesses, unit->protocol, statement);
	for (int protocol = CST_PROTOCOL_ETM4; protocol <= CST_PROTOCOL_ITM; protocol++)
		add_protocol(guesses, protocol, statement);
}

bool guesses_have(const struct guesses *guesses, enum cst_protocol protocol)
{
	for (size_t i = 0; i < guesses->count; i++)
		if (guesses->items[i].unit.protocol == protocol)
			return true;
	return false;
}

int guess_cost(const struct guesses *guesses, const struct guess *guess, uint8_t trace_id)
{
	enum cst_protocol protocol = guess->unit.protocol;
	enum cst_protocol stated = trace_id ? guesses->protocols[trace_id] : guesses->protocol;

	if (stated)
		return protocol == stated ? guess->cost : -1;
	if (protocol == guesses->protocol)
		return guess->cost;
	if (protocol != CST_PROTOCOL_ITM)
		return guess->cost + COST_OF_PROTOCOL;
	if (guesses->profile == CST_PROFILE_M || trace_id == USUAL_ITM_ID)
		return guess->cost + 1;
	return guess->cost + COST_OF_STRAY_ITM;
}
