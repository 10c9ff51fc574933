/* SPDX-License-Identifier: Apache-2.0 */
/* Turns what a parser finds into public packets, with each run of skipped bytes as one. */
#pragma once

#include "decoder/engine/packet-fields.h"

/* Skipped bytes, a packet, and a loss on either side of it. */
enum { PACKET_QUEUE_SIZE = 4 };

struct queued_packet {
	struct cst_packet packet;
	uint8_t bytes[CST_PACKET_MAX_BYTES];
	struct field_list fields;
};

struct packet_queue {
	struct queued_packet items[PACKET_QUEUE_SIZE];
	size_t count, lent;
	/* The caller sets these for what it adds. */
	size_t source, fragment;
	bool follows_loss; /* which no entry has shown yet */
	bool has_synced;

	bool is_skipping, has_skipped_trace; /* the first item is a run that has not ended */
	struct cst_totals totals;
};

/* @bytes must last until the packet has been taken. */
void packet_queue_add(struct packet_queue *queue, const struct packet *packet, uint64_t offset,
		      const uint8_t *bytes, const element_list *elements);
/* Ends a stream, of which the parser still holds @size bytes. */
void packet_queue_end(struct packet_queue *queue, uint64_t offset, const uint8_t *held,
		      size_t size);
void packet_queue_add_loss(struct packet_queue *queue, uint64_t offset, enum cst_gap_reason reason,
			   const char *why);
/* A loss that also stands for the bytes from there to the next sync. */
void packet_queue_add_damage(struct packet_queue *queue, uint64_t offset, const char *why);

/* NULL if none is ready. Take all that are before adding more. */
static inline const struct cst_packet *packet_queue_take(struct packet_queue *queue)
{
	struct queued_packet *item = &queue->items[queue->lent];

	if (!queue->count || queue->is_skipping)
		return NULL;
	if (++queue->lent == queue->count)
		queue->lent = queue->count = 0;
	item->packet.field_count = item->fields.count;
	return &item->packet;
}
