/* The seeds that a rank draws its batches from, by rising position in the seed list. */
#ifndef RH_LOADER_SEED_LIST_H
#define RH_LOADER_SEED_LIST_H

#include <rankhop/loader.h>

#include "loader/schedule.h"
#include "sample/plan.h"
#include "store/route/route.h"

/* Where a loader's seeds come from: its options, checked and resolved against a graph. */
typedef struct rh_i_seed_spec {
    rh_graph *graph;
    const rh_type_info *type;
    bool given;
    /* The caller's list, borrowed, if given. The types of times and labels are set in any case. */
    rh_seeds seeds;
    /* If not given: the index of the node set or of the edge mask, or -1 for the whole type. */
    int subset;
    const rh_attr *times; /* NULL unless an attribute gives them. */
    const rh_attr *labels;
    size_t time_bytes; /* For each seed; 0 if it has none. */
    size_t label_bytes;
} rh_i_seed_spec;

/* The sampler's options, with the seed type filled in if only the seed set names it. Local. */
rh_status rh_i_seed_spec_sampling(const rh_graph *graph, const rh_loader_options *options,
                                  rh_sampler_options *sampling);

/* Local. */
rh_status rh_i_seed_spec_read(const rh_i_plan *plan, const rh_loader_options *options,
                              rh_i_seed_spec *spec);

/* A digest of the caller's list; 0 if there is none. */
uint64_t rh_i_seed_spec_digest(const rh_i_seed_spec *spec);

/* A seed is a row of numbers: its position in the seed list, its node, and for a link its target.
 * The position of a stored edge is its id. */
enum { RH_I_SEED_POSITION, RH_I_SEED_ID, RH_I_SEED_TARGET };

static inline size_t rh_i_seed_width(const rh_type_info *type)
{
    return type->kind == RH_EDGE ? 3 : 2;
}

enum { RH_I_SCAN_BLOCK = 8192 };

extern const rh_i_op rh_i_op_seeds;

/* The seeds that rank takes among ranks in local dealing, by part. With one rank, that is all.
 * Collective on the channel, and every rank gets the same status. Free *seeds in any case. */
rh_status rh_i_scan_seeds(const rh_i_seed_spec *spec, rh_i_channel *channel, int rank, int ranks,
                          int64_t **seeds, size_t *count);

/* A value of some bytes for each seed. With 0 bytes, there is no such column. */
typedef struct rh_i_seed_column {
    size_t bytes;
    char *values;
    char *picked;
} rh_i_seed_column;

typedef struct rh_i_seed_list {
    const rh_type_info *type;
    size_t count;
    size_t width;
    int64_t *seeds; /* count x width. */
    rh_i_seed_column times;
    rh_i_seed_column labels;

    /* The seeds of one batch. */
    rh_seeds picked;
    int64_t *picked_positions;
    rh_id *picked_ids;
    rh_id *picked_targets;
} rh_i_seed_list;

/* Fill a zeroed list with what rank takes among ranks in local dealing; with one rank, that is
 * every seed. Collective on the channel, and every rank gets the same status. Free the list in
 * any case. */
rh_status rh_i_seed_list_fill(rh_i_seed_list *list, const rh_i_seed_spec *spec,
                              rh_i_channel *channel, int rank, int ranks, size_t batch_size);

void rh_i_seed_list_free(rh_i_seed_list *list);

uint64_t rh_i_seed_list_digest(const rh_i_seed_list *list);

/* Make the picked seeds those of a slice. */
void rh_i_seed_list_pick(rh_i_seed_list *list, const rh_i_epoch *epoch,
                         const rh_i_seed_slice *slice);

#endif
