/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/labels.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/output/escape.h"

char *function_label(const struct cst_stacks *stacks, uint32_t number, enum cst_name_form form)
{
	const struct cst_function *function = cst_stacks_function(stacks, number);
	cleanup_free char *label = cst_function_label(function, form);
	const char *build_id;

	if (!label || !function->image ||
	    !cst_registry_get(cst_stacks_registry(stacks), function->image_index)->namesake)
		return TAKE(label);
	/* Other tools merge by name, and this is not the code that has the name elsewhere. */
	build_id = cst_image_build_id(function->image);
	if (build_id)
		return text_format("%s [build %.8s]", label, build_id);
	return text_format("%s [build %" PRIu32 "]", label, function->image_index);
}

char *thread_label(const struct cst_thread *thread)
{
	if (thread->tid < 0)
		return strdup(thread->name ?: "thread");
	return text_format("%s %" PRId32, thread->name ?: "thread", thread->tid);
}

struct label labels_get(struct labels *labels, uint32_t function, struct writer *writer)
{
	char *text = NULL;

	if (LIKELY(function < labels->all.count && labels->all.items[function].text))
		return labels->all.items[function];
	if (array_extend_to(&labels->all, function + 1))
		text = function_label(labels->stacks, function, labels->form);
	if (text && labels->is_escaped) {
		cleanup_free char *raw = text;

		text = text_escape(raw);
	}
	if (text)
		return labels->all.items[function] = (struct label){ text, strlen(text) };
	writer_fail(writer, ENOMEM);
	return (struct label){ "", 0 };
}

void labels_release(struct labels *labels)
{
	array_for_each(label, &labels->all)
		free(label->text);
	array_free(&labels->all);
}

char *put_duration(char *at, uint64_t time, bool is_nanoseconds)
{
	static const char *const units[] = { " us", " ms", " s " };
	size_t unit = 0;

	if (!is_nanoseconds)
		return put_decimal(at, time);
	if (time < 1000)
		return put_literal(put_decimal(at, time), " ns");
	for (; time >= 1000000 && unit < COUNT_OF(units) - 1; unit++)
		time /= 1000;
	return mempcpy(put_thousandths(at, time), units[unit], 3);
}

const char *cost_unit(enum cost_kind kind, const struct caveats *caveats)
{
	if (kind == COST_TIME)
		return caveats->has_ticks ? "ticks" : "ns";
	return kind == COST_CYCLES ? "cycles" : "instructions";
}
