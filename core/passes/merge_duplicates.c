/* Exporters record some values again in every layer of a model, such as its attention mask. A dense
 * block likewise concatenates all of its earlier layers again for each new one. */
#include "core/graph/constant.h"
#include "core/graph/emit.h"
#include "core/graph/operators/table.h"
#include "core/passes/rules.h"

#include <string.h>
#include <xxhash.h>

/* Constants are compared by their ids, and all other values by address. */
static uint64_t identity_of(const value *x)
{
    if (x == NULL || x->constant == NULL) {
        return (uintptr_t)x;
    }
    return XXH3_64bits_withSeed(&x->shape, sizeof x->shape, x->constant->id + x->type);
}

typedef struct node_entry {
    uint64_t hash;
    value *result;
} node_entry;

typedef struct node_table {
    size_t capacity;
    node_entry *items;
} node_table;

static node_entry *find_entry(const node_table *table, uint64_t hash)
{
    size_t slot = hash % table->capacity;
    while (table->items[slot].result != NULL && table->items[slot].hash != hash) {
        slot = (slot + 1) % table->capacity;
    }
    return &table->items[slot];
}

/* A prefix is an earlier concatenation of the first `count` inputs of a later one. */
typedef struct concat_prefix {
    value *result;
    size_t count;
} concat_prefix;

static value *extend_prefix(graph *target, const graph_node *concat, concat_prefix prefix)
{
    size_t count = 1 + concat->input_count - prefix.count;
    value **inputs = graph_allocate(target, count, sizeof *inputs);
    inputs[0] = prefix.result;
    memcpy(inputs + 1, concat->inputs + prefix.count, (count - 1) * sizeof *inputs);
    return emit(target, &concat->operation, inputs, count);
}

static value *find_earlier(graph *target, graph_node *node)
{
    if (node->output_count > 1) {
        return NULL;
    }
    const node_table *table = target->pass_state;
    concat_prefix longest = {0};
    uint64_t hash = operation_hash(&node->operation, 0);
    for (size_t index = 0; index < node->input_count; index++) {
        if (node->operation.kind == TENON_OPERATOR_CONCAT && index > 1) {
            value *result = find_entry(table, hash)->result;
            longest = result != NULL ? (concat_prefix){result, index} : longest;
        }
        uint64_t identity = identity_of(node->inputs[index]);
        hash = XXH3_64bits_withSeed(&identity, sizeof identity, hash);
    }
    node_entry *entry = find_entry(table, hash);
    if (entry->result != NULL) {
        return entry->result;
    }
    value *extended = longest.result != NULL ? extend_prefix(target, node, longest) : NULL;
    *entry = (node_entry){hash, extended != NULL ? extended : node->outputs[0]};
    return extended;
}

void merge_duplicates(graph *target)
{
    node_table *table = graph_allocate(target, 1, sizeof *table);
    table->capacity = 2 * target->node_count + 1;
    table->items = graph_allocate(target, table->capacity, sizeof *table->items);
    target->pass_state = table;
    graph_rewrite(target, find_earlier);
}
