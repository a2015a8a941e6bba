/** @file
 *  The steps of a sampler of the caller's own, for the sampler option sample_fn.
 *
 *  The function gets a batch that has its seed nodes, with any negatives or labels. It draws
 *  edges, numbers the nodes that it keeps and adds edges between them. When it returns, the library
 *  finishes the batch by the option subgraph, and attaches the rows of attrs.
 *
 *  Every step is Local: ranks need not take the same steps, or as many, since one that has returned
 *  goes on serving the others. Inside the function, no other call may communicate. A step that
 *  fails makes the batch fail on every rank, whatever the function returns. */
#ifndef RANKHOP_BATCH_BUILDER_H
#define RANKHOP_BATCH_BUILDER_H

#include <rankhop/sampler.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The edges that some nodes drew. */
typedef struct rh_drawn {
    int64_t count;
    const int64_t *offsets; /**< Node i has the edges from offsets[i] up to offsets[i + 1]. */
    const rh_id *neighbors; /**< The node at each edge's other end. */
    const rh_id *edge_ids;
} rh_drawn;

/** Draw up to fanout edges for each of count nodes, or all with -1, as one hop does under the
 *  sampler's options. The nodes need not be in the batch, and nothing is added to it. Each draws on
 *  its own, even if it is listed twice; what it gets depends on the batch's key, on how many draws
 *  came before, and on its id and place in the list. Cost: one exchange.
 *  @param[in]  trees For each node, the tree whose time limits it; NULL unless there is time_attr.
 *  @param[out] out   Valid until the next draw, to which its neighbors may be passed. */
RH_API rh_status rh_batch_builder_draw(rh_batch_builder *builder, const char *edge_type,
                                       const rh_id *ids, const int64_t *trees, size_t count,
                                       int64_t fanout, const rh_drawn **out);

/** As rh_lookup(), for rows that decide what to sample. */
RH_API rh_status rh_batch_builder_lookup(rh_batch_builder *builder, const rh_attr *attr,
                                         const rh_id *ids, size_t count, void *rows);

/** The batch's nodes of a type so far, valid until more are added. If the sampler is disjoint, each
 *  of the first is the root of a tree, and batch has every node's tree. */
RH_API rh_status rh_batch_builder_get_nodes(rh_batch_builder *builder, const char *node_type,
                                            const rh_batch_nodes **out);

/** Add the nodes that the batch lacks, in order of first appearance.
 *  @param[in]  trees     Each node's tree if the sampler is disjoint; else NULL.
 *  @param[out] positions Each node's position in n_id; may be NULL, or ids itself. */
RH_API rh_status rh_batch_builder_add_nodes(rh_batch_builder *builder, const char *node_type,
                                            const rh_id *ids, const int64_t *trees, size_t count,
                                            int64_t *positions);

/** Append edges, whose ends are positions in n_id. Whatever the direction, they run as their type
 *  does. An induced subgraph finds its own.
 *  @param[in] edge_ids The stored edges whose rows they carry. NULL gives each an e_id of -1, and
 *                      needs a type with none of the sampler's attrs. */
RH_API rh_status rh_batch_builder_add_edges(rh_batch_builder *builder, const char *edge_type,
                                            const int64_t *sources, const int64_t *targets,
                                            const rh_id *edge_ids, size_t count);

/** Make the batch fail with a message, unless a step has failed, and return the status it has. */
RH_API rh_status rh_batch_builder_fail(rh_batch_builder *builder, rh_status status,
                                       const char *message);

#ifdef __cplusplus
}
#endif

#endif
