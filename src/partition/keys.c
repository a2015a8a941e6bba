/* Keys are stored twice: beside their nodes, and in an index that is split among the parts by their
 * hashes. */
#include <stdlib.h>

#include "format/part.h"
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
        status = walk->visit(walk->user, block->first + (rh_id)i, walk->key, strlen(walk->key) + 1);
    }
    return status;
}

static rh_status each_key(rh_i_progress *progress, rh_i_array *keys, key_fn visit, void *user)
{
    key_walk walk = {keys->row_bytes, rh_i_alloc(keys->row_bytes + 1, 1), visit, user};
    rh_status status =
        walk.key ? rh_i_walk(progress, 0, keys, NULL, visit_keys, &walk) : RH_ERR_NOMEM;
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
    return each_key(progress, keys, add_size, text_bytes);
}

typedef struct index_entry {
    const char *key;
    uint64_t node_and_part;
} index_entry;

/* The keys of one type. */
typedef struct key_table {
    rh_i_partition_job *job;
    int type;
    char *text, *text_end, *text_limit;
    index_entry *entries;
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
    key_table table = {job, .type = type};
    return each_key(&job->progress, rh_i_job_type(job, type)->keys, count_key, &table);
}

static index_entry make_entry(const char *key, rh_id node, int part)
{
    return (index_entry){key, (uint64_t)node << PART_BITS | (uint64_t)part};
}

static rh_status keep_key(void *user, rh_id node, const char *key, size_t size)
{
    key_table *table = user;
    if (size > (size_t)(table->text_limit - table->text_end))
        return rh_i_fail(RH_ERR_FORMAT, "the keys changed while they were read");
    table->entries[node] = make_entry(memcpy(table->text_end, key, size), node,
                                      rh_i_job_owners(table->job, table->type)[node]);
    table->text_end += size;
    return RH_OK;
}

static rh_status scatter_entry(rh_i_part_scatter *scatter, index_entry entry)
{
    size_t part = (rh_i_owner)entry.node_and_part;
    size_t size = strlen(entry.key) + 1;
    switch (scatter->slot.content) {
    case RH_I_KEY_TEXT:
    case RH_I_INDEX_TEXT: return rh_i_bucket_writer_put(&scatter->buckets, part, entry.key, size);
    case RH_I_INDEX_IDS:
        return rh_i_part_scatter_number(scatter, part, entry.node_and_part >> PART_BITS);
    default: return rh_i_part_scatter_length(scatter, part, (int64_t)size);
    }
}

/* Write the entries, in their order and to their parts, into each of a run of arrays. */
static rh_status scatter_entries(const key_table *table, rh_i_content offsets, rh_i_content last)
{
    const int64_t count = rh_i_job_type(table->job, table->type)->count;
    rh_status status = RH_OK;
    for (rh_i_content content = offsets; status == RH_OK && content <= last; content++) {
        rh_i_part_scatter scatter;
        status =
            rh_i_part_scatter_begin(table->job, (rh_i_slot){table->type, content, 0}, &scatter);
        for (int64_t i = 0; status == RH_OK && i < count; i++)
            status = scatter_entry(&scatter, table->entries[i]);
        status = rh_i_part_scatter_end(&scatter, status);
    }
    return status;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const index_entry *)a)->key, ((const index_entry *)b)->key);
}

static rh_status scatter_index(const key_table *table, int64_t count)
{
    for (rh_id node = 0; node < count; node++) {
        const char *key = table->entries[node].key;
        table->entries[node] = make_entry(key, node, rh_i_key_part(key, table->job->part_count));
    }
    qsort(table->entries, (size_t)count, sizeof *table->entries, compare_keys);
    return scatter_entries(table, RH_I_INDEX_OFFSETS, RH_I_INDEX_IDS);
}

rh_status rh_i_keys_scatter(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    size_t bytes = 0;
    for (int part = 0; part < job->part_count; part++)
        bytes += (size_t)rh_i_schema_key_sizes(job->schema, part, type)->text_bytes;
    key_table table = {job, type, .text = rh_i_alloc_aligned(bytes, 1),
                       .entries = rh_i_alloc_aligned((size_t)nodes->count, sizeof *table.entries)};
    rh_status status = RH_ERR_NOMEM;
    if (table.text && table.entries) {
        table.text_end = table.text;
        table.text_limit = table.text + bytes;
        status = each_key(&job->progress, nodes->keys, keep_key, &table);
    }
    if (status == RH_OK)
        status = scatter_entries(&table, RH_I_KEY_OFFSETS, RH_I_KEY_TEXT);
    if (status == RH_OK)
        status = scatter_index(&table, nodes->count);
    free(table.text);
    free(table.entries);
    return status;
}
