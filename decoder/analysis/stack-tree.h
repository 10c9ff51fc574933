/* SPDX-License-Identifier: Apache-2.0 */
/* The cost of each distinct call stack. */
#pragma once

#include "decoder/analysis/stacks.h"

/* Past either limit a function keeps its own cost, but not all of its callers. */
enum { MAX_TREE_DEPTH = 512, MAX_TREE_NODES = 1 << 21 };
/* The "function" of a node that stands for callers that were left out. */
#define OMITTED_FRAMES UINT32_MAX

struct stack_node {
	uint32_t parent;
	uint32_t function; /* in a child of the root, a thread's index */
	uint64_t self;
	uint32_t next[2]; /* the node that was entered next after this one was left, and entered */
};

/* Node 0 is the root. */
struct node_set {
	ARRAY(struct stack_node) nodes;
	struct hash_map children;
};

/* Zero it and set @weight. */
struct stack_tree {
	enum cost_kind weight;
	struct node_set whole; /* parents come before their children */
	ARRAY(uint16_t) depths; /* of its nodes */
	bool has_omissions;
	ARRAY(struct tree_thread) threads;
	size_t waiting_nodes; /* in those */
};

int stack_tree_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error);
/* Completes @whole, after the last capture. */
int stack_tree_finish(struct stack_tree *tree, struct cst_error **error);
void stack_tree_release(struct stack_tree *tree);

/* Finds or adds a child. 0 when memory runs out. */
uint32_t node_set_child(struct node_set *set, uint32_t parent, uint32_t function);
void node_set_release(struct node_set *set);
