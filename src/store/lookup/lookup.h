/* Lookups and edge tests for the layers above, on any channel. status is the caller's so far, and
 * is treated as by rh_i_exchange_run(). Nothing is allocated in steady state. */
#ifndef RH_STORE_LOOKUP_H
#define RH_STORE_LOOKUP_H

#include <rankhop/lookup.h>

#include "store/route/route.h"

/* Copies of some nodes' rows. It never changes, so any thread may read it. */
typedef struct rh_i_cache rh_i_cache;

typedef struct rh_i_lookup {
    rh_graph *graph;
    const char *call; /* For the signature, whose digest covers the attributes. */
    /* Fetches that have the same ids pointer, count and type are routed once. */
    const rh_fetch *fetches;
    size_t count;
    const rh_i_cache *cache;       /* May be NULL. */
    rh_i_thread_pool *thread_pool; /* Shares the copying, and does nothing else. May be NULL. */
    /* The ids of edge attributes are each an rh_i_address, which saves asking the directory. */
    bool edges_by_address;
    bool distinct;     /* Ids seldom repeat, so it does not pay to look for repeats. */
    bool attrs_differ; /* Ranks need not ask for the same attributes. */
} rh_i_lookup;

/* Even with no fetches it is an exchange, and shares status. */
rh_status rh_i_lookup_run(rh_i_channel *channel, const rh_i_lookup *lookup, rh_status status);

/* The same for one attribute. */
rh_status rh_i_lookup_rows(rh_i_channel *channel, const char *call, const rh_attr *attr,
                           const rh_id *ids, size_t count, void *rows);

/* Fetch the rows to keep. Each of wanted names a node attribute and ids, in any order; its rows
 * field is not read. Those of one type must have the same ids. Edge attributes and created ones,
 * which may change, are left out. Collective as a lookup is. Besides the rows as stored, a cache
 * takes 2 bits for each node of a type that it has. */
rh_status rh_i_cache_create(rh_graph *graph, rh_i_channel *channel, const rh_fetch *wanted,
                            size_t count, rh_status status, rh_i_cache **out);
void rh_i_cache_destroy(rh_i_cache **cache);

/* rh_graph_has_edges() for a type by index. */
rh_status rh_i_graph_has_edges(rh_graph *graph, rh_i_channel *channel, int edge_type,
                               const rh_id *sources, const rh_id *targets, size_t count,
                               bool *found, rh_status status);

/* From a plan step: add a list that asks the directory for the addresses of count edges of the
 * topic's type. Ids are checked. Scatter the replies, which are addresses, into that same array;
 * until then it is scratch. */
rh_status rh_i_directory_route(rh_i_router *router, const rh_i_topic *topic, const rh_id *ids,
                               size_t count, rh_i_address *addresses);

/* Ask the directory for the addresses of edges of an attribute's type, on the world's channel.
 * Free *addresses in any case. */
rh_status rh_i_locate_edges(const rh_attr *attr, const char *call, const rh_id *ids, size_t count,
                            rh_i_address **addresses);

/* Without communicating: the addresses of edges in the parts that this rank holds, and RH_I_NOWHERE
 * for the others. Ids are checked. The first call for a type sorts its edges, and keeps 16 bytes
 * for each, since the directory's entries for them are mostly on other ranks. */
rh_status rh_i_held_edges_locate(rh_graph *graph, int edge_type, const rh_id *ids, size_t count,
                                 rh_i_address *addresses);

enum { RH_I_CACHE_WORD_IDS = 32 };

/* Rows are kept by rising id, so a node's row is the number of cached nodes before it. */
typedef struct rh_i_cache_word {
    uint32_t present; /* A bit for each id. */
    uint32_t before;  /* The bits set in all earlier words. */
} rh_i_cache_word;

typedef struct rh_i_cache_type {
    rh_i_cache_word *words; /* NULL if nothing of the type is cached. */
    int attr_count;
    void **rows; /* By stored attribute; NULL for one that is not cached. */
} rh_i_cache_type;

struct rh_i_cache {
    int type_count;
    rh_i_cache_type types[]; /* By node type. */
};

/* The cached rows of an attribute, or NULL. cache may be NULL. */
static inline const void *rh_i_cache_rows(const rh_i_cache *cache, const rh_attr *attr)
{
    const rh_type_info *type = attr->info.type;
    if (!cache || type->kind != RH_NODE || attr->index < 0 || !cache->types[type->index].words)
        return NULL;
    return cache->types[type->index].rows[attr->index];
}

/* Whether a node is cached. Sets its row either way, so that callers need not branch. */
static inline bool rh_i_cache_find(const rh_i_cache_word *words, rh_id id, uint32_t *row)
{
    rh_i_cache_word word = words[(uint64_t)id / RH_I_CACHE_WORD_IDS];
    uint32_t bit = UINT32_C(1) << (uint64_t)id % RH_I_CACHE_WORD_IDS;
    *row = word.before + (uint32_t)__builtin_popcount(word.present & (bit - 1));
    return (word.present & bit) != 0;
}

#endif
