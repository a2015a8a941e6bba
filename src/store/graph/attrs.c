#include "store/graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/hash.h"

enum { FLOAT_TYPES = RH_FLOAT64 - RH_FLOAT16 + 1, SPARE_BUCKETS = 256 };

/* One attribute, in every type that it can be delivered in. */
typedef struct rh_i_attr_views {
    rh_attr stored;
    rh_attr as[FLOAT_TYPES];
    atomic_bool alive;
    atomic_uint_least64_t puts;
    /* All of a graph's attributes form a list, and so do those of a bucket. Both only grow, so
     * readers need no lock. */
    struct rh_i_attr_views *_Atomic next, *_Atomic next_in_bucket;
    char *name; /* A created attribute's own. */
    int64_t shape[RH_MAX_ROW_DIMS];
} views;

struct rh_i_attrs {
    views head; /* No attribute; its next is the first. */
    views *last;
    views **stored; /* By type, and then by index. */
    int type_count;
    size_t bucket_count;
    views *_Atomic buckets[]; /* A hash table of the names. */
};

/* Only what follows the last dot is hashed, so that NAME and TYPE.NAME lead to one bucket. */
static views *_Atomic *bucket_of(const rh_graph *graph, const char *name)
{
    const char *dot = strrchr(name, '.');
    uint64_t hash = rh_i_hash_text(0, dot ? dot + 1 : name);
    return &graph->attrs->buckets[hash % graph->attrs->bucket_count];
}

static uint64_t tag_of(const rh_attr_info *info)
{
    int64_t form[] = {info->type->index, info->dtype, info->ndim};
    uint64_t tag = rh_i_hash(rh_i_hash_text(0, info->name), form, sizeof form);
    return info->ndim > 0 ? rh_i_hash(tag, info->shape, (size_t)info->ndim * sizeof *info->shape)
                          : tag;
}

static void enlist(rh_graph *graph, views *new, const rh_attr_info *info, int index, uint64_t tag)
{
    new->stored = (rh_attr){*info, &new->stored.info, graph, index, tag, new};
    size_t width = info->row_bytes / rh_dtype_size(info->dtype);
    for (rh_dtype dtype = RH_FLOAT16; dtype <= RH_FLOAT64; dtype++) {
        rh_attr *view = &new->as[dtype - RH_FLOAT16];
        *view = new->stored;
        view->info.dtype = dtype;
        view->info.row_bytes = width * rh_dtype_size(dtype);
    }
    new->alive = index >= 0;
    graph->attrs->last->next = new;
    graph->attrs->last = new;
    views *_Atomic *end = bucket_of(graph, info->name);
    while (*end)
        end = &(*end)->next_in_bucket;
    *end = new;
}

rh_status rh_i_attrs_create(rh_graph *graph)
{
    const rh_schema *schema = graph->schema;
    size_t buckets = SPARE_BUCKETS;
    for (int type = 0; type < schema->type_count; type++)
        buckets += (size_t)schema->types[type].info.attr_count;
    struct rh_i_attrs *attrs = graph->attrs =
        rh_i_alloc(1, sizeof *attrs + buckets * sizeof *attrs->buckets);
    if (!attrs || !(attrs->stored = rh_i_alloc((size_t)schema->type_count, sizeof(views *))))
        return RH_ERR_NOMEM;
    attrs->type_count = schema->type_count;
    attrs->bucket_count = buckets;
    attrs->last = &attrs->head;
    for (int type = 0; type < schema->type_count; type++) {
        int count = schema->types[type].info.attr_count;
        if (!(attrs->stored[type] = rh_i_alloc((size_t)count, sizeof(views))))
            return RH_ERR_NOMEM;
        const rh_attr_info *infos = schema->types[type].attrs;
        for (int index = 0; index < count; index++)
            enlist(graph, &attrs->stored[type][index], &infos[index], index, tag_of(&infos[index]));
    }
    return RH_OK;
}

