#include "store/route/op.h"

#include <string.h>

#include "store/route/router.h"

static const struct {
    rh_i_handler *handler;
    rh_i_reach reach;
} ops[RH_I_OP_COUNT] = {
    [RH_I_OP_DESCRIPTION] = {rh_i_serve_description, RH_I_REACH_SERVER},
    [RH_I_OP_BOOK] = {rh_i_serve_book, RH_I_REACH_SERVER},
    [RH_I_OP_ROWS] = {rh_i_serve_rows, RH_I_REACH_HOLDERS},
    [RH_I_OP_DIRECTORY] = {rh_i_serve_directory, RH_I_REACH_HOLDERS},
    [RH_I_OP_DEGREES] = {rh_i_serve_degrees, RH_I_REACH_STRUCTURE},
    [RH_I_OP_NEIGHBORS] = {rh_i_serve_neighbors, RH_I_REACH_STRUCTURE},
    [RH_I_OP_ENDS] = {rh_i_serve_ends, RH_I_REACH_STRUCTURE},
    [RH_I_OP_HAS_EDGES] = {rh_i_serve_has_edges, RH_I_REACH_STRUCTURE},
    [RH_I_OP_SET] = {rh_i_serve_set, RH_I_REACH_HOLDERS},
    [RH_I_OP_KEYS] = {rh_i_serve_keys, RH_I_REACH_HOLDERS},
    [RH_I_OP_KEY_IDS] = {rh_i_serve_key_ids, RH_I_REACH_HOLDERS},
    [RH_I_OP_MUTABLE_CREATE] = {rh_i_serve_mutable_create, RH_I_REACH_SERVER},
    [RH_I_OP_MUTABLE_DROP] = {rh_i_serve_mutable_drop, RH_I_REACH_SERVER},
    [RH_I_OP_MUTABLE_GET] = {rh_i_serve_mutable_get, RH_I_REACH_FIRST_HOLDER},
    [RH_I_OP_MUTABLE_PUT] = {rh_i_serve_mutable_put, RH_I_REACH_FIRST_HOLDER},
    [RH_I_OP_DRAW] = {rh_i_serve_draw, RH_I_REACH_STRUCTURE},
    [RH_I_OP_DRAW_INDEXED] = {rh_i_serve_draw, RH_I_REACH_HOLDERS},
    [RH_I_OP_DEGREE_SUMS] = {rh_i_serve_degree_sums, RH_I_REACH_HOLDERS},
    [RH_I_OP_INDEX] = {rh_i_serve_index, RH_I_REACH_SERVER},
    [RH_I_OP_SEEDS] = {rh_i_serve_seeds, RH_I_REACH_HOLDERS},
};

rh_i_reach rh_i_op_reach(rh_i_op op)
{
    return ops[op].reach;
}

static rh_status read_subject(const rh_graph *graph, const rh_i_op_header *header,
                              rh_i_op_request *question)
{
    if (header->op >= RH_I_OP_COUNT || !ops[header->op].handler)
        return rh_i_malformed("no such kind of question");
    question->op = (rh_i_op)header->op;
    question->type = header->type;
    rh_i_reach reach = ops[header->op].reach;
    if (reach == RH_I_REACH_SERVER)
        return header->type == RH_I_NO_TYPE ? RH_OK : rh_i_malformed("a type without a part");
    if (header->type < RH_I_NO_TYPE || header->type >= graph->schema->type_count)
        return rh_i_malformed("no such type");
    if (header->part >= (uint32_t)graph->schema->part_count ||
        !rh_i_graph_reaches(graph, reach, (int)header->part))
        return rh_i_malformed("the part is not held here");
    question->part = graph->parts[header->part];
    return RH_OK;
}

bool rh_i_rows_below(const rh_i_op_request *question, int64_t bound)
{
    bool beyond = false;
    for (size_t i = 0; i < question->count; i++)
        beyond |= rh_i_ids_at(question->rows, i) >= (uint64_t)bound;
    return !beyond;
}

static rh_status read_question(const rh_graph *graph, rh_i_bytes *request,
                               rh_i_op_request *question)
{
    const rh_i_op_header *header = rh_i_bytes_take(request, 1, sizeof *header);
    if (!header)
        return RH_ERR_FORMAT;
    rh_status status = read_subject(graph, header, question);
    if (status != RH_OK)
        return status;
    question->count = header->count;
    question->rows.wide = header->wide != 0;
    question->rows.data =
        rh_i_take_padded(request, question->count * rh_i_id_size(question->rows.wide));
    question->extra =
        (rh_i_bytes){rh_i_take_padded(request, header->extra_bytes), header->extra_bytes};
    if (!question->rows.data || !question->extra.data)
        return RH_ERR_FORMAT;
    if (question->type != RH_I_NO_TYPE &&
        !rh_i_rows_below(question, question->part->types[question->type].count))
        return rh_i_malformed("a row that the part lacks");
    return RH_OK;
}

static rh_status answer(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    if (!rh_i_buffer_extend(reply, 1, RH_I_WORD))
        return RH_ERR_NOMEM;
    size_t start = reply->size;
    rh_status status = ops[question->op].handler(graph, question, reply);
    if (status != RH_OK)
        return status;
    uint64_t size = reply->size - start;
    memcpy(reply->data + start - sizeof size, &size, sizeof size);
    return rh_i_buffer_pad(reply, RH_I_WORD);
}

rh_status rh_i_graph_serve(void *graph, const rh_i_serving *serving, rh_i_bytes request,
                           rh_i_buffer *reply)
{
    const rh_i_router *router = serving->asker;
    rh_status status = RH_OK;
    while (status == RH_OK && request.size > 0) {
        rh_i_op_request question = {.serving = *serving};
        question.serving.asker = router ? router->user : NULL;
        status = read_question(graph, &request, &question);
        if (status == RH_OK)
            status = answer(graph, &question, reply);
    }
    return status;
}
