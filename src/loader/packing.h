/* Even work on whole graphs: an epoch's batches, packed to a budget and shared out among ranks.
 * Every rank has all the seeds and all the sizes, and so lists the same batches with no message. */
#ifndef RH_LOADER_PACKING_H
#define RH_LOADER_PACKING_H

#include "loader/balance.h"
#include "loader/seed_list.h"

/* Zeroed means that batches are cut from the shuffle as usual. The pointers are borrowed. */
typedef struct rh_i_packing {
    const rh_i_collator *graphs;
    const rh_i_seed_list *list;
    const rh_i_schedule *schedule;
    rh_i_extent budget;
    bool balance;

    uint64_t shared; /* The batches below this one are shared out, or skipped. */
    rh_i_buffer sizes;
    rh_i_balancer balancer;
} rh_i_packing;

/* Refuse the options that a loader cannot have with whole graphs, or without them. */
rh_status rh_i_packing_check(const rh_loader_options *options, bool whole_graphs);

/* Append the lines by which ranks compare these options. */
rh_status rh_i_packing_describe(const rh_loader_options *options, rh_i_buffer *settings);

/* Complete a packing whose pointers are set, or zero it if the options need none, and mix what its
 * batches depend on into *layout. RH_ERR_LIMIT names a graph that is over the budget. Local, but
 * every rank gets the same status. */
rh_status rh_i_packing_init(rh_i_packing *self, const rh_loader_options *options, uint64_t *layout);

/* An epoch's batches and steps, before any are shared out. A budget takes a pass over the seeds. */
size_t rh_i_packing_count(const rh_i_packing *self, uint64_t epoch, int64_t *steps);

/* Fill a zeroed list, which is to be freed in any case. The batches below skipped take no part in
 * their step. *most gets the graphs in the fullest batch. */
rh_status rh_i_packing_list(rh_i_packing *self, uint64_t epoch, uint64_t skipped,
                            rh_i_batch_list *out, size_t *most);

/* With balance, share out one step of the list made last, unless that is done. Steps come in order,
 * as their batches are made, so that the work is the prefetch thread's. No batch outgrows *most. */
rh_status rh_i_packing_share(rh_i_packing *self, int64_t step, rh_i_batch_list *batches);

void rh_i_packing_free(rh_i_packing *self);

#endif