void rh_i_attrs_destroy(struct rh_i_attrs *attrs)
{
    if (!attrs)
        return;
    for (views *each = attrs->head.next, *next; each; each = next) {
        next = each->next;
        if (each->stored.index < 0) {
            free(each->name);
            free(each);
        }
    }
    for (int type = 0; type < attrs->type_count; type++)
        free(attrs->stored[type]);
    free(attrs->stored);
    free(attrs);
}

const rh_attr *rh_i_graph_attr(const rh_graph *graph, int type, int index)
{
    return &graph->attrs->stored[type][index].stored;
}

/* An attribute in the type that it is delivered in by default. */
static const rh_attr *default_view(const views *attr)
{
    return rh_i_dtype_is_narrow(attr->stored.info.dtype) ? &attr->as[RH_FLOAT32 - RH_FLOAT16]
                                                         : &attr->stored;
}

static const rh_attr *attr_of_type(const rh_graph *graph, const rh_type_info *type,
                                   const char *name)
{
    for (const views *each = *bucket_of(graph, name); each; each = each->next_in_bucket) {
        const rh_attr_info *info = &each->stored.info;
        if (each->alive && info->type == type && strcmp(info->name, name) == 0)
            return default_view(each);
    }
    return NULL;
}

static bool has_tag(const void *open_graph, const void *wanted)
{
    const rh_graph *graph = open_graph;
    const rh_attr *attr = wanted;
    const rh_attr *each = NULL;
    while (graph->digest == attr->graph->digest && (each = rh_i_attrs_next_created(graph, each)))
        if (each->tag == attr->tag)
            return true;
    return false;
}

/* Servers know created rows by their tag, and compute ranks may have one graph open twice. The tag
 * of a graph that was closed is used again, which frees the rows that it left. */
static uint64_t free_tag(rh_graph *graph, const rh_attr_info *info)
{
    rh_attr attr = {.graph = graph, .tag = tag_of(info)};
    while (rh_i_world_any_finalizer(graph->world, graph->finalizer.destroy, has_tag, &attr))
        attr.tag++;
    return attr.tag;
}

