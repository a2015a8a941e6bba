/** @file
 *  Making a graph from memory. Each rank that stores builds one part.
 *  Every call is Local but rh_builder_finish(). A NULL type is node, or node__to__node. */
#ifndef RANKHOP_BUILDER_H
#define RANKHOP_BUILDER_H

#include <rankhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_builder rh_builder;

/** Make an empty builder, and free one. A graph that it has finished stays open. */
RH_API rh_status rh_builder_create(rh_world *world, rh_builder **out);
RH_API void rh_builder_destroy(rh_builder **builder);

/** Set the nodes of a type that this rank owns, in any order, or the ids of the edges it puts.
 *  Without ids, edges are numbered over all ranks by target, and then by rank and the order
 *  given. */
RH_API rh_status rh_builder_put_ids(rh_builder *builder, rh_kind kind, const char *type,
                                    const rh_id *ids, size_t count);

/** Set this rank's nodes of a type by keys in place of ids: any 64-bit numbers, each put once.
 *  Edges and sets then name those nodes by the same bits. The graph numbers the nodes by rising
 * key, and keeps each key as decimal text.
 *  @param[in] dtype RH_INT64 or RH_UINT64. */
RH_API rh_status rh_builder_put_keys(rh_builder *builder, const char *type, rh_dtype dtype,
                                     const void *keys, size_t count);

/** Get or remove the ids or keys that were put. They are valid until replaced or removed. */
RH_API rh_status rh_builder_get_ids(const rh_builder *builder, rh_kind kind, const char *type,
                                    const rh_id **ids, size_t *count);
RH_API rh_status rh_builder_remove_ids(rh_builder *builder, rh_kind kind, const char *type);

/** Set this rank's edges of a type. Any rank may put an edge, such as the owner of either end, but
 *  only one. */
RH_API rh_status rh_builder_put_edges(rh_builder *builder, const char *type, const rh_id *sources,
                                      const rh_id *targets, size_t count);

/** Set an attribute, with a row for each node or edge of this rank, in the order they were put.
 *  @param[in] shape ndim extents of one row. */
RH_API rh_status rh_builder_put_attr(rh_builder *builder, rh_kind kind, const char *type,
                                     const char *name, rh_dtype dtype, int ndim,
                                     const int64_t *shape, const void *rows, size_t count);

/** Say what the times in an attribute that was put count. Putting it again forgets that. */
RH_API rh_status rh_builder_set_time_unit(rh_builder *builder, rh_kind kind, const char *type,
                                          const char *name, rh_time_unit unit);

/** Get or remove an attribute that was put. It is valid until replaced or removed. */
RH_API rh_status rh_builder_get_attr(const rh_builder *builder, rh_kind kind, const char *type,
                                     const char *name, const rh_attr_info **info, const void **rows,
                                     size_t *count);
RH_API rh_status rh_builder_remove_attr(rh_builder *builder, rh_kind kind, const char *type,
                                        const char *name);

/** Set this rank's members of a node set, which lists the ranks' members in rank order. */
RH_API rh_status rh_builder_put_set(rh_builder *builder, const char *type, const char *name,
                                    const rh_id *ids, size_t count);

/** Make the graph; the builder is unchanged. Collective over the ranks that store.
 *  @param[in] name What compute ranks pass to rh_graph_open(); may be NULL without them.
 *  @return RH_ERR_ARGUMENT if an id has no owner or several, or if lengths or shapes disagree;
 *          RH_ERR_NOT_FOUND for a key that is no node's. */
RH_API rh_status rh_builder_finish(rh_builder *builder, const char *name, rh_graph **out);

#ifdef __cplusplus
}
#endif

#endif
