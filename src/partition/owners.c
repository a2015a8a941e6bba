/* Which method chooses the owners, and the methods that look at no edge. */
#include <inttypes.h>

#include "base/random.h"
#include "partition/methods.h"

const char *rh_i_method_name(rh_i_method method)
{
    static const char *const names[] = {
        [RH_I_BY_AUTO] = "auto",     [RH_I_BY_METIS] = "metis", [RH_I_BY_STREAM] = "stream",
        [RH_I_BY_RANDOM] = "random", [RH_I_BY_RANGE] = "range", [RH_I_BY_MAP] = "map"};
    return names[method];
}

typedef struct map_reading {
    rh_i_array *map;
    int limit;
    int64_t largest;
    rh_i_owner *owners; /* NULL to look only. */
} map_reading;

static rh_status take_map(void *user, const rh_i_span *span)
{
    map_reading *reading = user;
    const int64_t *parts = span->rows[0];
    for (size_t i = 0; i < span->count; i++) {
        rh_id node = span->first + (int64_t)i;
        if (parts[i] < 0 || parts[i] >= reading->limit)
            return rh_i_fail(RH_ERR_RANGE,
                             "%s puts node %" PRId64 " in part %" PRId64
                             ", but parts run from 0 to %d",
                             rh_i_array_label(reading->map), node, parts[i], reading->limit - 1);
        if (parts[i] > reading->largest)
            reading->largest = parts[i];
        if (reading->owners)
            reading->owners[node] = (rh_i_owner)parts[i];
    }
    return RH_OK;
}

/* Fills the owners if there are any yet, and sets the number of parts if that is unset. */
static rh_status read_maps(rh_i_cut *cut)
{
    map_reading reading = {.limit = cut->part_count > 0 ? cut->part_count : RH_I_MAX_PARTS};
    rh_status status = rh_i_gauge_start(&cut->gauge, "reading the map", rh_i_cut_node_count(cut));
    for (int type = 0; status == RH_OK && type < cut->whole.type_count[RH_NODE]; type++) {
        reading.map = rh_i_cut_type(cut, type)->map;
        reading.owners = cut->owners ? rh_i_cut_owners(cut, type) : NULL;
        status = rh_i_walk(&cut->gauge, 1, reading.map, NULL, take_map, &reading);
    }
    if (cut->part_count == 0)
        cut->part_count = (int)reading.largest + 1;
    return status;
}

static rh_status count_all(rh_i_cut *cut)
{
    int node_types = cut->whole.type_count[RH_NODE];
    cut->first_nodes = rh_i_alloc((size_t)node_types + 1, sizeof *cut->first_nodes);
    if (!cut->first_nodes)
        return RH_ERR_NOMEM;
    for (int i = 0; i < rh_i_cut_type_count(cut); i++) {
        const rh_i_whole_type *type = rh_i_cut_type(cut, i);
        if (type->count > RH_I_MAX_COUNT)
            return rh_i_fail(RH_ERR_LIMIT, "'%s' has %" PRId64 " %s, past the limit of 2^46",
                             type->name, type->count, i < node_types ? "nodes" : "edges");
        if (i < node_types)
            cut->first_nodes[i + 1] = cut->first_nodes[i] + type->count;
        else
            cut->edge_count += type->count;
    }
    return RH_OK;
}

rh_status rh_i_cut_survey(rh_i_cut *cut)
{
    bool has_map = rh_i_cut_type(cut, 0)->map != NULL;
    cut->part_count = cut->wishes->part_count;
    cut->method = has_map ? RH_I_BY_MAP : cut->wishes->method;
    rh_status status = count_all(cut);
    if (status == RH_OK)
        status = rh_i_cut_check_balance(cut);
    return status == RH_OK && cut->part_count == 0 ? read_maps(cut) : status;
}

static void cut_by_range(const rh_i_cut *cut, int type)
{
    rh_i_owner *owners = rh_i_cut_owners(cut, type);
    int64_t count = rh_i_cut_type(cut, type)->count;
    for (rh_id node = 0; node < count; node++)
        owners[node] = (rh_i_owner)(node * cut->part_count / count);
}

/* Deal the nodes in turn and shuffle, so that the parts' sizes differ by at most 1. */
static void cut_at_random(const rh_i_cut *cut, int type)
{
    rh_i_owner *owners = rh_i_cut_owners(cut, type);
    rh_i_random random = {rh_i_subkey(cut->wishes->random_seed, (uint64_t)type)};
    for (rh_id node = 0; node < rh_i_cut_type(cut, type)->count; node++) {
        uint64_t other = rh_i_random_below(&random, (uint64_t)node + 1);
        owners[node] = owners[other];
        owners[other] = (rh_i_owner)((cut->first_nodes[type] + node) % cut->part_count);
    }
}

rh_status rh_i_cut_choose_owners(rh_i_cut *cut)
{
    cut->owners = rh_i_alloc((size_t)rh_i_cut_node_count(cut), sizeof *cut->owners);
    if (!cut->owners)
        return RH_ERR_NOMEM;
    if (cut->method == RH_I_BY_MAP)
        return read_maps(cut);
    if (rh_i_cut_follows_edges(cut))
        return rh_i_cut_along_edges(cut);
    for (int type = 0; type < cut->whole.type_count[RH_NODE]; type++)
        (cut->method == RH_I_BY_RANDOM ? cut_at_random : cut_by_range)(cut, type);
    return RH_OK;
}
