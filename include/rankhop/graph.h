/** @file
 *  Opening a partitioned graph, and finding who holds what. */
#ifndef RANKHOP_GRAPH_H
#define RANKHOP_GRAPH_H

#include <rankhop/schema.h>
#include <rankhop/world.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_graph rh_graph;

/** An attribute of an open graph, valid until the graph is closed. */
typedef struct rh_attr rh_attr;

typedef enum rh_load {
    RH_LOAD_MEMORY = 0, /**< Read the parts, checking every checksum. */
    RH_LOAD_MAP = 1     /**< Map them; offsets and ids are checked where used. */
} rh_load;

typedef enum rh_share {
    RH_SHARE_RANK = 0, /**< A rank holds its own parts. */
    RH_SHARE_HOST = 1  /**< A rank maps every part given to its host; implies RH_LOAD_MAP. */
} rh_share;

typedef struct rh_graph_options {
    size_t struct_size;
    rh_load load;
    rh_share share;
    /** Hold every part's edges, so that sampling needs no exchange. Attributes stay split. */
    bool replicate_structure;
    bool reserved[7];
} rh_graph_options;

/** Fill in the defaults; size is sizeof *options. Local. */
RH_API void rh_graph_options_init(rh_graph_options *options, size_t size);

/** Open the data set in a folder, whatever its number of parts.
 *  Collective over the ranks that store; options must match. On a compute rank it is Local and
 *  reads no file: it waits until the storage ranks serve, and path must be the one they opened.
 *  @return RH_ERR_IO or RH_ERR_FORMAT, naming the file; RH_ERR_NOT_FOUND, listing those served. */
RH_API rh_status rh_graph_open(rh_world *world, const char *path, const rh_graph_options *options,
                               rh_graph **out);

/** Close a graph. Its memory goes once no sampler, loader or client uses it.
 *  Collective; Local where requests are independent. */
RH_API rh_status rh_graph_close(rh_graph **graph);

/** The world that a graph was opened in, and its schema. Local. */
RH_API rh_world *rh_graph_world(const rh_graph *graph);
RH_API const rh_schema *rh_graph_schema(const rh_graph *graph);

/** An attribute of a node type or an edge type. Local.
 *  @return RH_ERR_NOT_FOUND, listing what there is. */
RH_API rh_status rh_graph_node_attr(rh_graph *graph, const char *type, const char *name,
                                    const rh_attr **out);
RH_API rh_status rh_graph_edge_attr(rh_graph *graph, const char *type, const char *name,
                                    const rh_attr **out);

/** An attribute by NAME, or by TYPE.NAME where several types have it. Local. */
RH_API rh_status rh_graph_find_attr(rh_graph *graph, const char *name, const rh_attr **out);

/** Name, type and shape. Local. */
RH_API const rh_attr_info *rh_attr_describe(const rh_attr *attr);

/** The same floating attribute, delivered in another floating type. Rows travel as stored, and
 *  are converted on arrival. A type of one byte is delivered only if it is the stored one. Local.
 */
RH_API rh_status rh_attr_as(const rh_attr *attr, rh_dtype dtype, const rh_attr **out);

/** The part that owns each of count nodes. Local. An edge's part is that of its target. */
RH_API rh_status rh_graph_owners(const rh_graph *graph, const char *node_type, const rh_id *ids,
                                 size_t count, int *parts);

/** The parts that this rank holds, in order; none on a compute rank. Local. */
RH_API const int *rh_graph_held_parts(const rh_graph *graph, int *count);

/** The ids of a type in a part that this rank holds, in stored order. Local.
 *  @param[out]    ids   Room for *count ids, or NULL to learn the count alone.
 *  @param[in,out] count Receives the number of ids in the part. */
RH_API rh_status rh_graph_held_ids(const rh_graph *graph, int part, rh_kind kind, const char *type,
                                   rh_id *ids, size_t *count);

/** The ranks, within the storage role, that hold a part; NULL if there is no such part. Local.
 *  rh_world_worker() gives their names. */
RH_API const int *rh_graph_holders(const rh_graph *graph, int part, int *count);

/** One of a part's holders, each in turn. Local. */
RH_API rh_status rh_graph_route(rh_graph *graph, int part, int *server);

#ifdef __cplusplus
}
#endif

#endif
