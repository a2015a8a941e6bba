/* Filling one array of every file at once. */
#include <stdlib.h>

#include "array/repeat.h"
#include "array/sorter.h"
#include "partition/job.h"

typedef struct part_scatter {
    rh_i_partition_job *job;
    rh_i_slot slot;
    size_t row_bytes;
    rh_i_bucket_writer buckets; /* One for each part, or just one for an array of meta.h5. */
    int64_t *sums;              /* By part, from 0, for the caller to count with. */
} part_scatter;

/* Append a number to a part's array, in the 4 or 8 bytes that it has there. */
static inline rh_status part_scatter_number(part_scatter *scatter, size_t part, uint64_t number)
{
    if (scatter->row_bytes == sizeof(uint32_t))
        return rh_i_bucket_writer_put(&scatter->buckets, part, &(uint32_t){(uint32_t)number},
                                      sizeof(uint32_t));
    return rh_i_bucket_writer_put(&scatter->buckets, part, &number, sizeof number);
}

/* Append the offset that lies length past the last. */
static inline rh_status part_scatter_length(part_scatter *scatter, size_t part, int64_t length)
{
    scatter->sums[part] += length;
    return part_scatter_number(scatter, part, (uint64_t)scatter->sums[part]);
}

enum { MOST_BUFFER_BYTES = 64 << 20 };

static rh_status flush(void *user, size_t bucket, const void *data, size_t bytes)
{
    part_scatter *scatter = user;
    int part = scatter->slot.content == RH_I_BOOK ? RH_I_META : (int)bucket;
    rh_status status = rh_i_writer_append(scatter->job->writer, part, scatter->slot, data, bytes);
    return status == RH_OK ? rh_i_progress_add(&scatter->job->progress, (int64_t)bytes) : status;
}

/* An array of offsets starts with 0 in every part. The bytes written count as progress. The caller
 * ends out, also after a failure. */
static rh_status part_scatter_begin(rh_i_partition_job *job, rh_i_slot slot, part_scatter *out)
{
    size_t parts = (size_t)job->part_count;
    *out = (part_scatter){job, slot, rh_i_writer_array(job->writer, slot)->row_bytes,
                          .sums = rh_i_alloc(parts, sizeof *out->sums)};
    if (!out->sums)
        return RH_ERR_NOMEM;
    rh_status status = rh_i_bucket_writer_begin(slot.content == RH_I_BOOK ? 1 : parts,
                                                rh_i_min(job->spare_to_write, MOST_BUFFER_BYTES),
                                                flush, out, &out->buckets);
    bool is_offsets = slot.content == RH_I_OFFSETS || slot.content == RH_I_KEY_OFFSETS ||
                      slot.content == RH_I_INDEX_OFFSETS;
    for (size_t part = 0; status == RH_OK && is_offsets && part < parts; part++)
        status = part_scatter_length(out, part, 0);
    return status;
}

static rh_status part_scatter_end(part_scatter *scatter, rh_status status)
{
    free(scatter->sums);
    return rh_i_bucket_writer_end(&scatter->buckets, status);
}

/* Keys are stored twice: beside their nodes, and in an index that is split among the parts by their
 * hashes. */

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

static rh_status scatter_entry(part_scatter *scatter, index_entry entry)
{
    size_t part = (rh_i_owner)entry.node_and_part;
    size_t size = strlen(entry.key) + 1;
    switch (scatter->slot.content) {
    case RH_I_KEY_TEXT:
    case RH_I_INDEX_TEXT: return rh_i_bucket_writer_put(&scatter->buckets, part, entry.key, size);
    case RH_I_INDEX_IDS:
        return part_scatter_number(scatter, part, entry.node_and_part >> PART_BITS);
    default: return part_scatter_length(scatter, part, (int64_t)size);
    }
}

