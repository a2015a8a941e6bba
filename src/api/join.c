/* A compute rank reads no file: it asks a server for the schema, and then for the books. */
#include <string.h>

#include "store/graph/life.h"
#include "store/route/inquiry.h"

rh_status rh_i_serve_description(rh_graph *graph, const rh_i_op_request *question,
                                 rh_i_buffer *reply)
{
    (void)question;
    uint64_t share = graph->share;
    rh_status status = rh_i_buffer_append(reply, &share, sizeof share);
    return status == RH_OK ? rh_i_schema_pack(graph->schema, reply) : status;
}

rh_status rh_i_serve_book(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    rh_i_bytes extra = question->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_NODE, &extra, &topic);
    for (size_t i = 0; status == RH_OK && i < question->count; i++) {
        rh_i_ids entries = graph->books[topic.type].entries;
        rh_i_span span = rh_i_block_span(rh_i_ids_at(question->rows, i),
                                         rh_i_graph_type(graph, topic.type)->count);
        if (span.count == 0)
            return rh_i_malformed("a block past the book's end");
        status = rh_i_buffer_append(reply, rh_i_ids_address(entries, (size_t)span.first),
                                    (size_t)span.count * rh_i_id_size(entries.wide));
    }
    return status;
}

/* Compute ranks spread over the servers. */
static int home_server(const rh_graph *graph)
{
    return rh_world_describe(graph->world)->rank % graph->server_count;
}

static rh_status plan_description(void *user, int phase)
{
    (void)phase;
    rh_i_inquiry *inquiry = user;
    rh_i_address server = rh_i_address_of(home_server(inquiry->graph), 0);
    rh_i_item_list list = {RH_I_OP_DESCRIPTION, RH_I_NO_TYPE, .count = 1, .addresses = &server};
    return rh_i_router_add(inquiry->router, &list);
}

static rh_status take_description(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    (void)slice;
    rh_graph *graph = ((rh_i_inquiry *)user)->graph;
    const uint64_t *share = rh_i_bytes_take(&answer, 1, sizeof *share);
    rh_status status = share ? rh_i_schema_unpack(&answer, &graph->own_schema) : RH_ERR_FORMAT;
    return status == RH_OK ? rh_i_graph_lay_out(graph, graph->own_schema, (rh_share)*share)
                           : status;
}

typedef struct book_inquiry {
    rh_i_inquiry base;
    char *entries;
} book_inquiry;

static rh_status plan_book(void *user, int phase)
{
    (void)phase;
    rh_i_inquiry *inquiry = user;
    const rh_graph *graph = inquiry->graph;
    int type = inquiry->topic.type;
    rh_i_buffer blocks = {0};
    rh_status status =
        rh_i_blocks_list(&blocks, home_server(graph), rh_i_graph_type(graph, type)->count);
    size_t entry_bytes = rh_i_id_size(graph->books[type].entries.wide);
    if (status == RH_OK)
        status = rh_i_blocks_add(inquiry->router, RH_I_OP_BOOK, &blocks, entry_bytes);
    rh_i_buffer_free(&blocks);
    return status;
}

static rh_status take_book(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    book_inquiry *inquiry = user;
    const rh_graph *graph = inquiry->base.graph;
    int type = inquiry->base.topic.type;
    size_t size = rh_i_id_size(graph->books[type].entries.wide);
    for (size_t i = 0; i < slice->count; i++) {
        rh_i_span span =
            rh_i_block_span(rh_i_ids_at(slice->rows, i), rh_i_graph_type(graph, type)->count);
        const void *entries = rh_i_bytes_take(&answer, (size_t)span.count, size);
        if (!entries)
            return RH_ERR_FORMAT;
        memcpy(inquiry->entries + (size_t)span.first * size, entries, (size_t)span.count * size);
    }
    return RH_OK;
}

static rh_status fetch_book(rh_graph *graph, int type)
{
    static const rh_i_router_steps steps = {plan_book, rh_i_inquiry_pack, .unpack = take_book};
    book_inquiry inquiry = {
        rh_i_inquiry_about(graph, "rh_graph_open", rh_i_graph_type(graph, type)),
        rh_i_graph_add_book(graph, type)};
    return inquiry.entries ? rh_i_inquire(&inquiry.base, &steps, RH_OK) : RH_ERR_NOMEM;
}

rh_status rh_i_graph_join(rh_graph *graph, const char *name)
{
    static const rh_i_router_steps steps = {plan_description, .unpack = take_description,
                                            .unpack_can_fail = true};
    rh_i_inquiry inquiry = rh_i_inquiry_about(graph, "rh_graph_open", NULL);
    rh_status status = rh_i_service_find(graph->world, name, &graph->service);
    if (status == RH_OK)
        status = rh_i_inquire(&inquiry, &steps, RH_OK);
    for (int type = 0; status == RH_OK && type < graph->schema->node_type_count; type++)
        status = fetch_book(graph, type);
    return status;
}
