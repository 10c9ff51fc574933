/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/flames.h"

#include "decoder/output/escape.h"

struct builder {
	struct flames *flames;
	const struct cst_stacks *stacks;
	struct hash_map names_by_text, names_by_function;
	struct node_set named; /* its functions are names */
	uint64_t *totals;
	uint32_t *order; /* of the nodes but the root: by parent, then by name */
	uint32_t *first_child; /* as an index into that */
};

static struct flame_name describe(const struct builder *builder, const struct stack_node *node)
{
	const struct cst_stacks *stacks = builder->stacks;

	if (!node->parent) {
		const struct cst_thread *thread =
			cst_stacks_thread(builder->stacks, node->function);

		return (struct flame_name){ thread->name ? strdup(thread->name)
							 : thread_label(thread),
					    CST_NO_IMAGE };
	}
	if (node->function == OMITTED_FRAMES)
		return (struct flame_name){ strdup("[omitted]"), CST_NO_IMAGE };
	return (struct flame_name){ function_label(stacks, node->function, CST_NAME_SHORT),
				    cst_stacks_function(stacks, node->function)->image_index };
}

/* One more than the index of @node's name, or 0 when memory runs out. */
static uint32_t find_name(struct builder *builder, const struct stack_node *node)
{
	struct hash_entry *known =
		hash_map_put(&builder->names_by_function, node->function, !node->parent);
	struct hash_entry *entry = NULL;
	struct flame_name name;

	if (!known || known->number)
		return known ? known->number : 0;
	name = describe(builder, node);
	if (name.text)
		entry = hash_map_put(&builder->names_by_text,
				     hash_bytes(name.text, strlen(name.text)), strlen(name.text));
	if (entry && !entry->number && array_append(&builder->flames->names, name))
		entry->number = builder->flames->names.count;
	else
		free(name.text);
	return known->number = entry ? entry->number : 0;
}

static bool merge_by_name(struct builder *builder, const struct node_set *whole)
{
	cleanup_free uint32_t *places = calloc(whole->nodes.count, sizeof(*places));

	for (size_t i = 1; places && i < whole->nodes.count; i++) {
		const struct stack_node *node = &whole->nodes.items[i];
		uint32_t name = find_name(builder, node);

		places[i] =
			name ? node_set_child(&builder->named, places[node->parent], name - 1) : 0;
		if (!places[i])
			return false;
		builder->named.nodes.items[places[i]].self += node->self;
	}
	hash_map_free(&builder->named.children);
	return places;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct flame_name *names = builder->flames->names.items;
	const struct stack_node *a = &builder->named.nodes.items[*(const uint32_t *)left];
	const struct stack_node *b = &builder->named.nodes.items[*(const uint32_t *)right];

	return COMPARE(a->parent, b->parent)
		       ?: strcmp(names[a->function].text, names[b->function].text);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_TREE_DEPTH bounds it */
static void list_children(const struct builder *builder, uint32_t parent, uint32_t depth)
{
	const struct stack_node *nodes = builder->named.nodes.items;
	struct flames *flames = builder->flames;

	for (size_t i = builder->first_child[parent];
	     i < builder->named.nodes.count - 1 && nodes[builder->order[i]].parent == parent; i++) {
		uint32_t node = builder->order[i];

		if (!builder->totals[node])
			continue;
		flames->all.items[flames->all.count++] =
			(struct flame){ nodes[node].function, depth, nodes[node].self,
					builder->totals[node] };
		list_children(builder, node, depth + 1);
	}
}

static bool list_flames(struct builder *builder)
{
	const struct stack_node *nodes = builder->named.nodes.items;
	size_t count = builder->named.nodes.count;

	builder->totals = calloc(count, sizeof(*builder->totals));
	builder->order = calloc(count, sizeof(*builder->order));
	builder->first_child = calloc(count, sizeof(*builder->first_child));
	if (!builder->totals || !builder->order || !builder->first_child ||
	    !array_reserve(&builder->flames->all, count))
		return false;
	for (size_t i = count; --i;) {
		builder->totals[i] += nodes[i].self;
		builder->totals[nodes[i].parent] += builder->totals[i];
		builder->order[i - 1] = i;
	}
	qsort_r(builder->order, count - 1, sizeof(*builder->order), compare_nodes, builder);
	for (size_t i = count - 1; i--;)
		builder->first_child[nodes[builder->order[i]].parent] = i;
	builder->flames->total = builder->totals[0];
	list_children(builder, 0, 0);
	return true;
}

int flames_build(struct flames *flames, const struct stack_tree *tree,
		 const struct profile_source *source, struct cst_error **error)
{
	struct builder builder = { .flames = flames, .stacks = source->stacks };
	bool has_memory = !tree->whole.nodes.count ||
			  (merge_by_name(&builder, &tree->whole) && list_flames(&builder));

	flames->unit = cost_unit(tree->weight, source->caveats);
	flames->caveat = caveats_describe(source->caveats);
	hash_map_free(&builder.names_by_text);
	hash_map_free(&builder.names_by_function);
	node_set_release(&builder.named);
	free(builder.totals);
	free(builder.order);
	free(builder.first_child);
	return has_memory ? 0 : error_no_memory(error);
}

void flames_release(struct flames *flames)
{
	array_for_each(name, &flames->names)
		free(name->text);
	array_free(&flames->names);
	array_free(&flames->all);
}

void flames_write_folded(const struct flames *flames, struct writer *out)
{
	cleanup_writer struct writer stack = { 0 };
	size_t starts[MAX_TREE_DEPTH + 4] = { 0 };

	if (writer_init_memory(&stack, NULL) < 0)
		return writer_fail(out, ENOMEM);
	array_for_each(flame, &flames->all) {
		writer_commit(&stack, stack.buffer + starts[flame->depth]);
		writer_text(&stack, flames->names.items[flame->name].text);
		for (char *at = stack.buffer + starts[flame->depth]; at < stack.at; at++)
			if (*at == ';') /* the format has no way to quote it */
				*at = ':';
		if (flame->self) {
			writer_bytes(out, stack.buffer, writer_size(&stack));
			writer_char(out, ' ');
			writer_decimal(out, flame->self);
			writer_char(out, '\n');
		}
		writer_char(&stack, ';');
		starts[flame->depth + 1] = writer_size(&stack);
		if (stack.errnum || out->errnum)
			return writer_fail(out, stack.errnum);
	}
}
