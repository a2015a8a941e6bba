/* Which method chooses the owners, and the methods that look at no edge. */
#include <inttypes.h>

#include "base/hash.h"
#include "partition/graphs.h"
#include "partition/keep.h"
#include "util/random.h"

const char *rh_i_method_name(rh_i_method method)
{
    static const char *const names[] = {[RH_I_BY_AUTO] = "auto",
                                        [RH_I_BY_METIS] = "metis",
                                        [RH_I_BY_MULTILEVEL] = "multilevel",
                                        [RH_I_BY_PTSCOTCH] = "ptscotch",
                                        [RH_I_BY_STREAM] = "stream",
                                        [RH_I_BY_RANDOM] = "random",
                                        [RH_I_BY_RANGE] = "range",
                                        [RH_I_BY_MAP] = "map"};
    return names[method];
}

typedef struct map_reading {
    rh_i_array *map;
    int limit;
    int64_t largest;
    rh_i_owner *owners; /* NULL to look only. */
} map_reading;

static rh_status take_map(void *user, const rh_i_row_block *block)
{
    map_reading *reading = user;
    const int64_t *parts = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        rh_id node = block->first + (int64_t)i;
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
static rh_status read_maps(rh_i_partition_job *job)
{
    map_reading reading = {.limit = job->part_count > 0 ? job->part_count : RH_I_MAX_PARTS};
    rh_status status =
        rh_i_progress_start(&job->progress, "reading the map", rh_i_job_node_count(job));
    for (int type = 0; status == RH_OK && type < job->input.type_count[RH_NODE]; type++) {
        reading.map = rh_i_job_type(job, type)->map;
        reading.owners = job->owners ? rh_i_job_owners(job, type) : NULL;
        status = rh_i_walk_share(&job->progress, 1, reading.map, NULL, take_map, &reading);
    }
    status = rh_i_group_all_reduce(job->task.group, status, RH_I_MAX, &reading.largest, 1);
    if (job->part_count == 0)
        job->part_count = (int)reading.largest + 1;
    return status;
}

static rh_status count_all(rh_i_partition_job *job)
{
    int node_types = job->input.type_count[RH_NODE];
    job->first_nodes = rh_i_alloc((size_t)node_types + 1, sizeof *job->first_nodes);
    if (!job->first_nodes)
        return RH_ERR_NOMEM;
    for (int i = 0; i < rh_i_job_type_count(job); i++) {
        const rh_i_input_type *type = rh_i_job_type(job, i);
        if (type->count > RH_I_MAX_COUNT)
            return rh_i_fail(RH_ERR_LIMIT, "'%s' has %" PRId64 " %s, past the limit of 2^46",
                             type->name, type->count, i < node_types ? "nodes" : "edges");
        if (i < node_types)
            job->first_nodes[i + 1] = job->first_nodes[i] + type->count;
        else
            job->edge_count += type->count;
    }
    return RH_OK;
}

static uint64_t add_to_digest(uint64_t digest, const rh_i_named_list *list)
{
    for (int i = 0; i < list->count; i++) {
        const rh_i_array *array = list->items[i].array;
        const int64_t form[] = {array->dtype, array->rows, (int64_t)array->row_bytes};
        digest = rh_i_hash(rh_i_hash_text(digest, list->items[i].name), form, sizeof form);
    }
    return digest;
}

/* Hosts may have different files under one path. */
static rh_status compare_inputs(const rh_i_partition_job *job)
{
    uint64_t digest = 0;
    for (int i = 0; i < rh_i_job_type_count(job); i++) {
        const rh_i_input_type *type = rh_i_job_type(job, i);
        digest = rh_i_hash(rh_i_hash_text(digest, type->name), &type->count, sizeof type->count);
        digest = add_to_digest(add_to_digest(digest, &type->attrs), &type->sets);
    }
    return rh_i_group_compare(job->task.group, RH_OK, digest);
}

static rh_status share_out_parts(rh_i_partition_job *job)
{
    job->own_parts = rh_i_group_share(job->task.group, job->part_count);
    job->part_ranks = rh_i_alloc((size_t)job->part_count, sizeof *job->part_ranks);
    for (int part = 0; job->part_ranks && part < job->part_count; part++)
        job->part_ranks[part] =
            (uint32_t)rh_i_group_rank_of(job->task.group, part, job->part_count);
    return job->part_ranks ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_job_count_nodes(rh_i_partition_job *job)
{
    bool has_map = rh_i_job_type(job, 0)->map != NULL;
    job->part_count = job->options->part_count;
    job->method = has_map ? RH_I_BY_MAP : job->options->method;
    rh_status status = compare_inputs(job);
    if (status == RH_OK)
        status = count_all(job);
    if (status == RH_OK)
        status = rh_i_job_check_balance(job);
    if (status == RH_OK && job->options->keep_owners)
        status = rh_i_keep_plan(job);
    else if (status == RH_OK && rh_i_job_has_graphs(job))
        status = rh_i_graphs_choose_method(job);
    if (status == RH_OK && job->part_count == 0)
        status = read_maps(job);
    return status == RH_OK ? share_out_parts(job) : status;
}

static void choose_by_range(const rh_i_partition_job *job, int type)
{
    rh_i_owner *owners = rh_i_job_owners(job, type);
    int64_t count = rh_i_job_type(job, type)->count;
    for (rh_id node = 0; node < count; node++)
        owners[node] = (rh_i_owner)(node * job->part_count / count);
}

/* Assign the nodes in turn and shuffle, so that the parts' sizes differ by at most 1. */
static void choose_at_random(const rh_i_partition_job *job, int type)
{
    rh_i_owner *owners = rh_i_job_owners(job, type);
    rh_i_random random = {rh_i_subkey(job->options->random_seed, (uint64_t)type)};
    for (rh_id node = 0; node < rh_i_job_type(job, type)->count; node++) {
        uint64_t other = rh_i_random_below(&random, (uint64_t)node + 1);
        owners[node] = owners[other];
        owners[other] = (rh_i_owner)((job->first_nodes[type] + node) % job->part_count);
    }
}

/* The methods of one process run on rank 0, and so give what they give without a group. */
static rh_status choose_on_root(rh_i_partition_job *job)
{
    if (!rh_i_group_is_root(job->task.group))
        return RH_OK;
    rh_i_group_begin_solo(job->task.group);
    rh_status status =
        job->keeps_owners ? rh_i_keep_choose_owners(job) : rh_i_job_choose_by_edges(job);
    rh_i_group_end_solo(job->task.group);
    return status;
}

/* Balancing moves one node at a time, so that is left to rank 0. */
static rh_status choose_on_all(rh_i_partition_job *job, size_t words)
{
    rh_i_group *group = job->task.group;
    rh_i_neighbours graph;
    rh_status status = rh_i_scotch_choose(job, &graph);
    status = rh_i_group_all_reduce(group, status, RH_I_BIT_OR, (void *)job->owners, words);
    if (status == RH_OK && rh_i_group_is_root(group))
        status = rh_i_restream(job, &graph, job->owners, RH_I_IMPROVE | RH_I_BALANCE);
    rh_i_neighbours_free(&graph);
    return status;
}

rh_status rh_i_job_choose_owners(rh_i_partition_job *job)
{
    rh_i_group *group = job->task.group;
    const size_t bytes = (size_t)rh_i_job_node_count(job) * sizeof *job->owners;
    const size_t words = rh_i_divide_up(bytes, sizeof(int64_t));
    job->owners = rh_i_alloc(words, sizeof(int64_t));
    if (!job->owners)
        return RH_ERR_NOMEM;
    if (job->keeps_owners)
        return rh_i_group_broadcast(group, choose_on_root(job), 0, job->owners, bytes);
    if (rh_i_job_has_graphs(job))
        return rh_i_graphs_choose_owners(job);
    if (job->method == RH_I_BY_MAP)
        return rh_i_group_all_reduce(group, read_maps(job), RH_I_BIT_OR, (void *)job->owners,
                                     words);
    if (rh_i_job_follows_edges(job) && job->method == RH_I_BY_PTSCOTCH)
        return rh_i_group_broadcast(group, choose_on_all(job, words), 0, job->owners, bytes);
    if (rh_i_job_follows_edges(job))
        return rh_i_group_broadcast(group, choose_on_root(job), 0, job->owners, bytes);
    for (int type = 0; type < job->input.type_count[RH_NODE]; type++)
        (job->method == RH_I_BY_RANDOM ? choose_at_random : choose_by_range)(job, type);
    return RH_OK;
}