rh_status rh_i_attrs_add(rh_graph *graph, const rh_attr_info *info, const rh_attr **out)
{
    if (rh_i_dtype_is_narrow(info->dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "only stored attributes can be %s",
                         rh_dtype_name(info->dtype));
    rh_attr_info copy = *info;
    rh_status status = rh_i_attr_check(info, &copy.row_bytes);
    if (status != RH_OK)
        return status;
    if (attr_of_type(graph, info->type, info->name))
        return rh_i_fail(RH_ERR_EXISTS, "type '%s' already has an attribute '%s'", info->type->name,
                         info->name);
    views *new = rh_i_alloc(1, sizeof *new);
    if (!new || !(new->name = rh_i_copy_text(info->name))) {
        free(new);
        return RH_ERR_NOMEM;
    }
    for (int axis = 0; axis < info->ndim; axis++)
        new->shape[axis] = info->shape[axis];
    copy.name = new->name;
    copy.shape = new->shape;
    enlist(graph, new, &copy, -1, free_tag(graph, &copy));
    *out = &new->stored;
    return RH_OK;
}

const rh_attr *rh_i_attrs_next_created(const rh_graph *graph, const rh_attr *attr)
{
    const views *each = attr ? attr->views->next : graph->attrs->head.next;
    while (each && (each->stored.index >= 0 || !each->alive))
        each = each->next;
    return each ? &each->stored : NULL;
}

void rh_i_attr_set_alive(const rh_attr *attr, bool alive)
{
    attr->views->alive = alive;
}

atomic_uint_least64_t *rh_i_attr_puts(const rh_attr *attr)
{
    return &attr->views->puts;
}

rh_status rh_i_attr_check_alive(const rh_attr *attr)
{
    if (!attr->views->alive)
        return rh_i_fail(RH_ERR_STATE, "attribute '%s' was dropped", attr->info.name);
    return RH_OK;
}

/* Add to this thread's message the attributes of a type and of a name; NULL is any. */
static rh_status list_attrs(const rh_graph *graph, const rh_type_info *type, const char *name)
{
    bool with_types = !type && (name || graph->schema->type_count > 2);
    const char *separator = " ";
    for (const views *each = graph->attrs->head.next; each; each = each->next) {
        const rh_attr_info *info = &each->stored.info;
        if (!each->alive || (type && info->type != type) || (name && strcmp(info->name, name) != 0))
            continue;
        rh_i_set_error("%s%s%s%s%s", rh_last_error(), separator, with_types ? info->type->name : "",
                       with_types ? "." : "", info->name);
        separator = ", ";
    }
    return rh_i_fail(RH_ERR_NOT_FOUND, "%s%s", rh_last_error(), *separator == ' ' ? " none" : "");
}

static rh_status find_in_type(rh_graph *graph, rh_kind kind, const char *type_name,
                              const char *name, const rh_attr **out)
{
    if (out)
        *out = NULL;
    if (!graph || !name || !out)
        return rh_i_missing("finding an attribute", "a graph, a name and out");
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(graph->schema, kind, type_name, &type);
    if (status != RH_OK || (*out = attr_of_type(graph, type, name)))
        return status;
    rh_i_set_error("type '%s' has no attribute '%s'; it has", type->name, name);
    return list_attrs(graph, type, NULL);
}

rh_status rh_graph_node_attr(rh_graph *graph, const char *type, const char *name,
                             const rh_attr **out)
{
    return find_in_type(graph, RH_NODE, type, name, out);
}

rh_status rh_graph_edge_attr(rh_graph *graph, const char *type, const char *name,
                             const rh_attr **out)
{
    return find_in_type(graph, RH_EDGE, type, name, out);
}

rh_status rh_graph_find_attr(rh_graph *graph, const char *name, const rh_attr **out)
{
    if (out)
        *out = NULL;
    if (!graph || !name || !out)
        return rh_i_missing(__func__, "a graph, a name and out");
    const rh_attr *found = NULL;
    int matches = 0;
    for (const views *each = *bucket_of(graph, name); each; each = each->next_in_bucket) {
        if (!each->alive)
            continue;
        const rh_attr *attr = default_view(each);
        if (rh_i_is_full_name(name, attr->info.type, attr->info.name)) {
            *out = attr;
            return RH_OK;
        }
        if (strcmp(attr->info.name, name) == 0) {
            found = attr;
            matches++;
        }
    }
    if (matches == 1) {
        *out = found;
        return RH_OK;
    }
    if (matches == 0)
        rh_i_set_error("the graph has no attribute '%s'; it has", name);
    else
        rh_i_set_error("several types have an attribute '%s'; write one of", name);
    return list_attrs(graph, NULL, matches > 0 ? name : NULL);
}

const rh_attr_info *rh_attr_describe(const rh_attr *attr)
{
    return attr ? &attr->info : NULL;
}

rh_status rh_attr_as(const rh_attr *attr, rh_dtype dtype, const rh_attr **out)
{
    if (!attr || !out)
        return rh_i_missing(__func__, "an attribute and out");
    views *all = attr->views;
    const rh_attr_info *stored = attr->stored;
    bool floating = (rh_i_dtype_is_float(stored->dtype) || rh_i_dtype_is_narrow(stored->dtype)) &&
                    rh_i_dtype_is_float(dtype);
    *out = dtype == stored->dtype ? &all->stored : floating ? &all->as[dtype - RH_FLOAT16] : NULL;
    if (*out)
        return RH_OK;
    return rh_i_fail(RH_ERR_ARGUMENT,
                     "attribute '%s' is %s, and cannot be delivered as %s: both must be floating, "
                     "and the latter of 16 bits or more",
                     stored->name, rh_dtype_name(stored->dtype),
                     rh_dtype_name(dtype) ? rh_dtype_name(dtype) : "an unknown type");
}
