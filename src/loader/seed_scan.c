/* Seeds that the parts hold: the members of a node set, all nodes or edges of a type, or the edges
 * under a mask. A part's candidates are read in blocks, so that no rank handles much more than
 * its share. */
#include <stdlib.h>
#include <string.h>

#include "loader/seed_list.h"

/* The args of rh_i_op_seeds, whose rows are numbers of blocks. The
 * reply has, for each block, the number of its seeds and then, unless counting, the seeds. */
typedef struct scan_args {
    int32_t type;
    int32_t subset; /* As in rh_i_seed_spec. */
    int64_t counting;
} scan_args;

/* The set members, nodes or edges of a part that its blocks cover. */
static size_t count_candidates(const rh_schema *schema, const scan_args *args, int part)
{
    if (args->type < schema->node_type_count && args->subset >= 0)
        return (size_t)rh_i_schema_set_counts(schema, part, args->type)[args->subset];
    return (size_t)rh_i_schema_counts(schema, part)[args->type];
}

typedef struct scan_block {
    const rh_i_part *part;
    const rh_type_info *type;
    const rh_i_part_set *set; /* NULL for every node. */
    const uint8_t *mask;      /* NULL for every edge. */
    size_t first;
    size_t end;
} scan_block;

static size_t count_seeds(const scan_block *self)
{
    size_t count = self->end - self->first;
    for (size_t at = self->first; self->mask && at < self->end; at++)
        count -= !self->mask[at];
    return count;
}

static void write_nodes(const scan_block *self, int64_t *seed)
{
    rh_i_ids ids = self->set ? self->set->ids : self->part->types[self->type->index].ids;
    rh_i_ids positions = self->set ? self->set->positions : ids;
    for (size_t at = self->first; at < self->end; at++, seed += rh_i_seed_width(self->type)) {
        seed[RH_I_SEED_POSITION] = (int64_t)rh_i_ids_at(positions, at);
        seed[RH_I_SEED_ID] = (int64_t)rh_i_ids_at(ids, at);
    }
}

