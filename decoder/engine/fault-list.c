/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/fault-list.h"

/* Moves @fault, which is in the list, to the last place among those of its source. */
static void put_in_order(struct fault_list *list, struct fault *fault)
{
	struct fault **at = list->ordered.items + list->ordered.count - 1;

	while (*at != fault)
		at--;
	for (; at > list->ordered.items && at[-1]->source > fault->source; at--)
		at[0] = at[-1];
	*at = fault;
}

bool fault_list_add_gap(struct fault_list *list, const struct cst_gap *gap, uint16_t source)
{
	bool is_unmapped = gap->detail == unmapped_detail;
	struct hash_entry *entry =
		hash_map_put(&list->by_image, (uintptr_t)gap->image, 2 * gap->reason + is_unmapped);
	struct fault *fault = entry ? entry->pointer : NULL;

	if (!fault) {
		if (!entry || !array_reserve(&list->ordered, 1) ||
		    !(fault = malloc(sizeof(*fault))))
			return false;
		*fault = (struct fault){ { gap->image, gap->reason, .is_unmapped = is_unmapped },
					 UINT16_MAX };
		entry->pointer = list->ordered.items[list->ordered.count++] = fault;
	}
	fault->public.count++;
	if (source < fault->source) {
		fault->source = source;
		fault->public.first_address = gap->address;
		fault->public.detail = gap->detail;
		put_in_order(list, fault);
	}
	return true;
}

bool fault_list_add(struct fault_list *list, const struct batch *batch, uint16_t source)
{
	if (!batch->totals.gaps[CST_GAP_NO_IMAGE] && !batch->totals.gaps[CST_GAP_IMAGE_MISMATCH])
		return true;
	array_for_each(entry, &batch->events) {
		const struct cst_gap *gap = &entry->event.gap;

		if (batch->records.items[entry->index].kind == CST_RECORD_GAP && gap->has_address &&
		    !fault_list_add_gap(list, gap, source))
			return false;
	}
	return true;
}

void fault_list_free(struct fault_list *list)
{
	array_for_each(fault, &list->ordered)
		free(*fault);
	array_free(&list->ordered);
	hash_map_free(&list->by_image);
}
