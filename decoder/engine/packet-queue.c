/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/packet-queue.h"

#include "common/util/macros.h"
#include "decoder/protocol/parser.h"

static struct queued_packet *add_item(struct packet_queue *queue, const char *name, uint64_t offset,
				      size_t size)
{
	struct queued_packet *item = &queue->items[queue->count++];

	item->fields.count = 0;
	item->packet = (struct cst_packet){
		.name = name,
		.offset = offset,
		.size = size,
		.bytes = item->bytes,
		.fields = item->fields.items,
		.source = queue->source,
		.fragment = queue->fragment,
	};
	return item;
}

static void add_element(struct packet_queue *queue, struct queued_packet *item,
			const struct element *element)
{
	if (element->kind == ELEMENT_SYNC)
		queue->totals.syncs++;
	else if (element->kind == ELEMENT_SOFTWARE)
		queue->totals.messages++;
	else if (element->kind == ELEMENT_GAP)
		queue->totals.gaps[element->number]++;
	fields_add_element(&item->fields, element);
}

static void add_gap(struct packet_queue *queue, struct queued_packet *item,
		    enum cst_gap_reason reason, const char *why)
{
	struct element gap = { .kind = ELEMENT_GAP, .number = reason, .text = why };

	item->packet.is_skipped = true;
	add_element(queue, item, &gap);
}

void packet_queue_add_loss(struct packet_queue *queue, uint64_t offset, enum cst_gap_reason reason,
			   const char *why)
{
	add_gap(queue, add_item(queue, "lost", offset, 0), reason, why);
}

void packet_queue_add_damage(struct packet_queue *queue, uint64_t offset, const char *why)
{
	packet_queue_add_loss(queue, offset, CST_GAP_BAD_PACKET, why);
	queue->follows_loss = false;
	queue->has_synced = true;
}

/* @first holds no more than MAX_PACKET_SIZE of the @size bytes. */
static void skip(struct packet_queue *queue, uint64_t offset, const uint8_t *first, size_t size,
		 bool is_padding)
{
	size_t known = MIN(size, (size_t)MAX_PACKET_SIZE);
	struct queued_packet *run = &queue->items[0];

	if (!queue->is_skipping)
		add_item(queue, "padding", offset, 0)->packet.is_skipped = true;
	queue->is_skipping = true;
	if (run->packet.size < CST_PACKET_MAX_BYTES)
		memcpy(run->bytes + run->packet.size, first,
		       MIN(known, CST_PACKET_MAX_BYTES - run->packet.size));
	run->packet.size += size;
	queue->has_skipped_trace |= !is_padding && holds_trace(first, known);
}

static void end_skipping(struct packet_queue *queue)
{
	struct queued_packet *run = &queue->items[0];

	packet_fields_add(&run->fields, "bytes", CST_FIELD_DECIMAL, run->packet.size);
	if (queue->has_skipped_trace)
		run->packet.name = "unsynchronised";
	if (queue->has_skipped_trace && !queue->has_synced) {
		add_gap(queue, run, CST_GAP_WRAPPED, "trace before the first sync point");
		queue->follows_loss = false;
	}
	/* Half a byte, which the next packet shows. */
	if (!run->packet.size)
		queue->count = 0;
	queue->is_skipping = queue->has_skipped_trace = false;
}

void packet_queue_add(struct packet_queue *queue, const struct packet *packet, uint64_t offset,
		      const uint8_t *bytes, const element_list *elements)
{
	struct queued_packet *item;

	if (packet->is_skipped && !elements->count) {
		skip(queue, offset, bytes, packet->used, packet->is_padding);
		return;
	}
	if (queue->is_skipping)
		end_skipping(queue);
	if (queue->follows_loss)
		packet_queue_add_loss(queue, offset, CST_GAP_WRAPPED,
				      "the sink overwrote older trace");
	queue->follows_loss = false;
	queue->has_synced = true;

	item = add_item(queue, packet->name, offset, packet->size);
	item->packet.is_skipped = packet->is_skipped;
	item->packet.bytes = bytes;
	if (packet->label)
		packet_fields_add(&item->fields, packet->label, CST_FIELD_HEX, packet->value);
	/* A lone trace-on would only repeat the packet's name. */
	for (size_t i = 0; i < elements->count; i++)
		if (elements->items[i].kind != ELEMENT_TRACE_ON || elements->count > 1)
			add_element(queue, item, &elements->items[i]);
}

void packet_queue_end(struct packet_queue *queue, uint64_t offset, const uint8_t *held, size_t size)
{
	bool is_cut_short = queue->has_synced && holds_trace(held, size);
	struct queued_packet *item;

	if (size && !is_cut_short)
		skip(queue, offset, held, size, false);
	if (queue->is_skipping)
		end_skipping(queue);
	if (!is_cut_short)
		return;
	item = add_item(queue, "incomplete", offset, size);
	memcpy(item->bytes, held, size);
	add_gap(queue, item, CST_GAP_TRUNCATED, "the trace ends inside a packet");
}
