/* Owners that follow those of the data set that is input: kept, merged or split. */
#include <inttypes.h>
#include <stdlib.h>

#include "partition/graphs.h"
#include "partition/keep.h"

static const rh_schema *stored_schema(const rh_i_partition_job *job)
{
    return job->base.dataset->schema;
}

static int64_t stored_nodes(const rh_i_partition_job *job, int type)
{
    const rh_schema *schema = stored_schema(job);
    return type < schema->node_type_count ? schema->types[type].info.count : 0;
}

static rh_status check_part_count(const rh_i_partition_job *job)
{
    const int stored = stored_schema(job)->part_count;
    if (job->part_count % stored != 0 && stored % job->part_count != 0)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "--keep-owners merges or splits whole parts, so --parts must divide the "
                         "%d of %s or be a multiple of them, unlike %d",
                         stored, job->base.dataset->path, job->part_count);
    if (job->part_count <= stored && job->options->method != RH_I_BY_AUTO)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "--keep-owners uses --method only to split parts, and %s has %d already",
                         job->base.dataset->path, stored);
    return RH_OK;
}

rh_status rh_i_keep_plan(rh_i_partition_job *job)
{
    const int stored = stored_schema(job)->part_count;
    if (job->part_count == 0)
        job->part_count = stored;
    /* No edge joins two whole graphs, so there is no cut to lose. */
    job->keeps_owners = job->part_count == stored || !rh_i_job_has_graphs(job);
    if (!job->keeps_owners)
        return rh_i_graphs_choose_method(job);
    job->method = RH_I_BY_MAP;
    for (int type = 0; type < job->input.type_count[RH_NODE]; type++)
        if (rh_i_job_type(job, type)->count > stored_nodes(job, type))
            job->method = RH_I_BY_STREAM;
    return check_part_count(job);
}

static void read_book(const rh_i_partition_job *job, int type, int merged, uint8_t *is_fixed)
{
    const rh_dataset *dataset = job->base.dataset;
    rh_i_owner *owners = rh_i_job_owners(job, type);
    for (rh_id node = 0; node < stored_nodes(job, type); node++) {
        owners[node] = (rh_i_owner)(rh_i_book_find(&dataset->books[type], node).part / merged);
        if (is_fixed)
            rh_i_bit_set(is_fixed, job->first_nodes[type] + node);
        if (node % RH_I_SCAN_ROWS == RH_I_SCAN_ROWS - 1)
            rh_i_arena_drop_pages(dataset->arena);
    }
    rh_i_arena_drop_pages(dataset->arena);
}

typedef struct map_reading {
    const rh_i_partition_job *job;
    int type;
    uint8_t *is_fixed;
} map_reading;

/* An update's map places new nodes, and -1 in it leaves the choice open. */
static rh_status take_map(void *user, const rh_i_row_block *block)
{
    const map_reading *reading = user;
    const rh_i_partition_job *job = reading->job;
    const rh_i_input_type *type = rh_i_job_type(job, reading->type);
    rh_i_owner *owners = rh_i_job_owners(job, reading->type);
    const int64_t *parts = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        const rh_id node = block->first + (int64_t)i;
        if (parts[i] < -1 || parts[i] >= job->part_count)
            return rh_i_fail(RH_ERR_RANGE,
                             "--map puts node %" PRId64 " of '%s' in part %" PRId64
                             ", but parts run from 0 to %d",
                             node, type->name, parts[i], job->part_count - 1);
        if (parts[i] < 0)
            continue;
        if (node < type->stored_count && parts[i] != owners[node])
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "--map puts node %" PRId64 " of '%s' in part %" PRId64
                             ", but it is stored in part %d, and an update moves no node",
                             node, type->name, parts[i], owners[node]);
        owners[node] = (rh_i_owner)parts[i];
        if (reading->is_fixed)
            rh_i_bit_set(reading->is_fixed, job->first_nodes[reading->type] + node);
    }
    return RH_OK;
}

rh_status rh_i_keep_choose_owners(rh_i_partition_job *job)
{
    const int stored = stored_schema(job)->part_count;
    rh_i_partition_job unsplit = *job;
    unsplit.part_count = job->part_count < stored ? job->part_count : stored;
    const bool places = rh_i_job_follows_edges(&unsplit);
    uint8_t *is_fixed = places ? rh_i_bits_alloc(rh_i_job_node_count(job)) : NULL;
    rh_status status = places && !is_fixed
                           ? RH_ERR_NOMEM
                           : rh_i_progress_start(&job->progress, "keeping owners", 0);
    for (int type = 0; status == RH_OK && type < job->input.type_count[RH_NODE]; type++) {
        rh_i_array *map = rh_i_job_type(job, type)->map;
        read_book(job, type, stored / unsplit.part_count, is_fixed);
        if (map)
            status = rh_i_walk(&job->progress, 0, map, NULL, take_map,
                               &(map_reading){job, type, is_fixed});
    }
    unsplit.is_fixed = is_fixed;
    if (status == RH_OK && places)
        status = rh_i_job_choose_by_edges(&unsplit);
    free(is_fixed);
    return status;
}
