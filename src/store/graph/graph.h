/* An open graph, as the layers above see it. Its public fields never change once it is open. */
#ifndef RH_STORE_GRAPH_H
#define RH_STORE_GRAPH_H

#include <stdatomic.h>

#include <rankhop/graph.h>

#include "base/pool.h"
#include "world/core/world.h"
#include "world/rpc/service.h"

struct rh_attr {
    rh_attr_info info;          /* As delivered. */
    const rh_attr_info *stored; /* As held and sent; differs after rh_attr_as(). */
    rh_graph *graph;
    int index;    /* Among its type's stored attributes, or -1 if created. */
    uint64_t tag; /* The same on every rank, and for every type of delivery; for signatures. */
    struct rh_i_attr_views *views; /* The store's. */
};

/* Where a file above this folder keeps what it derives from the graph. */
typedef struct rh_i_lazy_index {
    pthread_mutex_t mutex; /* Guards the two below. */
    void *state;
    void (*destroy)(void *state); /* Called, if state is set, when the graph is freed. */
} rh_i_lazy_index;

/* By default parts and ranks are both assigned in turn to this many replica groups, and each rank
 * holds the parts of its group: rank r holds part p if r % groups == p % groups. So a part's first
 * holder is p % ranks, and the others follow at steps of groups. */
static inline int rh_i_replica_group_count(int parts, int ranks)
{
    return parts < ranks ? parts : ranks;
}

typedef struct rh_i_replica_group {
    rh_i_buffer servers; /* int, rising. */
    atomic_uint turn;    /* For rh_graph_route(). */
} rh_i_replica_group;

struct rh_graph {
    rh_world *world;
    const rh_schema *schema;
    const rh_i_book *books; /* By node type. Every entry is a place that exists. */
    /* By number, and NULL unless held. With replicated structure none is NULL, but those that are
     * not held have only ids, offsets and sources. */
    rh_i_part **parts;
    bool *holds; /* By number: whether this rank holds the whole part. */
    rh_i_replica_group *groups;
    int group_count;
    int server; /* This rank within the storage role, or -1 if it only computes. */
    int server_count;
    uint64_t digest; /* The same on every rank, and different for each graph of a world. */
    rh_i_lazy_index indexes;
    pthread_mutex_t index_build_mutex;
    /* The loaders': by layout, the shuffling ones that have run epoch 0 and no other. */
    atomic_uint_least64_t shuffled_once[64];
    rh_i_lazy_index hubs;
    rh_i_lazy_index samplers; /* Those with which a server samples for its clients. */

    /* The rest is the store's. */
    rh_i_service service;
    const struct rh_i_op *const *ops; /* What it serves, by number. */
    int op_count;
    rh_i_finalizer finalizer;
    atomic_int references;
    atomic_uint exchanges; /* Those so far, which vary the choice among a part's holders. */
    rh_share share;
    int *held_parts;
    int held_count;
    /* Schema and books belong to the data set if there is one, and else to the two that follow. */
    struct rh_dataset *dataset;
    rh_schema *own_schema;
    rh_i_book *own_books;
    struct rh_i_attrs *attrs;
    pthread_rwlock_t mutable_lock; /* Guards the next, and the rows in it. */
    rh_i_lazy_index mutable_attrs;
    uint64_t additions; /* The calls so far that have sent rows to be added. */
    rh_i_lazy_index edge_index;
    rh_i_lazy_index transposes;
    rh_i_pool lookups;
};

/* Keep a graph past rh_graph_close(), and let it go. Local, and safe on any thread. The last
 * release must come no later than the destroy function of a world's finalizer. */
void rh_i_graph_retain(rh_graph *graph);
void rh_i_graph_release(rh_graph *graph);

static inline const rh_type_info *rh_i_graph_type(const rh_graph *graph, int type)
{
    return &graph->schema->types[type].info;
}

/* What messages call a member of a type. */
static inline const char *rh_i_type_noun(const rh_type_info *type)
{
    return type->kind == RH_NODE ? "node" : "edge";
}

/* A part's holders in turn. Each rank starts elsewhere, so that they do not all reach one. */
int rh_i_graph_holder(const rh_graph *graph, int part, unsigned turn);

/* A stored attribute, by its place in the schema. */
const rh_attr *rh_i_graph_attr(const rh_graph *graph, int type, int index);

/* A place in one number, which is never negative. */
typedef int64_t rh_i_address;

enum { RH_I_NOWHERE = -1, RH_I_ADDRESS_PART_BITS = 16 };

static inline rh_i_address rh_i_address_of(int part, int64_t row)
{
    return row << RH_I_ADDRESS_PART_BITS | part;
}

