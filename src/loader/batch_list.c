/* Epochs whose batches are listed, and not cut from a shuffle. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "loader/seed_list.h"

#define LISTING ((rh_i_signature){.call = "rh_loader_set_batches"})

void rh_i_batch_list_free(rh_i_batch_list *batches)
{
    free(batches->rows);
    free(batches->starts);
    free(batches->own_starts);
    *batches = (rh_i_batch_list){0};
}

static rh_status check_offsets(const int64_t *offsets, size_t count)
{
    if (offsets[0] != 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "the offsets of batches start at %" PRId64 ", not 0",
                         offsets[0]);
    for (size_t batch = 0; batch < count; batch++)
        if (offsets[batch + 1] < offsets[batch])
            return rh_i_fail(RH_ERR_ARGUMENT, "batch %zu ends at %" PRId64 ", before it starts",
                             batch, offsets[batch + 1]);
    return RH_OK;
}

rh_status rh_i_batch_list_read(const int64_t *indices, const int64_t *offsets, size_t count,
                               size_t seed_count, rh_i_batch_list *out)
{
    rh_status status =
        offsets ? check_offsets(offsets, count) : rh_i_missing(LISTING.call, "offsets");
    if (status != RH_OK)
        return status;
    size_t total = (size_t)offsets[count];
    if (total > 0 && !indices)
        return rh_i_missing(LISTING.call, "indices");
    out->rows = rh_i_alloc(total, sizeof *out->rows);
    out->starts = rh_i_alloc(count + 1, sizeof *out->starts);
    if (!out->rows || !out->starts)
        return RH_ERR_NOMEM;
    for (size_t batch = 0; batch < count; batch++) {
        out->starts[batch + 1] = (size_t)offsets[batch + 1];
        for (size_t i = out->starts[batch]; i < out->starts[batch + 1]; i++) {
            if ((uint64_t)indices[i] >= seed_count)
                return rh_i_fail(RH_ERR_RANGE,
                                 "batch %zu has the index %" PRId64 ", but there are %zu seeds",
                                 batch, indices[i], seed_count);
            out->rows[i] = indices[i];
        }
    }
    out->count = count;
    out->digest = rh_i_hash(rh_i_hash(0, offsets, (count + 1) * sizeof *offsets), out->rows,
                            total * sizeof *out->rows);
    return RH_OK;
}

typedef struct summary {
    uint64_t count;
    uint64_t digest;
} summary;

/* Number the ranks' own batches as one list, step by step. Ranks that run out get empty ones. */
static rh_status interleave(rh_i_batch_list *batches, rh_i_channel *channel, size_t ranks,
                            size_t steps)
{
    size_t *own = rh_i_alloc(steps + 1, sizeof *own);
    size_t *all = rh_i_alloc(ranks, (steps + 1) * sizeof *all);
    size_t *starts = rh_i_alloc(ranks * steps + 1, sizeof *starts);
    rh_status status = own && all && starts ? RH_OK : RH_ERR_NOMEM;
    for (size_t step = 0; status == RH_OK && step <= steps; step++)
        own[step] = batches->starts[rh_i_min(step, batches->count)];
    status = rh_i_all_gather(channel, LISTING, status, own, (steps + 1) * sizeof *own, all);
    for (size_t number = 0; status == RH_OK && number < ranks * steps; number++) {
        const size_t *start = all + number % ranks * (steps + 1) + number / ranks;
        starts[number + 1] = starts[number] + start[1] - start[0];
    }
    free(all);
    free(batches->starts);
    batches->starts = starts;
    batches->own_starts = own;
    batches->count = ranks * steps;
    return status;
}

rh_status rh_i_batch_list_share(rh_i_batch_list *batches, rh_i_channel *channel, int ranks,
                                bool own)
{
    summary mine = {batches->count, batches->digest};
    summary *all = rh_i_alloc((size_t)ranks, sizeof *all);
    rh_status status =
        rh_i_all_gather(channel, LISTING, all ? RH_OK : RH_ERR_NOMEM, &mine, sizeof mine, all);
    size_t steps = 0;
    for (int rank = 0; rank < ranks && status == RH_OK; rank++) {
        steps = rh_i_max(steps, all[rank].count);
        if (!own && all[rank].digest != all[0].digest)
            status = rh_i_fail(RH_ERR_MISMATCH,
                               "ranks 0 and %d list different batches. List all the batches on "
                               "every rank, with one random seed, and the loader deals them; or, "
                               "if each rank lists its own, set dealing=\"own\" (RH_DEALING_OWN "
                               "in C)",
                               rank);
    }
    if (status == RH_OK && own) {
        batches->digest = rh_i_hash(0, all, (size_t)ranks * sizeof *all);
        status = interleave(batches, channel, (size_t)ranks, steps);
    }
    free(all);
    return status;
}
