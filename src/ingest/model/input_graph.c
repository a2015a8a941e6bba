#include "ingest/model/input_graph.h"

#include <stdlib.h>
#include <string.h>

#include "format/schema.h"

enum { MAX_NAME = 255 };

static rh_status check_name(const char *name, int siblings)
{
    if (!*name || strlen(name) > MAX_NAME)
        return rh_i_fail(RH_ERR_ARGUMENT, "a name must have 1 to %d bytes, unlike '%.300s'",
                         MAX_NAME, name);
    if (siblings >= RH_I_MAX_ITEMS)
        return rh_i_fail(RH_ERR_LIMIT, "'%s' passes the limit of %d types, attributes or sets",
                         name, RH_I_MAX_ITEMS);
    return RH_OK;
}

int rh_i_input_graph_find(const rh_i_input_graph *graph, rh_kind kind, const char *name)
{
    for (int i = 0; i < graph->type_count[kind]; i++)
        if (strcmp(graph->types[kind][i]->name, name) == 0)
            return i;
    return -1;
}

static rh_status find_or_add(rh_i_input_graph *graph, rh_kind kind, const char *name, int *index)
{
    int count = graph->type_count[kind];
    *index = rh_i_input_graph_find(graph, kind, name);
    if (*index >= 0)
        return RH_OK;
    rh_status status = check_name(name, count);
    if (status == RH_OK && kind == RH_NODE)
        status = rh_i_node_type_check(name);
    if (status != RH_OK)
        return status;

    rh_i_input_type **types = rh_i_list_grow(graph->types[kind], count, sizeof(rh_i_input_type *));
    if (!types)
        return RH_ERR_NOMEM;
    graph->types[kind] = types;
    rh_i_input_type type = {.name = rh_i_copy_text(name), .count = -1, .source = -1, .target = -1};
    types[count] = type.name ? rh_i_copy(&type, 1, sizeof type) : NULL;
    if (!types[count]) {
        free(type.name);
        return RH_ERR_NOMEM;
    }
    *index = graph->type_count[kind]++;
    return RH_OK;
}

static rh_status add_ends(rh_i_input_graph *graph, const char *name, int *source, int *target)
{
    char *ends[2] = {NULL, NULL};
    rh_status status = rh_i_edge_type_ends(name, ends);
    if (status == RH_OK)
        status = find_or_add(graph, RH_NODE, ends[0], source);
    if (status == RH_OK)
        status = find_or_add(graph, RH_NODE, ends[1], target);
    free(ends[0]);
    free(ends[1]);
    return status;
}

rh_status rh_i_input_graph_type(rh_i_input_graph *graph, rh_kind kind, const char *name,
                                rh_i_input_type **out)
{
    int source = -1;
    int target = -1;
    int index = -1;
    rh_status status = kind == RH_EDGE ? add_ends(graph, name, &source, &target) : RH_OK;
    if (status == RH_OK)
        status = find_or_add(graph, kind, name, &index);
    if (status != RH_OK)
        return status;
    *out = graph->types[kind][index];
    (*out)->source = source;
    (*out)->target = target;
    return RH_OK;
}

rh_i_named *rh_i_named_find(const rh_i_named_list *list, const char *name)
{
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

rh_status rh_i_named_add(rh_i_named_list *list, const char *name, rh_i_array *array)
{
    rh_status status = check_name(name, list->count);
    if (status != RH_OK)
        return status;
    if (rh_i_named_find(list, name))
        return rh_i_fail(RH_ERR_EXISTS, "'%s' is given twice", name);
    rh_i_named *items = rh_i_list_grow(list->items, list->count, sizeof *items);
    if (!items)
        return RH_ERR_NOMEM;
    list->items = items;
    items[list->count].name = rh_i_copy_text(name);
    if (!items[list->count].name)
        return RH_ERR_NOMEM;
    items[list->count++].array = rh_i_array_share(array);
    return RH_OK;
}

rh_status rh_i_named_copy_classes(rh_i_named *item, const char *const *names, int64_t count)
{
    if (count > 0 && !(item->class_names = rh_i_alloc((size_t)count, sizeof *item->class_names)))
        return RH_ERR_NOMEM;
    for (; item->class_count < count; item->class_count++)
        if (!(item->class_names[item->class_count] = rh_i_copy_text(names[item->class_count])))
            return RH_ERR_NOMEM;
    return RH_OK;
}

rh_status rh_i_named_copy_scales(rh_i_named *item, const float *scales)
{
    item->scales = scales ? rh_i_copy(scales, item->array->row_bytes, sizeof *scales) : NULL;
    return item->scales || !scales ? RH_OK : RH_ERR_NOMEM;
}

void rh_i_texts_free(char **texts, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        free(texts[i]);
    free(texts);
}

void rh_i_named_remove(rh_i_named_list *list, int index)
{
    rh_i_named *item = &list->items[index];
    rh_i_texts_free(item->class_names, item->class_count);
    free(item->scales);
    free(item->name);
    rh_i_array_release(&item->array);
    memmove(item, item + 1, (size_t)(--list->count - index) * sizeof *item);
    list->items[list->count] = (rh_i_named){0};
}

void rh_i_named_free(rh_i_named_list *list)
{
    while (list->count > 0)
        rh_i_named_remove(list, list->count - 1);
    free(list->items);
    *list = (rh_i_named_list){0};
}

static void free_type(rh_i_input_type *type)
{
    rh_i_named_free(&type->attrs);
    rh_i_named_free(&type->sets);
    rh_i_array_release(&type->keys);
    rh_i_array_release(&type->map);
    rh_i_array_release(&type->sources);
    rh_i_array_release(&type->targets);
    free(type->name);
    free(type);
}

void rh_i_input_graph_free(rh_i_input_graph *graph)
{
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++) {
        for (int i = 0; i < graph->type_count[kind]; i++)
            free_type(graph->types[kind][i]);
        free(graph->types[kind]);
    }
    *graph = (rh_i_input_graph){0};
}
