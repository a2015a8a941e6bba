/** @file
 *  Epochs of batches, made ahead of the trainer. */
#ifndef RANKHOP_LOADER_H
#define RANKHOP_LOADER_H

#include <rankhop/sampler.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_loader rh_loader;

/** How seeds reach ranks. Every seed comes once an epoch, every rank takes the same number of
 *  steps, and a rank that runs out gets empty batches. */
typedef enum rh_dealing {
    RH_DEALING_LOCAL = 0,  /**< To the rank that would hold the seed, with the rest evened out. */
    RH_DEALING_GLOBAL = 1, /**< One shuffle, dealt in whole batches; the same on any ranks. */
    RH_DEALING_OWN = 2     /**< Each rank takes the seeds that it passed. */
} rh_dealing;

/** Seeds are the list in seeds, or those of seed_set. With neither, they are the links of the
 *  sampler's split, or else all of the seed type. Where they are stored edges, a batch's input_id
 *  holds their edge ids. Everything is copied. */
typedef struct rh_loader_options {
    size_t struct_size;
    const rh_sampler_options *sampler; /**< Fan-out, attributes and the rest. */
    /** The same list on every rank, unless dealing is RH_DEALING_OWN. */
    const rh_seeds *seeds;
    /** A node set; for links, a boolean attribute of the seed type that is true for the seeds. */
    const char *seed_set;
    const char *seed_time_attr;  /**< An attribute of the seed type that gives seed times. */
    const char *seed_label_attr; /**< For links, an attribute of the seed type that labels them. */
    size_t batch_size;           /**< Seeds in one rank's batch; 1024. */
    size_t cache_bytes;          /**< Room for the remote rows most likely to be sampled; 0. */
    uint64_t random_seed;
    rh_dealing dealing;
    int prefetch; /**< Batches made ahead by threads; 2. With 0 the caller makes them. */
    bool shuffle;
    bool drop_last; /**< Leave out the last step unless every rank has a full batch. */
    /** This rank alone takes every seed, and every call on the loader is Local. It needs
     *  independent requests. */
    bool solo;
    /** Jobs that share no world take whole batches of one global order in turn, as if their ranks
     *  were those of one world with RH_DEALING_GLOBAL. This job is number shard_index of
     *  shard_count, which is 0 for no sharding. */
    int shard_index;
    int shard_count;
    /** Where batches' arrays of nodes, edges and rows come from. They are reused, so steady work
     *  allocates none. It must work until the loader and all those arrays are gone. */
    const rh_allocator *allocator;
    /** Room that the caller has for rows of its own, as on a GPU. The loader chooses the nodes most
     *  likely to be sampled, and neither fetches nor delivers their stored attributes. See
     *  rh_loader_cached_ids(). */
    size_t caller_cache_bytes;
    /** These three are for whole graphs with RH_DEALING_GLOBAL. A batch ends before the graph that
     *  would take it past batch_size graphs, or past one of these budgets that is not 0. So epochs
     *  may differ in their steps. A graph that is over a budget by itself gives RH_ERR_LIMIT. */
    size_t max_nodes;
    size_t max_edges;
    /** Share out each step's graphs anew, in equal numbers, so that ranks have nearly equal nodes.
     */
    bool balance;
    bool reserved[7];
} rh_loader_options;

/** How far a loader has come, in batches delivered. This struct is fixed, and can be saved. */
typedef struct rh_position {
    uint64_t epoch;
    uint64_t batches; /**< Over all ranks. */
    uint64_t layout;  /**< A digest of whatever the epoch's batches depend on. */
} rh_position;

/** Fill in the defaults; size is sizeof *options. Local. */
RH_API void rh_loader_options_init(rh_loader_options *options, size_t size);

/** Deal the seeds, and fill the cache if there is one.
 *  Collective; options must match, apart from prefetch, threads and a rank's own seeds. */
RH_API rh_status rh_loader_create(rh_graph *graph, const rh_loader_options *options,
                                  rh_loader **out);

/** Stop and free a loader, at any point of an epoch. Collective. Batches stay valid.
 *  @return If another rank starts an epoch instead, RH_ERR_MISMATCH or the failure of its
 *          arguments. The loader is then kept. Where requests are independent, a loader whose
 *          epoch is over waits for no other rank. */
RH_API rh_status rh_loader_destroy(rh_loader **loader);

/** Give up a loader without communicating, as a finaliser must. Local. Once every rank has, it is
 *  freed when the next loader is created, or with the world. A solo one is freed at once. */
RH_API void rh_loader_abandon(rh_loader **loader);

/** The steps in a whole epoch, the same on every rank. With max_nodes or max_edges, they are those
 *  of the epoch begun last, or at first of epoch 0. Local. */
RH_API int64_t rh_loader_steps(const rh_loader *loader);

/** The steps in any one epoch. With max_nodes or max_edges, it takes a pass over the seeds. Local.
 */
RH_API int64_t rh_loader_epoch_steps(const rh_loader *loader, uint64_t epoch);

/** The nodes of a type, in ascending order, whose rows the caller is to keep for
 *  caller_cache_bytes. They are valid as long as the loader. Local. */
RH_API rh_status rh_loader_cached_ids(const rh_loader *loader, const char *node_type,
                                      const rh_id **ids, size_t *count);

/** List the batches of all later epochs, in place of those that batch_size gives, and leave any
 *  epoch under way. Batch n has the seeds whose places among the loader's seeds are
 *  indices[offsets[n]] up to indices[offsets[n + 1]]; all is copied. Collective. With global
 *  dealing, every rank lists the same batches and takes them in turn. With own dealing, each lists
 *  its own.
 *  @return RH_ERR_ARGUMENT with local dealing, shuffle or drop_last; RH_ERR_RANGE for an index. */
RH_API rh_status rh_loader_set_batches(rh_loader *loader, const int64_t *indices,
                                       const int64_t *offsets, size_t count);

/** Begin an epoch at a step, leaving any epoch under way. Collective; arguments must match. */
RH_API rh_status rh_loader_start(rh_loader *loader, uint64_t epoch, int64_t step);

/** Take the next batch, or NULL at the epoch's end. Collective. If a batch fails, every rank gets
 *  all earlier ones, and then the same error, until the next start. A NULL out fails on this rank
 *  alone, and takes no batch.
 *  A created attribute's rows are those last written before this call, however early the batch was
 *  prefetched. So where rh_attr_put() is collective, all ranks must make their puts to the batch's
 *  attributes between the same two calls of this, and leave an epoch with puts at the same step.
 *  @return RH_ERR_CANCELLED if another rank has left the epoch. */
RH_API rh_status rh_loader_next(rh_loader *loader, rh_batch **out);

/** The position after the last batch delivered; after an epoch's last, the start of the next
 *  epoch. Local. */
RH_API rh_position rh_loader_position(const rh_loader *loader);

/** Continue from a saved position, in place of rh_loader_start(). Collective.
 *  @return RH_ERR_MISMATCH in mid-epoch if the batches would differ from the saved loader's. With
 *          RH_DEALING_GLOBAL, the numbers of ranks and parts make no difference. */
RH_API rh_status rh_loader_resume(rh_loader *loader, const rh_position *position);

#ifdef __cplusplus
}
#endif

#endif
