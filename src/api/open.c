/* The ways to get a graph. The ranks that store load their parts or build them, and compute ranks
 * join them. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "api/ops.h"
#include "base/options.h"
#include "format/dataset.h"
#include "format/reader.h"
#include "loader/seed_list.h"
#include "sample/collate.h"
#include "sample/ppr.h"
#include "sample/remote.h"
#include "sample/triples.h"
#include "store/build/staged.h"
#include "store/embedding/embedding.h"
#include "store/mutable/add.h"
#include "store/query/transpose.h"
#include "store/topk/scan.h"

static const rh_i_op *const ops[] = {
    &rh_i_op_rows,          &rh_i_op_directory,   &rh_i_op_draw,           &rh_i_op_draw_indexed,
    &rh_i_op_degree_sums,   &rh_i_op_index,       &rh_i_op_seeds,          &rh_i_op_degrees,
    &rh_i_op_neighbors,     &rh_i_op_ends,        &rh_i_op_has_edges,      &rh_i_op_set,
    &rh_i_op_keys,          &rh_i_op_key_ids,     &rh_i_op_mutable_create, &rh_i_op_mutable_drop,
    &rh_i_op_mutable_get,   &rh_i_op_mutable_put, &rh_i_op_mutable_writes, &rh_i_op_description,
    &rh_i_op_book,          &rh_i_op_has_triples, &rh_i_op_graphs,         &rh_i_op_by_source,
    &rh_i_op_transpose,     &rh_i_op_out_degrees, &rh_i_op_out_neighbors,  &rh_i_op_lists,
    &rh_i_op_lists_indexed, &rh_i_op_add_send,    &rh_i_op_add_apply,      &rh_i_op_embedding_fill,
    &rh_i_op_update,        &rh_i_op_scan,        &rh_i_op_structure,
};

/* A graph that can serve them and ask for them, and knows nothing yet. Local. */
static rh_status graph_create_with_ops(rh_world *world, rh_graph **out)
{
    rh_status status = rh_i_graph_create(world, out);
    if (status == RH_OK) {
        (*out)->ops = ops;
        (*out)->op_count = RH_I_COUNT_OF(ops);
        (*out)->service.serve = rh_i_graph_serve;
    }
    return status;
}

/* A compute rank reads no file: it asks a server for the schema, and then for the books. */

static rh_status serve_description(rh_graph *graph, const rh_i_op_request *request,
                                   rh_i_buffer *reply)
{
    (void)request;
    uint64_t share = graph->share;
    rh_status status = rh_i_buffer_append(reply, &share, sizeof share);
    return status == RH_OK ? rh_i_schema_pack(graph->schema, reply) : status;
}

const rh_i_op rh_i_op_description = {serve_description, RH_I_REACH_SERVER};

static rh_status serve_book(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_NODE, &extra, &topic);
    for (size_t i = 0; status == RH_OK && i < request->count; i++) {
        rh_i_ids entries = graph->books[topic.type].entries;
        rh_i_span span = rh_i_block_span(rh_i_ids_at(request->rows, i),
                                         rh_i_graph_type(graph, topic.type)->count);
        if (span.count == 0)
            return rh_i_malformed("a block past the book's end");
        status = rh_i_buffer_append(reply, rh_i_ids_address(entries, (size_t)span.first),
                                    (size_t)span.count * rh_i_id_size(entries.wide));
    }
    return status;
}

const rh_i_op rh_i_op_book = {serve_book, RH_I_REACH_SERVER};

/* Compute ranks spread over the servers. */
static int home_server(const rh_graph *graph)
{
    return rh_world_describe(graph->world)->rank % graph->server_count;
}

static rh_status plan_description(void *graph, rh_i_router *router)
{
    rh_i_item_list list = {&rh_i_op_description, RH_I_NO_TYPE, .count = 1};
    return rh_i_route_range(router, &list, home_server(graph));
}

static rh_status take_description(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    (void)slice;
    rh_graph *graph = user;
    const uint64_t *share = rh_i_bytes_take(&reply, 1, sizeof *share);
    rh_status status = share ? rh_i_schema_unpack(&reply, &graph->own_schema) : RH_ERR_FORMAT;
    return status == RH_OK ? rh_i_graph_lay_out(graph, graph->own_schema, (rh_share)*share)
                           : status;
}

