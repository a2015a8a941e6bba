#include "sample/node_sampler.h"

#include <math.h>

#include "sample/csc_index.h"
#include "sample/pick.h"

enum { BLOCK = RH_I_NODE_BLOCK, FETCH_BLOCKS = 1 << 13 };

/* Fetch the weights of some blocks, or if that is NULL, of those from first on. The last one is
 * padded with the last node. */
static rh_status fetch_blocks(rh_i_node_sampler *sampler, rh_i_channel *channel,
                              const rh_id *blocks, size_t first, size_t count)
{
    rh_id *ids = rh_i_buffer_reset(&sampler->ids, count * BLOCK, sizeof *ids);
    if (!ids || !rh_i_buffer_reset(&sampler->rows, count * BLOCK, sampler->weight->info.row_bytes))
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count * BLOCK; i++) {
        size_t block = blocks ? (size_t)blocks[i / BLOCK] : first + i / BLOCK;
        ids[i] = (rh_id)rh_i_min(block * BLOCK + i % BLOCK, (size_t)sampler->type->count - 1);
    }
    return rh_i_lookup_rows(channel, "rh_sample", sampler->weight, ids, count * BLOCK,
                            sampler->rows.data);
}

/* The running totals of the weights in a block that was fetched. */
static rh_status sum_block(const rh_i_node_sampler *sampler, size_t fetched, rh_id block,
                           double sums[BLOCK])
{
    rh_i_scalars weights = {&sampler->weight->info, sampler->rows.data};
    for (size_t i = 0; i < BLOCK; i++) {
        rh_id id = block * BLOCK + (rh_id)i;
        sums[i] = 0;
        if (id < sampler->type->count &&
            rh_i_read_weight(weights, fetched * BLOCK + i, id, &sums[i]) != RH_OK)
            return RH_ERR_ARGUMENT;
    }
    rh_i_running_sums(sums, BLOCK, sums);
    return RH_OK;
}

static rh_status weigh_blocks(rh_i_node_sampler *sampler, rh_i_channel *channel, size_t first,
                              size_t count, double *totals)
{
    rh_status status = fetch_blocks(sampler, channel, NULL, first, count);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        double sums[BLOCK] = {0};
        status = sum_block(sampler, i, (rh_id)(first + i), sums);
        totals[first + i] = sums[BLOCK - 1];
    }
    return status;
}

rh_status rh_i_node_sampler_init(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                 const rh_type_info *type, const rh_attr *weight)
{
    sampler->type = type;
    sampler->weight = weight;
    if (!weight || type->count == 0)
        return RH_OK;
    size_t blocks = rh_i_divide_up((size_t)type->count, BLOCK);
    double *sums = rh_i_buffer_reset(&sampler->sums, blocks, sizeof *sums);
    rh_status status = sums ? RH_OK : RH_ERR_NOMEM;
    for (size_t first = 0; first < blocks && status == RH_OK; first += FETCH_BLOCKS)
        status =
            weigh_blocks(sampler, channel, first, rh_i_min(blocks - first, FETCH_BLOCKS), sums);
    if (status != RH_OK)
        return status;

    rh_i_running_sums(sums, blocks, sums);
    if (sums[blocks - 1] == 0 || isinf(sums[blocks - 1]))
        return rh_i_fail(RH_ERR_ARGUMENT, "negative_weight_attr: the weights %s.%s add up to %g",
                         type->name, weight->info.name, sums[blocks - 1]);
    return RH_OK;
}

/* The first number of a key's stream picks the block, and the second the node. */
static rh_status draw_by_weight(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                const uint64_t *keys, size_t count, rh_id *nodes)
{
    const double *totals = (const double *)sampler->sums.data;
    size_t blocks = sampler->sums.size / sizeof *totals;
    for (size_t i = 0; i < count; i++)
        nodes[i] = (rh_id)rh_i_pick_by_sums(&(rh_i_random){keys[i]}, totals, blocks);
    rh_status status = fetch_blocks(sampler, channel, nodes, 0, count);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        double sums[BLOCK] = {0};
        status = sum_block(sampler, i, nodes[i], sums);
        rh_i_random random = {keys[i]};
        rh_i_random_bits(&random);
        nodes[i] = nodes[i] * BLOCK + (rh_id)rh_i_pick_by_sums(&random, sums, BLOCK);
    }
    return status;
}

rh_status rh_i_node_sampler_draw(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                 const uint64_t *keys, size_t count, rh_id *nodes)
{
    if (sampler->weight)
        return draw_by_weight(sampler, channel, keys, count, nodes);
    for (size_t i = 0; i < count; i++)
        nodes[i] =
            (rh_id)rh_i_random_below(&(rh_i_random){keys[i]}, (uint64_t)sampler->type->count);
    return RH_OK;
}

void rh_i_node_sampler_free(rh_i_node_sampler *sampler)
{
    rh_i_buffer_free(&sampler->sums);
    rh_i_buffer_free(&sampler->ids);
    rh_i_buffer_free(&sampler->rows);
}
