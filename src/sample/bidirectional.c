/* Adding the reverses of a batch's edges. */
#include "sample/state.h"

#include <string.h>

enum { SOURCE, TARGET };

typedef struct edge {
    uint32_t ends[2];
    rh_id id;
    rh_i_address address; /* Complemented if it is among another type's edges. */
} edge;

static edge *list_edges(const rh_i_sample_state *state, int type, bool reversed, bool foreign,
                        edge *out)
{
    const rh_i_batch_type *edges = &state->batch->types[type];
    const uint32_t *targets = (const uint32_t *)state->types[type].targets.data;
    for (size_t i = 0; i < rh_i_batch_count(edges); i++, out++) {
        out->ends[reversed] = (uint32_t)rh_i_int64s(&edges->ends)[i];
        out->ends[!reversed] = targets[i];
        out->id = rh_i_int64s(&edges->ids)[i];
        rh_i_address address = edges->addresses.size > 0 ? rh_i_int64s(&edges->addresses)[i] : 0;
        out->address = foreign ? ~address : address;
    }
    return out;
}

/* A counting sort, which is stable. starts is room for nodes + 1. */
static void sort_by_end(const edge *from, size_t count, int end, size_t nodes, size_t *starts,
                        edge *to)
{
    memset(starts, 0, (nodes + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[from[i].ends[end] + 1]++;
    for (size_t node = 0; node < nodes; node++)
        starts[node + 1] += starts[node];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].ends[end]]++] = from[i];
}

static size_t drop_repeats(edge *sorted, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || memcmp(sorted[i].ends, sorted[kept - 1].ends, sizeof sorted->ends) != 0)
            sorted[kept++] = sorted[i];
    return kept;
}

static rh_status merge_with_mirror(rh_i_sample_state *state, int type)
{
    const rh_i_type_plan *planned = &state->plan->types[type];
    const rh_i_batch_type *types = state->batch->types;
    size_t count = rh_i_batch_count(&types[type]) + rh_i_batch_count(&types[planned->mirror]);
    size_t sources = rh_i_batch_count(&types[planned->info->source]);
    size_t targets = rh_i_batch_count(&types[planned->info->target]);
    edge *merged = rh_i_buffer_reset(&state->types[type].merged, count, sizeof *merged);
    edge *spare = rh_i_buffer_reset(&state->spare, count, sizeof *spare);
    size_t *starts =
        rh_i_buffer_reset(&state->scratch, rh_i_max(sources, targets) + 1, sizeof *starts);
    if (!merged || !spare || !starts)
        return RH_ERR_NOMEM;

    edge *added = list_edges(state, type, false, false, merged);
    list_edges(state, planned->mirror, true, planned->mirror != type, added);
    sort_by_end(merged, count, SOURCE, sources, starts, spare);
    sort_by_end(spare, count, TARGET, targets, starts, merged);
    state->types[type].merged.size = drop_repeats(merged, count) * sizeof *merged;
    return RH_OK;
}

static rh_status replace_edges(rh_i_sample_state *state, int type)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    const edge *merged = (const edge *)state->types[type].merged.data;
    size_t count = state->types[type].merged.size / sizeof *merged;
    size_t placed = state->plan->types[type].fetches ? count : 0;
    int64_t *sources = rh_i_buffer_reset(&edges->ends, count, sizeof *sources);
    uint32_t *targets = rh_i_buffer_reset(&state->types[type].targets, count, sizeof *targets);
    rh_id *ids = rh_i_buffer_reset(&edges->ids, count, sizeof *ids);
    rh_i_address *own = rh_i_buffer_reset(&edges->addresses, placed, sizeof *own);
    rh_i_address *foreign = rh_i_buffer_reset(&edges->mirrored, placed, sizeof *foreign);
    if (!sources || !targets || !ids || !own || !foreign)
        return RH_ERR_NOMEM;

    for (size_t i = 0; i < count; i++) {
        sources[i] = merged[i].ends[SOURCE];
        targets[i] = merged[i].ends[TARGET];
        ids[i] = merged[i].id;
    }
    for (size_t i = 0; i < placed; i++) {
        own[i] = merged[i].address >= 0 ? merged[i].address : RH_I_NOWHERE;
        foreign[i] = merged[i].address >= 0 ? RH_I_NOWHERE : ~merged[i].address;
    }
    return RH_OK;
}

rh_status rh_i_make_bidirectional(rh_i_sample_state *state)
{
    const rh_i_plan *plan = state->plan;
    rh_status status = RH_OK;
    for (int i = 0; i < plan->type_count && status == RH_OK; i++)
        if (plan->types[i].mirror >= 0)
            status = merge_with_mirror(state, i);
    for (int i = 0; i < plan->type_count && status == RH_OK; i++)
        if (plan->types[i].mirror >= 0)
            status = replace_edges(state, i);
    return status;
}
