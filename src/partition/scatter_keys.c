/* Keys are stored twice: beside their nodes, and in an index that is split among the parts by their
 * hashes. */
#include <stdlib.h>

#include "partition/scatter.h"

enum { PART_BITS = 16 };

/* size counts the terminator. */
typedef rh_status (*key_fn)(void *user, rh_id node, const char *key, size_t size);

typedef struct key_walk {
    size_t width;
    char *key;
    key_fn visit;
    void *user;
} key_walk;

static rh_status visit_keys(void *user, const rh_i_row_block *block)
{
    const key_walk *walk = user;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        memcpy(walk->key, (const char *)block->rows[0] + i * walk->width, walk->width);
        status =
            walk->visit(walk->user, rh_i_block_row(block, i), walk->key, strlen(walk->key) + 1);
    }
    return status;
}

/* Of this rank's share. */
static rh_status each_key(rh_i_progress *progress, rh_i_array *keys, key_fn visit, void *user)
{
    key_walk walk = {keys->row_bytes, rh_i_alloc(keys->row_bytes + 1, 1), visit, user};
    rh_status status =
        walk.key ? rh_i_walk_share(progress, 0, keys, NULL, visit_keys, &walk) : RH_ERR_NOMEM;
    free(walk.key);
    return status;
}

static rh_status add_size(void *user, rh_id node, const char *key, size_t size)
{
    (void)node, (void)key;
    *(int64_t *)user += (int64_t)size;
    return RH_OK;
}

rh_status rh_i_keys_measure(rh_i_progress *progress, rh_i_array *keys, int64_t *text_bytes)
{
    *text_bytes = 0;
    rh_status status = each_key(progress, keys, add_size, text_bytes);
    return rh_i_group_all_reduce(progress->task->group, status, RH_I_SUM, text_bytes, 1);
}

typedef struct index_entry {
    const char *key;
    uint64_t node_and_part;
} index_entry;

/* The keys of one type that this rank's parts hold: beside their nodes, or else in the index. */
typedef struct key_table {
    rh_i_partition_job *job;
    int type;
    bool is_index;
    char *text, *text_end, *text_limit;
    index_entry *entries;
    size_t count, capacity;
} key_table;

static rh_status count_key(void *user, rh_id node, const char *key, size_t size)
{
    const key_table *table = user;
    const rh_schema *schema = table->job->schema;
    int owner = rh_i_job_owners(table->job, table->type)[node];
    rh_i_key_sizes *indexer =
        rh_i_schema_key_sizes(schema, rh_i_key_part(key, schema->part_count), table->type);
    rh_i_schema_key_sizes(schema, owner, table->type)->text_bytes += (int64_t)size;
    indexer->index_count++;
    indexer->index_text_bytes += (int64_t)size;
    return RH_OK;
}

rh_status rh_i_keys_count(rh_i_partition_job *job, int type)
{
    key_table table = {.job = job, .type = type};
    return each_key(&job->progress, rh_i_job_type(job, type)->keys, count_key, &table);
}

static int part_of(const key_table *table, rh_id node, const char *key)
{
    return table->is_index ? rh_i_key_part(key, table->job->part_count)
                           : rh_i_job_owners(table->job, table->type)[node];
}

static void find_ranks(void *user, const rh_i_row_block *block, uint32_t *ranks)
{
    const key_walk *walk = user;
    const key_table *table = walk->user;
    for (size_t i = 0; i < block->count; i++) {
        memcpy(walk->key, (const char *)block->rows[0] + i * walk->width, walk->width);
        ranks[i] = table->job->part_ranks[part_of(table, rh_i_block_row(block, i), walk->key)];
    }
}

static rh_status keep_key(void *user, rh_id node, const char *key, size_t size)
{
    key_table *table = user;
    if (size > (size_t)(table->text_limit - table->text_end) || table->count == table->capacity)
        return rh_i_fail(RH_ERR_FORMAT, "the keys changed while they were read");
    table->entries[table->count++] =
        (index_entry){memcpy(table->text_end, key, size),
                      (uint64_t)node << PART_BITS | (uint64_t)part_of(table, node, key)};
    table->text_end += size;
    return RH_OK;
}

static rh_status scatter_entry(rh_i_part_scatter *scatter, index_entry entry)
{
    size_t part = (rh_i_owner)entry.node_and_part;
    size_t size = strlen(entry.key) + 1;
    switch (scatter->slot.content) {
    case RH_I_KEY_TEXT:
    case RH_I_INDEX_TEXT: return rh_i_part_scatter_bytes(scatter, part, entry.key, size);
    case RH_I_INDEX_IDS:
        return rh_i_part_scatter_number(scatter, part, entry.node_and_part >> PART_BITS);
    default: return rh_i_part_scatter_length(scatter, part, (int64_t)size);
    }
}

/* Write the entries, in their order and to their parts, into each of a run of arrays. */
static rh_status scatter_entries(const key_table *table, rh_i_content offsets, rh_i_content last)
{
    rh_status status = RH_OK;
    for (rh_i_content content = offsets; status == RH_OK && content <= last; content++) {
        rh_i_part_scatter scatter;
        status =
            rh_i_part_scatter_begin(table->job, (rh_i_slot){table->type, content, 0}, &scatter);
        for (size_t i = 0; status == RH_OK && i < table->count; i++)
            status = scatter_entry(&scatter, table->entries[i]);
        status = rh_i_part_scatter_end(&scatter, status);
    }
    return status;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const index_entry *)a)->key, ((const index_entry *)b)->key);
}

static rh_status load_keys(key_table *table)
{
    rh_i_array *keys = rh_i_job_type(table->job, table->type)->keys;
    const rh_i_key_sizes held = rh_i_job_held_keys(table->job, table->type);
    const size_t bytes = (size_t)(table->is_index ? held.index_text_bytes : held.text_bytes);
    table->capacity =
        (size_t)(table->is_index ? held.index_count : rh_i_job_held(table->job, table->type));
    table->text = table->text_end = rh_i_alloc_aligned(bytes, 1);
    table->entries = rh_i_alloc_aligned(table->capacity, sizeof *table->entries);
    key_walk walk = {keys->row_bytes, rh_i_alloc(keys->row_bytes + 1, 1), keep_key, table};
    rh_status status = RH_ERR_NOMEM;
    if (table->text && table->entries && walk.key) {
        table->text_limit = table->text + bytes;
        status = rh_i_route_rows(
            &table->job->progress,
            &(rh_i_routing){{keys}, {keys->row_bytes}, 0, find_ranks, visit_keys, &walk});
    }
    free(walk.key);
    return status;
}

static rh_status scatter_keys(key_table table, rh_i_content offsets, rh_i_content last)
{
    rh_status status = load_keys(&table);
    if (status == RH_OK && table.is_index)
        qsort(table.entries, table.count, sizeof *table.entries, compare_keys);
    if (status == RH_OK)
        status = scatter_entries(&table, offsets, last);
    free(table.text);
    free(table.entries);
    return status;
}

rh_status rh_i_job_scatter_keys(rh_i_partition_job *job, int type)
{
    key_table table = {.job = job, .type = type};
    rh_status status = scatter_keys(table, RH_I_KEY_OFFSETS, RH_I_KEY_TEXT);
    table.is_index = true;
    return status == RH_OK ? scatter_keys(table, RH_I_INDEX_OFFSETS, RH_I_INDEX_IDS) : status;
}