/* Write the entries, in their order and to their parts, into each of a run of arrays. */
static rh_status scatter_entries(const key_table *table, rh_i_content offsets, rh_i_content last)
{
    const int64_t count = rh_i_job_type(table->job, table->type)->count;
    rh_status status = RH_OK;
    for (rh_i_content content = offsets; status == RH_OK && content <= last; content++) {
        part_scatter scatter;
        status = part_scatter_begin(table->job, (rh_i_slot){table->type, content, 0}, &scatter);
        for (int64_t i = 0; status == RH_OK && i < count; i++)
            status = scatter_entry(&scatter, table->entries[i]);
        status = part_scatter_end(&scatter, status);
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

static rh_status keys_scatter(rh_i_partition_job *job, int type)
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

/* Nodes are stored by rising id, so each array is scattered in one pass. */

/* The book, which is in meta.h5, or the parts' ids. */
static rh_status scatter_owners(rh_i_partition_job *job, rh_i_slot slot)
{
    const rh_i_owner *owners = rh_i_job_owners(job, slot.type);
    const rh_i_book book = rh_i_book_form(job->schema, slot.type);
    const int64_t count = rh_i_job_type(job, slot.type)->count;
    part_scatter scatter;
    rh_status status = part_scatter_begin(job, slot, &scatter);
    for (rh_id node = 0; status == RH_OK && node < count; node++) {
        uint64_t entry = rh_i_book_entry(&book, owners[node], scatter.sums[owners[node]]++);
        status = slot.content == RH_I_BOOK
                     ? part_scatter_number(&scatter, 0, entry)
                     : part_scatter_number(&scatter, owners[node], (uint64_t)node);
    }
    return part_scatter_end(&scatter, status);
}

static rh_status scatter_rows(void *user, const rh_i_row_block *block)
{
    part_scatter *scatter = user;
    const rh_i_owner *owners = rh_i_job_owners(scatter->job, scatter->slot.type) + block->first;
    const char *rows = block->rows[0];
    const size_t bytes = scatter->row_bytes;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++)
        status = rh_i_bucket_writer_put(&scatter->buckets, owners[i], rows + i * bytes, bytes);
    return status;
}

static rh_status scatter_members(void *user, const rh_i_row_block *block)
{
    part_scatter *scatter = user;
    const rh_i_owner *owners = rh_i_job_owners(scatter->job, scatter->slot.type);
    const rh_id *ids = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        int64_t number = scatter->slot.content == RH_I_SET_IDS ? ids[i] : block->first + (int64_t)i;
        status = part_scatter_number(scatter, owners[ids[i]], (uint64_t)number);
    }
    return status;
}

static rh_status scatter_each(rh_i_partition_job *job, rh_i_slot slot, const rh_i_named_list *list,
                              rh_i_row_block_fn visit)
{
    rh_status status = RH_OK;
    for (; status == RH_OK && slot.member < list->count; slot.member++) {
        part_scatter scatter;
        status = part_scatter_begin(job, slot, &scatter);
        if (status == RH_OK)
            status =
                rh_i_walk(&job->progress, 0, list->items[slot.member].array, NULL, visit, &scatter);
        status = part_scatter_end(&scatter, status);
    }
    return status;
}

static rh_status job_scatter_nodes(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    rh_status status = RH_OK;
    for (rh_i_content content = RH_I_BOOK; status == RH_OK && content <= RH_I_IDS; content++)
        status = scatter_owners(job, (rh_i_slot){type, content, 0});
    if (status == RH_OK)
        status = scatter_each(job, (rh_i_slot){type, RH_I_ATTR, 0}, &nodes->attrs, scatter_rows);
    for (rh_i_content content = RH_I_SET_IDS; status == RH_OK && content <= RH_I_SET_POSITIONS;
         content++)
        status = scatter_each(job, (rh_i_slot){type, content, 0}, &nodes->sets, scatter_members);
    return status == RH_OK && nodes->keys ? keys_scatter(job, type) : status;
}

/* Edges are stored by part, then by target, then by id.
 *
 * Lay all the parts end to end. Once the in-degrees are known, so is where each target's edges
 * start, and a pass over the targets gives every edge its position by counting. Each array is
 * sorted by those positions, one array at a time, and then cut at the parts' ends. */

typedef struct edge_order {
    rh_i_partition_job *job;
    int type;
    const rh_i_input_type *edges;
    const rh_i_owner *owners; /* Of the targets. */
    int64_t target_count;
    int64_t *next;        /* By target: the position of its next edge. */
    int64_t *part_starts; /* By part, and then the number of edges. */
    int64_t *part_next;   /* Room for a position in each part. */
} edge_order;

/* One pass over the edges. */
typedef struct edge_pass {
    const edge_order *order;
    rh_i_slot slot;
    part_scatter scatter;
    rh_i_book directory;
    rh_i_sorter *sorter;
    size_t row_bytes;
    int part; /* The one being filled. */
} edge_pass;