/* A list for each node type. */
static rh_status plan_books(void *user, rh_i_router *router)
{
    rh_graph *graph = user;
    rh_status status = RH_OK;
    for (int type = 0; status == RH_OK && type < graph->schema->node_type_count; type++) {
        if (!rh_i_graph_add_book(graph, type))
            return RH_ERR_NOMEM;
        size_t entry_bytes = rh_i_id_size(graph->books[type].entries.wide);
        size_t nodes = (size_t)rh_i_graph_type(graph, type)->count;
        rh_i_item_list list = {&rh_i_op_book, RH_I_NO_TYPE,
                               rh_i_divide_up(nodes, RH_I_BLOCK_ENTRIES),
                               .item_bytes = RH_I_BLOCK_ENTRIES * entry_bytes};
        status = rh_i_route_range(router, &list, home_server(graph));
    }
    return status;
}

static rh_status pack_book(void *graph, const rh_i_slice *slice, rh_i_buffer *request)
{
    (void)graph;
    return rh_i_buffer_append(request, &(rh_i_topic){(int32_t)slice->list, 0}, sizeof(rh_i_topic));
}

/* A slice of a range has consecutive blocks. */
static rh_status take_book(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const rh_graph *graph = user;
    int64_t nodes = rh_i_graph_type(graph, (int)slice->list)->count;
    rh_i_ids book = graph->books[slice->list].entries;
    size_t first = (size_t)rh_i_block_span(slice->items[0], nodes).first;
    size_t count = rh_i_min(slice->count * RH_I_BLOCK_ENTRIES, (size_t)nodes - first);
    const void *entries = rh_i_bytes_take(&reply, count, rh_i_id_size(book.wide));
    if (!entries)
        return RH_ERR_FORMAT;
    memcpy((void *)rh_i_ids_address(book, first), entries, count * rh_i_id_size(book.wide));
    return RH_OK;
}

/* On a compute rank: learn the graph that storage serves under a name. Local. */
static rh_status graph_join(rh_graph *graph, const char *name)
{
    static const rh_i_phase phases[] = {{plan_description, .unpack = take_description},
                                        {plan_books, pack_book, .unpack = take_book}};
    rh_status status = rh_i_service_find(graph->world, name, &graph->service);
    return status == RH_OK ? rh_i_graph_query(graph, "rh_graph_open", NULL, phases, 2, graph, RH_OK)
                           : status;
}

static const rh_graph_options defaults = {.struct_size = sizeof defaults};

void rh_graph_options_init(rh_graph_options *options, size_t size)
{
    rh_i_options_init(options, size, &defaults, sizeof defaults);
}

static rh_status read_options(const rh_graph_options *given, rh_graph_options *options)
{
    *options = defaults;
    rh_status status =
        rh_i_options_read(given, "rh_graph_options", options, offsetof(rh_graph_options, reserved));
    if (status != RH_OK)
        return status;
    if (options->load != RH_LOAD_MEMORY && options->load != RH_LOAD_MAP)
        return rh_i_fail(RH_ERR_ARGUMENT, "load is %d, which is no rh_load", (int)options->load);
    if (options->share != RH_SHARE_RANK && options->share != RH_SHARE_HOST)
        return rh_i_fail(RH_ERR_ARGUMENT, "share is %d, which is no rh_share", (int)options->share);
    if (options->share == RH_SHARE_HOST)
        options->load = RH_LOAD_MAP;
    return RH_OK;
}

/* Paths may differ, as they do on scratch disks, so long as they hold the same data set. */
static rh_status agree_on_options(rh_world *world, const rh_graph *graph,
                                  const rh_graph_options *options, rh_status status)
{
    char settings[256] = "";
    if (status == RH_OK)
        snprintf(settings, sizeof settings,
                 "data set: %s\nshare: %s\nload: %s\nreplicate_structure: %s\n",
                 graph->dataset->info.id, options->share == RH_SHARE_HOST ? "host" : "rank",
                 options->load == RH_LOAD_MAP ? "map" : "memory",
                 options->replicate_structure ? "true" : "false");
    status = rh_i_agree_on(rh_i_world_channel(world), "rh_graph_open", settings, status);
    if (status == RH_ERR_MISMATCH && strstr(rh_last_error(), "data set: "))
        rh_i_set_error("%s: the ranks opened different copies. " RH_I_REPLACED_HINT,
                       rh_last_error());
    return status;
}