static inline rh_i_place rh_i_address_place(rh_i_address address)
{
    return (rh_i_place){(int)(address & ((1 << RH_I_ADDRESS_PART_BITS) - 1)),
                        address >> RH_I_ADDRESS_PART_BITS};
}

/* RH_ERR_ARGUMENT, for a public call that got NULL in place of what. */
static inline rh_status rh_i_missing(const char *call, const char *what)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "%s needs %s, not NULL", call, what);
}

/* RH_ERR_RANGE, naming the first id that the type lacks. */
rh_status rh_i_check_ids(const rh_type_info *type, const rh_id *ids, size_t count);

/* The addresses of count nodes, checked as above. */
rh_status rh_i_graph_locate(const rh_graph *graph, int node_type, const rh_id *ids, size_t count,
                            rh_i_address *addresses);

/* Stored positions first to first + count of an edge type in a part. */
typedef struct rh_i_span {
    int64_t first;
    int64_t count;
} rh_i_span;

/* The in-edges of the target in a row that exists. Offsets are checked when a part is loaded. */
static inline rh_i_span rh_i_in_edges(const rh_i_part_type *edges, size_t row)
{
    return (rh_i_span){edges->offsets[row], edges->offsets[row + 1] - edges->offsets[row]};
}

/* Sources and edge ids are not checked when a part is mapped. Whoever reads one that is not below
 * its type's count returns this: RH_ERR_FORMAT, naming the file. */
rh_status rh_i_graph_damaged(const rh_graph *graph, int part, int edge_type);

/* The handles of a graph's attributes, stored and created. They last as long as the graph. */

/* Set graph->attrs from its schema. */
rh_status rh_i_attrs_create(rh_graph *graph);
void rh_i_attrs_destroy(struct rh_i_attrs *attrs);

/* The handle of an attribute to be created, which cannot be used or found until it is set alive.
 * Reads name, type, dtype, ndim and shape. One thread at a time. */
rh_status rh_i_attrs_add(rh_graph *graph, const rh_attr_info *info, const rh_attr **out);

/* The created attribute that follows one, or the first if that is NULL; NULL after the last.
 * Dropped ones are left out. The order is that of their creation. */
const rh_attr *rh_i_attrs_next_created(const rh_graph *graph, const rh_attr *attr);

void rh_i_attr_set_alive(const rh_attr *attr, bool alive);

/* The puts to an attribute that have succeeded on this rank. */
atomic_uint_least64_t *rh_i_attr_puts(const rh_attr *attr);

/* RH_ERR_STATE once an attribute is dropped. */
rh_status rh_i_attr_check_alive(const rh_attr *attr);

/* The steps by which a graph comes to be, whether from files, from storage ranks or from a
 * builder: create it, give it a schema, fill in books and parts, and hand it over. */

/* A graph that has no operations, and knows nothing yet. Local. */
rh_status rh_i_graph_create(rh_world *world, rh_graph **out);

/* Work out what follows from the schema: who holds which parts, and the attributes. Local. */
rh_status rh_i_graph_lay_out(rh_graph *graph, const rh_schema *schema, rh_share share);

/* For a graph with its own schema: a node type's book, with room for its entries, which are
 * returned; NULL for RH_ERR_NOMEM. */
void *rh_i_graph_add_book(rh_graph *graph, int type);

/* Set *out to the graph, or on failure free it; it may then be NULL. Returns status. */
rh_status rh_i_graph_hand_over(rh_graph *graph, rh_status status, rh_graph **out);

/* Finding a source among one node's in-edges, which are not stored by source. A short list is
 * scanned. A hub's is sorted the first time it is searched, and its order lasts as long as the
 * graph: 4 bytes an edge. */

/* A node with more in-edges than this is a hub. */
enum { RH_I_HUB_EDGES = 256 };

/* All of a node's in-edges, in memory that never changes and that the graph keeps. */
typedef struct rh_i_in_list {
    rh_i_ids sources; /* That of the edge in place i is number i * stride. */
    size_t stride;
    size_t count;
    rh_i_ids order; /* Of a hub, once sorted: the places, by source and then rising. */
} rh_i_in_list;

static inline uint64_t rh_i_in_source(const rh_i_in_list *list, size_t place)
{
    return rh_i_ids_at(list->sources, place * list->stride);
}

/* Set a hub's order. Safe on any thread. */
rh_status rh_i_hub_sort(rh_graph *graph, rh_i_in_list *hub);

/* The index in a hub's order of its first edge from source in a place from first on, or of what
 * would follow that edge. */
size_t rh_i_hub_search(const rh_i_in_list *hub, uint64_t source, size_t first);

/* Whether a list has an edge from source. Adds the edges read to *scanned. */
rh_status rh_i_has_source(rh_graph *graph, rh_i_in_list list, uint64_t source, bool *found,
                          uint64_t *scanned);

#endif
