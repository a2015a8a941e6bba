/* The holder's side of reading seeds from parts. */
#include <string.h>

#include "loader/seed_scan.h"
#include "store/route/op.h"

size_t rh_i_scan_candidates(const rh_schema *schema, const rh_i_scan_args *args, int part)
{
    if (args->type < schema->node_type_count && args->subset >= 0)
        return (size_t)rh_i_schema_set_counts(schema, part, args->type)[args->subset];
    return (size_t)rh_i_schema_counts(schema, part)[args->type];
}

typedef struct block {
    const rh_i_part *part;
    const rh_type_info *type;
    const rh_i_part_set *set; /* NULL for every node. */
    const uint8_t *mask;      /* NULL for every edge. */
    size_t first;
    size_t end;
} block;

static size_t count_seeds(const block *self)
{
    size_t count = self->end - self->first;
    for (size_t at = self->first; self->mask && at < self->end; at++)
        count -= !self->mask[at];
    return count;
}

static void write_nodes(const block *self, int64_t *seed)
{
    rh_i_ids ids = self->set ? self->set->ids : self->part->types[self->type->index].ids;
    rh_i_ids positions = self->set ? self->set->positions : ids;
    for (size_t at = self->first; at < self->end; at++, seed += rh_i_seed_width(self->type)) {
        seed[RH_I_SEED_POSITION] = (int64_t)rh_i_ids_at(positions, at);
        seed[RH_I_SEED_ID] = (int64_t)rh_i_ids_at(ids, at);
    }
}

/* The last of count rows whose edges start at or before a stored position. */
static size_t row_at(const int64_t *offsets, size_t count, size_t position)
{
    size_t low = 0;
    while (count > 1) {
        size_t half = count / 2;
        low += (size_t)offsets[low + half] <= position ? half : 0;
        count -= half;
    }
    return low;
}

static rh_status write_links(const rh_graph *graph, const block *self, int64_t *seed)
{
    const rh_i_part_type *edges = &self->part->types[self->type->index];
    const rh_i_part_type *targets = &self->part->types[self->type->target];
    uint64_t source_count = (uint64_t)rh_i_graph_type(graph, self->type->source)->count;
    size_t row = row_at(edges->offsets, (size_t)targets->count, self->first);
    for (size_t at = self->first; at < self->end; at++) {
        while ((size_t)edges->offsets[row + 1] <= at)
            row++;
        if (self->mask && !self->mask[at])
            continue;
        uint64_t edge = rh_i_ids_at(edges->ids, at);
        uint64_t source = rh_i_ids_at(edges->sources, at);
        if (edge >= (uint64_t)self->type->count || source >= source_count)
            return rh_i_graph_damaged(graph, self->part->number, self->type->index);
        seed[RH_I_SEED_POSITION] = (int64_t)edge;
        seed[RH_I_SEED_ID] = (int64_t)source;
        seed[RH_I_SEED_TARGET] = (int64_t)rh_i_ids_at(targets->ids, row);
        seed += rh_i_seed_width(self->type);
    }
    return RH_OK;
}

static rh_status answer_block(const rh_graph *graph, const block *self, bool counting,
                              rh_i_buffer *reply)
{
    size_t count = count_seeds(self);
    size_t numbers = counting ? 0 : count * rh_i_seed_width(self->type);
    int64_t *answer = rh_i_buffer_extend(reply, 1 + numbers, sizeof *answer);
    if (!answer)
        return RH_ERR_NOMEM;
    answer[0] = (int64_t)count;
    if (counting)
        return RH_OK;
    if (self->type->kind == RH_EDGE)
        return write_links(graph, self, answer + 1);
    write_nodes(self, answer + 1);
    return RH_OK;
}

/* False if the request names nothing that gives seeds. */
static bool resolve(const rh_schema *schema, const rh_i_scan_args *asked, block *self)
{
    self->type = rh_schema_type(schema, asked->type);
    if (!self->type || asked->subset < 0)
        return self->type != NULL;
    const rh_i_part_type *held = &self->part->types[asked->type];
    if (self->type->kind == RH_NODE) {
        self->set = asked->subset < self->type->set_count ? &held->sets[asked->subset] : NULL;
        return self->set != NULL;
    }
    const rh_attr_info *mask = rh_schema_attr(schema, asked->type, asked->subset);
    self->mask = mask ? held->attrs[asked->subset] : NULL;
    return mask && mask->row_bytes == 1;
}

static rh_status serve_seeds(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const rh_i_scan_args *asked = rh_i_bytes_take(&extra, 1, sizeof *asked);
    block self = {.part = graph->parts[request->part]};
    if (!asked || !resolve(graph->schema, asked, &self))
        return rh_i_malformed("no such seeds");

    size_t candidates = rh_i_scan_candidates(graph->schema, asked, self.part->number);
    rh_status status = RH_OK;
    for (size_t item = 0; item < request->count && status == RH_OK; item++) {
        uint64_t number = rh_i_ids_at(request->rows, item);
        if (number >= rh_i_divide_up(candidates, RH_I_SCAN_BLOCK))
            return rh_i_malformed("no such block of seeds");
        self.first = number * RH_I_SCAN_BLOCK;
        self.end = rh_i_min(self.first + RH_I_SCAN_BLOCK, candidates);
        status = answer_block(graph, &self, asked->counting, reply);
    }
    return status;
}

const rh_i_op rh_i_op_seeds = {serve_seeds, RH_I_REACH_HOLDERS};