/* Rows are read at random, so small pages would make shared parts slower than private ones. But
 * where the parts may not stay in memory, each fault would then read megabytes. */
static void use_huge_pages(const rh_graph *graph)
{
    double bytes = 0;
    for (int i = 0; i < graph->held_count; i++)
        bytes += (double)rh_dataset_part(graph->dataset, graph->held_parts[i])->bytes;
    if (2 * bytes > (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE))
        return;
    int groups = graph->group_count;
    for (int i = 0; i < graph->held_count; i++) {
        int part = graph->held_parts[i];
        rh_i_arena_use_huge_pages(graph->parts[part]->arena,
                                  part % groups == graph->server % groups);
    }
}

static rh_status load_parts(rh_graph *graph, const rh_graph_options *options)
{
    rh_dataset *dataset = graph->dataset;
    unsigned flags = options->load == RH_LOAD_MAP ? RH_I_LOAD_MAPPED : 0;
    rh_status status = rh_i_graph_lay_out(graph, dataset->schema, options->share);
    if (status == RH_OK)
        status = rh_i_dataset_load_books(dataset, flags);
    graph->books = dataset->books;
    for (int part = 0; status == RH_OK && part < dataset->schema->part_count; part++) {
        if (graph->holds[part])
            status = rh_i_dataset_load_part(dataset, part, flags, &graph->parts[part]);
        else if (options->replicate_structure)
            status = rh_i_dataset_load_part(dataset, part, flags | RH_I_LOAD_STRUCTURE,
                                            &graph->parts[part]);
    }
    if (status == RH_OK && options->share == RH_SHARE_HOST)
        use_huge_pages(graph);
    return status;
}

/* On the ranks that store: agree on status, and offer the graph to clients under a name, which may
 * be NULL. This ends the stretch that has the deadline for opening. */
static rh_status publish(rh_world *world, rh_graph *graph, const char *name, rh_status status,
                         rh_graph **out)
{
    rh_i_service none = {0};
    status = rh_i_service_publish(world, name, graph ? &graph->service : &none, status);
    rh_i_channel_set_deadline(rh_i_world_channel(world), RH_TIMEOUT_WAIT);
    return rh_i_graph_hand_over(graph, status, out);
}

static rh_status load(rh_world *world, rh_graph *graph, const char *path,
                      const rh_graph_options *options, rh_status status, rh_graph **out)
{
    rh_i_channel_set_deadline(rh_i_world_channel(world), RH_TIMEOUT_OPEN);
    if (status == RH_OK)
        status = rh_dataset_open(path, &graph->dataset);
    status = agree_on_options(world, graph, options, status);
    if (status == RH_OK)
        status = load_parts(graph, options);
    return publish(world, graph, path, status, out);
}

rh_status rh_graph_open(rh_world *world, const char *path, const rh_graph_options *options,
                        rh_graph **out)
{
    RH_I_LOCK_CALL(world);
    if (out)
        *out = NULL;
    if (!world)
        return rh_i_missing(__func__, "a world");
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;

    rh_graph_options full = defaults;
    rh_graph *graph = NULL;
    status = path && out ? read_options(options, &full) : rh_i_missing(__func__, "a path and out");
    if (status == RH_OK)
        status = graph_create_with_ops(world, &graph);
    if (rh_world_describe(world)->role != RH_ROLE_COMPUTE)
        return load(world, graph, path, &full, status, out);
    if (status == RH_OK)
        status = graph_join(graph, path);
    return rh_i_graph_hand_over(graph, status, out);
}

rh_status rh_builder_finish(rh_builder *builder, const char *name, rh_graph **out)
{
    RH_I_LOCK_CALL(builder ? builder->world : NULL);
    if (out)
        *out = NULL;
    if (!builder)
        return rh_i_missing(__func__, "a builder");
    rh_world *world = builder->world;
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;

    rh_graph *graph = NULL;
    rh_i_channel_set_deadline(rh_i_world_channel(world), RH_TIMEOUT_OPEN);
    status = out ? graph_create_with_ops(world, &graph) : rh_i_missing(__func__, "out");
    return publish(world, graph, name, rh_i_builder_assemble(builder, graph, status), out);
}
