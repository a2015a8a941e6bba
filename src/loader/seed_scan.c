#include "loader/seed_scan.h"

#include <stdlib.h>
#include <string.h>

#include "loader/agree.h"
#include "loader/share.h"
#include "store/route/route.h"

/* The seeds that this rank takes of a block, and where they go. */
typedef struct slice {
    rh_i_share share;
    size_t destination;
} slice;

typedef struct reader {
    const rh_i_seed_spec *spec;
    rh_i_channel *channel;
    rh_i_scan_args args;
    size_t width;
    size_t block_count;
    rh_i_address *addresses; /* Of every block, by part. */
    uint32_t *counts;        /* The seeds in each. */

    /* The blocks to ask about, and what becomes of the answers. */
    const rh_i_address *asked;
    size_t asked_count;
    uint32_t *counted;
    slice *slices;
    int64_t *seeds;
} reader;

static rh_status list_blocks(reader *self, int ranks)
{
    const rh_schema *schema = self->spec->graph->schema;
    for (int part = 0; part < schema->part_count; part++)
        self->block_count +=
            rh_i_divide_up(rh_i_scan_candidates(schema, &self->args, part), RH_I_SCAN_BLOCK);
    self->addresses = rh_i_alloc(self->block_count, sizeof *self->addresses);
    self->counts = rh_i_alloc(rh_i_round_up(self->block_count, (size_t)ranks), sizeof(uint32_t));
    self->slices = rh_i_alloc(self->block_count, sizeof *self->slices);
    if (!self->addresses || !self->counts || !self->slices)
        return RH_ERR_NOMEM;

    size_t block = 0;
    for (int part = 0; part < schema->part_count; part++) {
        size_t candidates = rh_i_scan_candidates(schema, &self->args, part);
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
                           self->asked_count,
                           .addresses = self->asked,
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

static rh_status ask(reader *self, rh_status status)
{
    static const rh_i_phase phase = {plan, .unpack = unpack};
    rh_i_exchange exchange = rh_i_graph_exchange(self->spec->graph, RH_I_CREATING, &phase, 1, self);
    status = rh_i_exchange_run(self->channel, &exchange, status);
    return rh_i_agree_after_ask(self->channel, RH_I_CREATING, status);
}

/* Only the holders know how many edges a mask passes. Each rank finds out for some blocks. */
static rh_status count_blocks(reader *self, int rank, int ranks, rh_status status)
{
    size_t each = rh_i_divide_up(self->block_count, (size_t)ranks);
    if (status == RH_OK) {
        size_t first = rh_i_min(each * (size_t)rank, self->block_count);
        self->asked = self->addresses + first;
        self->asked_count = rh_i_min(each, self->block_count - first);
        self->counted = rh_i_alloc(each, sizeof *self->counted);
        status = self->counted ? RH_OK : RH_ERR_NOMEM;
    }
    self->args.counting = true;
    status = ask(self, status);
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
    self->asked = self->addresses;
    self->asked_count = 0;
    for (size_t block = 0; block < self->block_count; block++) {
        rh_i_share *left = &shares[rh_i_address_place(self->addresses[block]).part];
        size_t count = self->counts[block];
        rh_i_share taken = {count, rh_i_min(left->first, count), rh_i_min(left->end, count)};
        left->first -= taken.first;
        left->end -= taken.end;
        if (taken.first == taken.end)
            continue;
        self->addresses[self->asked_count] = self->addresses[block];
        self->slices[self->asked_count++] = (slice){taken, destination};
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
    status = ask(&self, status);
done:
    *seeds = self.seeds;
    free(self.addresses);
    free(self.counts);
    free(self.counted);
    free(self.slices);
    return status;
}
