/* The schema of the output, with what each part will hold. */
#include "partition/job.h"

static rh_status describe_attr(rh_schema *schema, int type, const rh_i_named *item)
{
    const rh_attr_info attr = {.name = item->name,
                               .dtype = item->array->dtype,
                               .ndim = item->array->ndim,
                               .shape = item->array->shape,
                               .class_count = item->class_count,
                               .class_names = (const char *const *)item->class_names,
                               .scales = item->scales,
                               .time_unit = item->array->time_unit};
    return rh_i_schema_add_attr(schema, type, &attr);
}

static rh_status describe_type(const rh_i_partition_job *job, int index)
{
    const rh_i_input_type *type = rh_i_job_type(job, index);
    const rh_type_info info = {.name = type->name,
                               .kind = index < job->input.type_count[RH_NODE] ? RH_NODE : RH_EDGE,
                               .count = type->count,
                               .source = type->source,
                               .target = type->target,
                               .has_keys = type->keys != NULL};
    rh_status status = rh_i_schema_add_type(job->schema, &info);
    if (status == RH_OK)
        job->schema->types[index].first_id = type->first_id;
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
        status = describe_attr(job->schema, index, &type->attrs.items[i]);
    for (int i = 0; status == RH_OK && i < type->sets.count; i++)
        status = rh_i_schema_add_set(job->schema, index, type->sets.items[i].name,
                                     type->sets.items[i].array->rows);
    return status;
}

/* Counts ids by owner, into a column of one of the schema's tables. */
typedef struct counting {
    const rh_i_owner *owners;
    int64_t *column;
    size_t columns;
    const rh_i_owner *source_owners; /* If the ids are targets, with their sources beside them. */
    int64_t cut_edges;
} counting;

static rh_status count_ids(void *user, const rh_i_row_block *block)
{
    counting *count = user;
    const rh_id *ids = block->rows[0];
    const rh_id *sources = block->rows[1];
    int64_t cut_edges = 0;
    for (size_t i = 0; i < block->count; i++) {
        rh_i_fetch_ahead(count->owners, sizeof *count->owners, ids, i, block->count);
        if (count->source_owners)
            rh_i_fetch_ahead(count->source_owners, sizeof *count->owners, sources, i, block->count);
        rh_i_owner owner = count->owners[ids[i]];
        count->column[owner * count->columns]++;
        cut_edges += count->source_owners && count->source_owners[sources[i]] != owner;
    }
    count->cut_edges += cut_edges;
    return RH_OK;
}

static rh_status count_set(rh_i_partition_job *job, int type, int set)
{
    counting count = {.owners = rh_i_job_owners(job, type),
                      .column = rh_i_schema_set_counts(job->schema, 0, type) + set,
                      .columns = (size_t)job->schema->set_count};
    return rh_i_walk_share(&job->progress, 0, rh_i_job_type(job, type)->sets.items[set].array, NULL,
                           count_ids, &count);
}

static rh_status count_nodes(rh_i_partition_job *job, int index)
{
    const rh_i_input_type *type = rh_i_job_type(job, index);
    const rh_i_owner *owners = rh_i_job_owners(job, index);
    const rh_i_range share = rh_i_group_share(job->task.group, type->count);
    for (rh_id node = share.first; node < share.end; node++)
        rh_i_schema_counts(job->schema, owners[node])[index]++;
    rh_status status = type->keys ? rh_i_keys_count(job, index) : RH_OK;
    for (int i = 0; status == RH_OK && i < type->sets.count; i++)
        status = count_set(job, index, i);
    return status;
}

static rh_status count_edges(rh_i_partition_job *job, int index)
{
    const rh_i_input_type *type = rh_i_job_type(job, index);
    counting count = {.owners = rh_i_job_owners(job, type->target),
                      .column = job->schema->counts + index,
                      .columns = (size_t)job->schema->type_count,
                      .source_owners = rh_i_job_owners(job, type->source)};
    rh_status status =
        rh_i_walk_share(&job->progress, 1, type->targets, type->sources, count_ids, &count);
    job->cut_edges += count.cut_edges;
    return status;
}

/* Each rank has counted its share of the input. */
static rh_status add_up(rh_i_partition_job *job)
{
    rh_i_group *group = job->task.group;
    rh_schema *schema = job->schema;
    const size_t parts = (size_t)schema->part_count;
    const size_t cells = parts * (size_t)schema->type_count;
    rh_status status = rh_i_group_all_reduce(group, RH_OK, RH_I_SUM, schema->counts, cells);
    status = rh_i_group_all_reduce(group, status, RH_I_SUM, schema->set_counts,
                                   parts * (size_t)schema->set_count);
    status = rh_i_group_all_reduce(group, status, RH_I_SUM, (int64_t *)schema->key_sizes,
                                   cells * (sizeof *schema->key_sizes / sizeof(int64_t)));
    return rh_i_group_all_reduce(group, status, RH_I_SUM, &job->cut_edges, 1);
}

static void copy_set_counts(const rh_i_partition_job *job, int type, int set)
{
    const rh_schema *stored = job->base.dataset->schema;
    int old = 0;
    while (strcmp(stored->types[type].sets[old].name, job->schema->types[type].sets[set].name) != 0)
        old++;
    for (int part = 0; part < job->part_count; part++)
        rh_i_schema_set_counts(job->schema, part, type)[set] =
            rh_i_schema_set_counts(stored, part, type)[old];
}

/* A revision counts only its new sets. */
static rh_status count_revision(rh_i_partition_job *job)
{
    const rh_dataset *base = job->base.dataset;
    const size_t cells = (size_t)job->part_count * (size_t)job->schema->type_count;
    memcpy(job->schema->counts, base->schema->counts, cells * sizeof *base->schema->counts);
    memcpy(job->schema->key_sizes, base->schema->key_sizes,
           cells * sizeof *base->schema->key_sizes);
    job->cut_edges = base->info.cut_edges;
    rh_status status = RH_OK;
    for (int type = 0; type < job->schema->node_type_count; type++) {
        const rh_i_named_list *sets = &rh_i_job_type(job, type)->sets;
        for (int i = 0; status == RH_OK && i < sets->count; i++)
            if (rh_i_base_has(sets->items[i].array, type))
                copy_set_counts(job, type, i);
            else
                status = count_set(job, type, i);
    }
    return status;
}

rh_status rh_i_job_make_schema(rh_i_partition_job *job)
{
    rh_status status = rh_i_schema_create(&job->schema);
    for (int type = 0; status == RH_OK && type < rh_i_job_type_count(job); type++)
        status = describe_type(job, type);
    if (status == RH_OK)
        status = rh_i_schema_finish(job->schema, job->part_count);
    if (status == RH_OK) {
        job->schema->reserves_splits = job->input.reserves_splits;
        job->schema->reserves_graphs = job->input.reserves_graphs;
    }
    if (status == RH_OK && job->is_revision)
        return count_revision(job);
    if (status == RH_OK)
        status = rh_i_progress_start(&job->progress, "counting edges", job->edge_count);
    for (int type = 0; status == RH_OK && type < rh_i_job_type_count(job); type++)
        status =
            type < job->schema->node_type_count ? count_nodes(job, type) : count_edges(job, type);
    return status == RH_OK ? add_up(job) : status;
}
