/* The seeds that a rank draws its batches from, by rising position in the seed list. */
#ifndef RH_LOADER_SEED_LIST_H
#define RH_LOADER_SEED_LIST_H

#include "loader/schedule.h"
#include "loader/seed_spec.h"
#include "world/coll/channel.h"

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