static rh_status write_links(const rh_graph *graph, const scan_block *self, int64_t *seed)
{
    const rh_i_part_type *edges = &self->part->types[self->type->index];
    const rh_i_part_type *targets = &self->part->types[self->type->target];
    uint64_t source_count = (uint64_t)rh_i_graph_type(graph, self->type->source)->count;
    size_t row = rh_i_target_row(edges->offsets, (size_t)targets->count, self->first);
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

static rh_status serve_block(const rh_graph *graph, const scan_block *self, bool counting,
                             rh_i_buffer *reply)
{
    size_t count = count_seeds(self);
    size_t numbers = counting ? 0 : count * rh_i_seed_width(self->type);
    int64_t *out = rh_i_buffer_extend(reply, 1 + numbers, sizeof *out);
    if (!out)
        return RH_ERR_NOMEM;
    out[0] = (int64_t)count;
    if (counting)
        return RH_OK;
    if (self->type->kind == RH_EDGE)
        return write_links(graph, self, out + 1);
    write_nodes(self, out + 1);
    return RH_OK;
}

/* False if the request names nothing that gives seeds. */
static bool resolve(const rh_schema *schema, const scan_args *args, scan_block *self)
{
    self->type = rh_schema_type(schema, args->type);
    if (!self->type || args->subset < 0)
        return self->type != NULL;
    const rh_i_part_type *held = &self->part->types[args->type];
    if (self->type->kind == RH_NODE) {
        self->set = args->subset < self->type->set_count ? &held->sets[args->subset] : NULL;
        return self->set != NULL;
    }
    const rh_attr_info *mask = rh_schema_attr(schema, args->type, args->subset);
    self->mask = mask ? held->attrs[args->subset] : NULL;
    return mask && mask->row_bytes == 1;
}

static rh_status serve_seeds(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const scan_args *args = rh_i_bytes_take(&extra, 1, sizeof *args);
    scan_block self = {.part = graph->parts[request->part]};
    if (!args || !resolve(graph->schema, args, &self))
        return rh_i_malformed("no such seeds");

    size_t candidates = count_candidates(graph->schema, args, self.part->number);
    rh_status status = RH_OK;
    for (size_t item = 0; item < request->count && status == RH_OK; item++) {
        uint64_t number = rh_i_ids_at(request->rows, item);
        if (number >= rh_i_divide_up(candidates, RH_I_SCAN_BLOCK))
            return rh_i_malformed("no such block of seeds");
        self.first = number * RH_I_SCAN_BLOCK;
        self.end = rh_i_min(self.first + RH_I_SCAN_BLOCK, candidates);
        status = serve_block(graph, &self, args->counting, reply);
    }
    return status;
}

const rh_i_op rh_i_op_seeds = {serve_seeds, RH_I_REACH_HOLDERS};

/* The seeds that this rank takes of a block, and where they go. */
typedef struct slice {
    rh_i_share share;
    size_t destination;
} slice;

typedef struct reader {
    const rh_i_seed_spec *spec;
    rh_i_channel *channel;
    scan_args args;
    size_t width;
    size_t block_count;
    rh_i_address *addresses; /* Of every block, by part. */
    uint32_t *counts;        /* The seeds in each. */

    /* The blocks to request, and where the replies go. */
    const rh_i_address *requested;
    size_t request_count;
    uint32_t *counted;
    slice *slices;
    int64_t *seeds;
} reader;

static rh_status list_blocks(reader *self, int ranks)
{
    const rh_schema *schema = self->spec->graph->schema;
    for (int part = 0; part < schema->part_count; part++)
        self->block_count +=
            rh_i_divide_up(count_candidates(schema, &self->args, part), RH_I_SCAN_BLOCK);
    self->addresses = rh_i_alloc(self->block_count, sizeof *self->addresses);
    self->counts = rh_i_alloc(rh_i_round_up(self->block_count, (size_t)ranks), sizeof(uint32_t));
    self->slices = rh_i_alloc(self->block_count, sizeof *self->slices);
    if (!self->addresses || !self->counts || !self->slices)
        return RH_ERR_NOMEM;

    size_t block = 0;
    for (int part = 0; part < schema->part_count; part++) {
        size_t candidates = count_candidates(schema, &self->args, part);
        for (size_t first = 0; first < candidates; first += RH_I_SCAN_BLOCK, block++) {
            self->addresses[block] = rh_i_address_of(part, (int64_t)(first / RH_I_SCAN_BLOCK));
            self->counts[block] = (uint32_t)rh_i_min(RH_I_SCAN_BLOCK, candidates - first);
        }
    }
    return RH_OK;
}

static rh_status plan(void *user, rh_i_router *router)
{
    const reader *self = user;
    size_t numbers = 2 + (self->args.counting ? 0 : RH_I_SCAN_BLOCK * self->width);
    rh_i_item_list list = {&rh_i_op_seeds,
                           RH_I_NO_TYPE,
                           self->request_count,
                           .addresses = self->requested,
                           .item_bytes = numbers * sizeof(int64_t),
                           .args = RH_I_BYTES_OF(self->args)};
    return rh_i_route(router, &list);
}

static rh_status take_slice(const reader *self, const slice *wanted, rh_i_bytes *reply)
{
    size_t seed_bytes = self->width * sizeof *self->seeds;
    const char *seeds = rh_i_bytes_take(reply, wanted->share.count, seed_bytes);
    if (!seeds)
        return RH_ERR_FORMAT;
    memcpy(self->seeds + wanted->destination * self->width,
           seeds + wanted->share.first * seed_bytes,
           (wanted->share.end - wanted->share.first) * seed_bytes);
    return RH_OK;
}

static rh_status unpack(void *user, const rh_i_slice *routed, rh_i_bytes reply)
{
    const reader *self = user;
    rh_status status = RH_OK;
    for (size_t at = 0; at < routed->count && status == RH_OK; at++) {
        const int64_t *count = rh_i_bytes_take(&reply, 1, sizeof *count);
        if (!count)
            return RH_ERR_FORMAT;
        if (self->args.counting)
            self->counted[routed->items[at]] = (uint32_t)*count;
        else
            status = take_slice(self, &self->slices[routed->items[at]], &reply);
    }
    return status;
}

static rh_status request_blocks(reader *self, rh_status status)
{
    static const rh_i_phase phase = {plan, .unpack = unpack};
    rh_i_exchange exchange = rh_i_graph_exchange(self->spec->graph, RH_I_CREATING, &phase, 1, self);
    status = rh_i_exchange_run(self->channel, &exchange, status);
    return rh_i_agree_after_exchange(self->channel, RH_I_CREATING, status);
}

/* Only the holders know how many edges a mask passes. Each rank finds out for some blocks. */
static rh_status count_blocks(reader *self, int rank, int ranks, rh_status status)
{
    size_t each = rh_i_divide_up(self->block_count, (size_t)ranks);
    if (status == RH_OK) {
        size_t first = rh_i_min(each * (size_t)rank, self->block_count);
        self->requested = self->addresses + first;
        self->request_count = rh_i_min(each, self->block_count - first);
        self->counted = rh_i_alloc(each, sizeof *self->counted);
        status = self->counted ? RH_OK : RH_ERR_NOMEM;
    }
    self->args.counting = true;
    status = request_blocks(self, status);
    self->args.counting = false;
    if (status != RH_OK)
        return status;
    if (ranks > 1)
        return rh_i_all_gather(self->channel, RH_I_CREATING, RH_OK, self->counted,
                               each * sizeof *self->counted, self->counts);
    memcpy(self->counts, self->counted, each * sizeof *self->counted);
    return RH_OK;
}

/* Keep the addresses of the blocks that the shares reach into, and note the slice of each. */
static void slice_blocks(reader *self, rh_i_share *shares)
{
    size_t destination = 0;
    self->requested = self->addresses;
    self->request_count = 0;
    for (size_t block = 0; block < self->block_count; block++) {
        rh_i_share *left = &shares[rh_i_address_place(self->addresses[block]).part];
        size_t count = self->counts[block];
        rh_i_share taken = {count, rh_i_min(left->first, count), rh_i_min(left->end, count)};
        left->first -= taken.first;
        left->end -= taken.end;
        if (taken.first == taken.end)
            continue;
        self->addresses[self->request_count] = self->addresses[block];
        self->slices[self->request_count++] = (slice){taken, destination};
        destination += taken.end - taken.first;
    }
}

static rh_status choose_blocks(reader *self, int rank, int ranks, size_t *count)
{
    int parts = self->spec->graph->schema->part_count;
    rh_i_share *shares = rh_i_alloc((size_t)parts, sizeof *shares);
    if (!shares)
        return RH_ERR_NOMEM;
    for (size_t block = 0; block < self->block_count; block++)
        shares[rh_i_address_place(self->addresses[block]).part].count += self->counts[block];
    *count = rh_i_share_deal(shares, parts, rank, ranks);
    slice_blocks(self, shares);
    free(shares);
    self->seeds = rh_i_alloc_aligned(*count, self->width * sizeof *self->seeds);
    return self->seeds ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_scan_seeds(const rh_i_seed_spec *spec, rh_i_channel *channel, int rank, int ranks,
                          int64_t **seeds, size_t *count)
{
    reader self = {.spec = spec,
                   .channel = channel,
                   .args = {.type = spec->type->index, .subset = spec->subset},
                   .width = rh_i_seed_width(spec->type)};
    rh_status status = list_blocks(&self, ranks);
    if (spec->type->kind == RH_EDGE && spec->subset >= 0) {
        status = count_blocks(&self, rank, ranks, status);
        if (status != RH_OK)
            goto done;
    }
    if (status == RH_OK)
        status = choose_blocks(&self, rank, ranks, count);
    status = request_blocks(&self, status);
done:
    *seeds = self.seeds;
    free(self.addresses);
    free(self.counts);
    free(self.counted);
    free(self.slices);
    return status;
}