static rh_status count_degrees(void *user, const rh_i_row_block *block)
{
    int64_t *degrees = user;
    const rh_id *targets = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        rh_i_fetch_ahead(degrees, sizeof *degrees, targets, i, block->count);
        degrees[targets[i]]++;
    }
    return RH_OK;
}

/* Leaves next as every pass does: at the end of each target's edges. */
static rh_status scatter_offsets(const edge_order *order)
{
    rh_i_partition_job *job = order->job;
    part_scatter scatter;
    memset(order->next, 0, (size_t)order->target_count * sizeof *order->next);
    rh_status status = part_scatter_begin(job, (rh_i_slot){order->type, RH_I_OFFSETS, 0}, &scatter);
    if (status == RH_OK)
        status =
            rh_i_walk(&job->progress, 0, order->edges->targets, NULL, count_degrees, order->next);
    for (rh_id node = 0; status == RH_OK && node < order->target_count; node++) {
        rh_i_owner part = order->owners[node];
        status = part_scatter_length(&scatter, part, order->next[node]);
        order->next[node] = order->part_starts[part] + scatter.sums[part];
    }
    return part_scatter_end(&scatter, status);
}

/* A target's edges start where those of the one before it in its part ended. */
static void rewind_order(const edge_order *order)
{
    memcpy(order->part_next, order->part_starts,
           (size_t)order->job->part_count * sizeof *order->part_next);
    for (rh_id node = 0; node < order->target_count; node++) {
        int64_t end = order->next[node];
        order->next[node] = order->part_next[order->owners[node]];
        order->part_next[order->owners[node]] = end;
    }
}

static rh_status list_places(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    const edge_order *order = pass->order;
    const int64_t slice = rh_i_directory_slice(order->job->schema, order->type);
    const rh_id *targets = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        rh_i_fetch_ahead(order->owners, sizeof *order->owners, targets, i, block->count);
        rh_i_fetch_ahead(order->next, sizeof *order->next, targets, i, block->count);
        rh_i_owner part = order->owners[targets[i]];
        int64_t position = order->next[targets[i]]++ - order->part_starts[part];
        pass->part += block->first + (int64_t)i == (pass->part + 1) * slice;
        status = part_scatter_number(&pass->scatter, (size_t)pass->part,
                                     rh_i_book_entry(&pass->directory, part, position));
    }
    return status;
}

static rh_status scatter_directory(const edge_order *order)
{
    rh_i_partition_job *job = order->job;
    edge_pass pass = {order, .directory = rh_i_book_form(job->schema, order->type)};
    rewind_order(order);
    rh_status status =
        part_scatter_begin(job, (rh_i_slot){order->type, RH_I_DIRECTORY, 0}, &pass.scatter);
    if (status == RH_OK)
        status = rh_i_walk(&job->progress, 0, order->edges->targets, NULL, list_places, &pass);
    return part_scatter_end(&pass.scatter, status);
}

static rh_status sort_rows(void *user, const rh_i_row_block *block)
{
    const edge_pass *pass = user;
    int64_t *next = pass->order->next;
    int64_t *targets_then_positions = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        rh_i_fetch_ahead(next, sizeof *next, targets_then_positions, i, block->count);
        targets_then_positions[i] = next[targets_then_positions[i]]++;
    }
    return rh_i_sorter_put(pass->sorter, targets_then_positions, block->rows[1], pass->row_bytes,
                           block->count);
}

static rh_status write_sorted(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    const edge_order *order = pass->order;
    rh_status status = RH_OK;
    for (size_t at = 0; status == RH_OK && at < block->count;) {
        size_t part_end = (size_t)(order->part_starts[pass->part + 1] - block->first);
        size_t count = rh_i_min(part_end, block->count) - at;
        status = rh_i_writer_append(order->job->writer, pass->part, pass->slot,
                                    (const char *)block->rows[0] + at * pass->row_bytes,
                                    count * pass->row_bytes);
        at += count;
        pass->part += at == part_end;
    }
    return status;
}

