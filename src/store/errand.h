/* An errand asks the owners about items: it sorts them by part, keeps those that this rank can
 * answer for, and sends the rest to the parts' holders in waves of about round_bytes.
 *
 * The caller adds groups of items, such as one for each edge type, and then sees them as runs.
 * Every item is in exactly one run, and runs come in no fixed order. */
#ifndef RH_STORE_ERRAND_H
#define RH_STORE_ERRAND_H

#include "store/service.h"

typedef struct rh_i_group {
    rh_i_kind kind;
    int type;         /* Whose rows the items are, or RH_I_NO_TYPE. For in-edges, the targets'. */
    size_t count;     /* At most UINT32_MAX. */
    const rh_id *ids; /* Nodes of that type, which are checked; or NULL, and then: */
    const rh_i_address *addresses; /* Places that exist; RH_I_NOWHERE leaves an item out. */
    size_t item_bytes;             /* What an item is expected to add to question and answer. */
} rh_i_group;

/* Items of one group and one part; never none. */
typedef struct rh_i_run {
    size_t group; /* Numbered from 0 in each pass, in the order added. */
    int part;
    size_t count;
    const uint32_t *items; /* Positions in the group, rising. */
    rh_i_ids rows;         /* Each item's row in the part. */
} rh_i_run;

static inline rh_i_ids rh_i_run_items(const rh_i_run *run)
{
    return (rh_i_ids){run->items, false};
}

/* As the steps of an ask. */
typedef struct rh_i_errand_steps {
    /* Call rh_i_errand_add() for each group of a pass. */
    rh_status (*plan)(void *user, int pass);
    /* Append what the handler needs besides the rows, which travel anyway. May be NULL. */
    rh_status (*pack)(void *user, const rh_i_run *run, rh_i_buffer *request);
    /* Take the handler's answer, of any size and aligned to 8 bytes. May be NULL. */
    rh_status (*unpack)(void *user, const rh_i_run *run, rh_i_bytes answer);
    /* Do a run of this rank's own, from graph->parts[run->part]. If NULL, such runs go to
     * rh_i_errand_relay(), or if the handler may ask other servers, to this rank's server. */
    rh_status (*work)(void *user, const rh_i_run *run);
    bool unpack_can_fail;
    bool nested;
} rh_i_errand_steps;

/* Zeroed means ready. Set the first fields before each run. Reusing one allocates nothing. */
typedef struct rh_i_errand {
    rh_graph *graph;
    const rh_i_errand_steps *steps;
    void *user;
    int passes; /* The same on every rank; 0 counts as 1. */

    /* The rest is private. */
    rh_i_buffer items, rows;   /* Of every group, sorted by part. */
    rh_i_buffer bundles;       /* The items of each group and part. */
    rh_i_buffer queues;        /* The bundles for each server, and last this rank's own. */
    rh_i_buffer located, ends; /* For sorting one group. */
    rh_i_buffer request, reply, scratch; /* For answering this rank's own questions. */
    size_t group_count;
    size_t busy_servers;
    uint64_t turn;
} rh_i_errand;

/* RH_ERR_LIMIT if a group cannot have so many items. */
rh_status rh_i_errand_check_count(size_t count);

/* Only from the plan step. The group and its arrays are not needed afterwards. */
rh_status rh_i_errand_add(rh_i_errand *errand, const rh_i_group *group);

/* Only from the work step: take the run at hand through pack, the handler and unpack like
 * any other, without touching MPI. */
rh_status rh_i_errand_relay(rh_i_errand *errand);

/* As rh_i_ask_run(). The graph's digest is mixed into the signature. If status is a failure, errand
 * may be NULL. */
rh_status rh_i_errand_run(rh_i_errand *errand, rh_i_channel *channel, rh_i_signature signature,
                          rh_status status);

/* Run one pass without any exchange. Local. This rank must be able to answer for every item. */
rh_status rh_i_errand_run_here(rh_i_errand *errand);

/* The same as an ask, for rh_i_ask_begin(). Its user is the errand. */
rh_i_ask rh_i_errand_ask(rh_i_errand *errand, rh_i_signature signature);

void rh_i_errand_free(rh_i_errand *errand);

#endif
