#include <inttypes.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/repeat.h"
#include "array/spill.h"
#include "array/views.h"
#include "ingest/resolve/resolve.h"

/* Flag the edges that are neither stored nor self-loops. */
static rh_status flag_edges(const rh_i_task *task, const rh_i_input_type *type, rh_i_array **flags,
                            int64_t *flagged)
{
    const rh_i_range share = rh_i_group_share(task->group, type->count);
    rh_i_cursor sources = {type->sources, task, "reversing edges", .loaded = share.first};
    rh_i_cursor targets = {type->targets, .loaded = share.first};
    rh_i_spill spill = {.task = task, .is_shared = true};
    rh_status status = RH_OK;
    for (int64_t edge = share.first; status == RH_OK && edge < share.end; edge++) {
        int64_t ends[2] = {0, 0};
        status = rh_i_cursor_integer(&sources, &ends[0]);
        if (status == RH_OK)
            status = rh_i_cursor_integer(&targets, &ends[1]);
        uint8_t flag = ends[0] != ends[1] && edge >= type->stored_count;
        *flagged += flag;
        if (status == RH_OK)
            status = rh_i_spill_append(&spill, &flag, sizeof flag);
    }
    rh_i_cursor_free(&sources);
    rh_i_cursor_free(&targets);
    status = rh_i_group_all_reduce(task->group, status, RH_I_SUM, flagged, 1);
    return rh_i_spill_finish(&spill, status, &(rh_i_array){.dtype = RH_BOOL}, flags);
}

static rh_status append_flagged(const rh_i_task *task, rh_i_array *flags, int64_t flagged,
                                rh_i_array *from, rh_i_array **to)
{
    rh_i_array *more = rh_i_array_share(from);
    rh_status status = flagged < from->rows ? rh_i_repeat(task, flags, flagged, &more) : RH_OK;
    if (status == RH_OK)
        status = rh_i_view_append(to, more);
    rh_i_array_release(&more);
    return status;
}

rh_status rh_i_edges_append_reverses(const rh_i_task *task, rh_i_input_type *type)
{
    rh_i_array *flags = NULL;
    rh_i_array *sources = type->sources; /* The view that replaces it keeps it alive. */
    int64_t flagged = 0;
    rh_status status = flag_edges(task, type, &flags, &flagged);
    if (status == RH_OK)
        status = append_flagged(task, flags, flagged, type->targets, &type->sources);
    if (status == RH_OK)
        status = append_flagged(task, flags, flagged, sources, &type->targets);
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++) {
        rh_i_array **values = &type->attrs.items[i].array;
        status = append_flagged(task, flags, flagged, *values, values);
    }
    rh_i_array_release(&flags);
    type->count += flagged;
    return status == RH_OK ? rh_i_task_notice(task, "added %" PRId64 " reverse edges to '%s'",
                                              flagged, type->name)
                           : status;
}

static rh_status share_attr(const rh_i_named *attr, rh_i_named_list *list)
{
    rh_status status = rh_i_named_add(list, attr->name, attr->array);
    if (status == RH_OK)
        status = rh_i_named_copy_scales(&list->items[list->count - 1], attr->scales);
    if (status != RH_OK)
        return status;
    return rh_i_named_copy_classes(&list->items[list->count - 1],
                                   (const char *const *)attr->class_names, attr->class_count);
}

static rh_status fill_reverse(const rh_i_task *task, const rh_i_input_type *type,
                              rh_i_input_type *reverse)
{
    if (reverse->sources)
        return rh_i_fail(RH_ERR_EXISTS, "--undirected would add '%s', which the graph has already",
                         reverse->name);
    reverse->count = type->count;
    reverse->sources = rh_i_array_share(type->targets);
    reverse->targets = rh_i_array_share(type->sources);
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
        status = share_attr(&type->attrs.items[i], &reverse->attrs);
    return status == RH_OK ? rh_i_task_notice(task, "added '%s', the reverse of '%s'",
                                              reverse->name, type->name)
                           : status;
}

char *rh_i_edges_reverse_name(const rh_i_input_graph *graph, const rh_i_input_type *type)
{
    const char *source = graph->types[RH_NODE][type->source]->name;
    const char *target = graph->types[RH_NODE][type->target]->name;
    const char *relation = type->name + strlen(source) + 2;
    return rh_i_format("%s__rev_%.*s%s", target, (int)(strlen(relation) - strlen(target)), relation,
                       source);
}

static rh_status add_reverse_type(const rh_i_task *task, rh_i_input_graph *graph,
                                  const rh_i_input_type *type)
{
    char *name = rh_i_edges_reverse_name(graph, type);
    rh_i_input_type *reverse = NULL;
    rh_status status = name ? rh_i_input_graph_type(graph, RH_EDGE, name, &reverse) : RH_ERR_NOMEM;
    free(name);
    return status == RH_OK ? fill_reverse(task, type, reverse) : status;
}

rh_status rh_i_edges_reverse(const rh_i_task *task, rh_i_input_graph *graph)
{
    rh_status status = RH_OK;
    for (int i = 0, given = graph->type_count[RH_EDGE]; status == RH_OK && i < given; i++) {
        rh_i_input_type *type = graph->types[RH_EDGE][i];
        status = type->source == type->target ? rh_i_edges_append_reverses(task, type)
                                              : add_reverse_type(task, graph, type);
    }
    return status;
}