/* Ids may be stored in a narrower type than they come in. */
static rh_status scatter_sorted(const edge_order *order, rh_i_slot slot, rh_i_array *rows)
{
    rh_i_partition_job *job = order->job;
    rh_i_array head = rh_i_array_like(rows);
    head.dtype = rh_i_writer_array(job->writer, slot)->dtype;
    size_t stored_bytes = rh_i_array_width(rows) * rh_dtype_size(head.dtype);
    edge_pass pass = {order, slot, .row_bytes = rows->row_bytes};
    rh_i_array *sorted = NULL;
    rewind_order(order);
    rh_status status = rh_i_sorter_begin(
        &head, (rh_i_sorting){&job->progress, job->spare_to_write, false}, &pass.sorter);
    if (status == RH_OK)
        status =
            rh_i_walk(&job->progress, stored_bytes, order->edges->targets, rows, sort_rows, &pass);
    status = rh_i_sorter_end(pass.sorter, status, &sorted);
    pass.row_bytes = stored_bytes;
    if (status == RH_OK)
        status = rh_i_walk(&job->progress, stored_bytes, sorted, NULL, write_sorted, &pass);
    rh_i_array_release(&sorted);
    return status;
}

static rh_status scatter_arrays(const edge_order *order, rh_i_array *ids)
{
    const rh_i_input_type *edges = order->edges;
    rh_status status = scatter_offsets(order);
    if (status == RH_OK)
        status = scatter_directory(order);
    if (status == RH_OK)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_SOURCES, 0}, edges->sources);
    if (status == RH_OK)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_IDS, 0}, ids);
    for (int i = 0; status == RH_OK && i < edges->attrs.count; i++)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_ATTR, i},
                                edges->attrs.items[i].array);
    return status;
}

static rh_status job_scatter_edges(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *edges = rh_i_job_type(job, type);
    edge_order order = {job, type, edges, rh_i_job_owners(job, edges->target),
                        .target_count = rh_i_job_type(job, edges->target)->count};
    order.next = rh_i_alloc_aligned((size_t)order.target_count, sizeof *order.next);
    order.part_starts = rh_i_alloc((size_t)job->part_count + 1, sizeof *order.part_starts);
    order.part_next = rh_i_alloc((size_t)job->part_count, sizeof *order.part_next);
    rh_i_array *ids = rh_i_row_numbers(NULL, edges->count);
    rh_status status = RH_ERR_NOMEM;
    if (order.next && order.part_starts && order.part_next && ids) {
        for (int part = 0; part < job->part_count; part++)
            order.part_starts[part + 1] =
                order.part_starts[part] + rh_i_schema_counts(job->schema, part)[type];
        status = scatter_arrays(&order, ids);
    }
    rh_i_array_release(&ids);
    free(order.next);
    free(order.part_starts);
    free(order.part_next);
    return status;
}

static rh_status for_each_file(rh_i_partition_job *job, const char *stage,
                               rh_status (*step)(rh_i_writer *writer, int part))
{
    rh_status status = rh_i_progress_start(&job->progress, stage, job->part_count + 1);
    for (int part = job->part_count - 1; status == RH_OK && part >= RH_I_META; part--) {
        status = step(job->writer, part);
        if (status == RH_OK)
            status = rh_i_progress_add(&job->progress, 1);
    }
    return status;
}

/* In bytes. Those that are sorted count when they are read and again when they are written. */
static int64_t work_of(const rh_i_partition_job *job)
{
    size_t bytes = rh_i_writer_bytes(job->writer);
    for (int index = job->schema->node_type_count; index < job->schema->type_count; index++) {
        const rh_i_type *type = &job->schema->types[index];
        size_t row_bytes =
            rh_i_writer_array(job->writer, (rh_i_slot){index, RH_I_IDS, 0})->row_bytes +
            rh_i_writer_array(job->writer, (rh_i_slot){index, RH_I_SOURCES, 0})->row_bytes;
        for (int i = 0; i < type->info.attr_count; i++)
            row_bytes += type->attrs[i].row_bytes;
        bytes += (size_t)type->info.count * row_bytes;
    }
    return (int64_t)bytes;
}

rh_status rh_i_job_write_files(rh_i_partition_job *job, const rh_i_output *output)
{
    rh_status status = rh_i_writer_create(output, job->schema, rh_i_method_name(job->method),
                                          job->cut_edges, &job->writer);
    if (status == RH_OK)
        status = for_each_file(job, "creating files", rh_i_writer_start);
    if (status == RH_OK)
        status = rh_i_progress_start(&job->progress, "writing parts", work_of(job));
    for (int type = 0; status == RH_OK && type < job->schema->type_count; type++)
        status = type < job->schema->node_type_count ? job_scatter_nodes(job, type)
                                                     : job_scatter_edges(job, type);
    if (status == RH_OK)
        status = rh_i_progress_add(&job->progress, job->progress.total);
    return status == RH_OK ? for_each_file(job, "syncing files", rh_i_writer_finish) : status;
}
