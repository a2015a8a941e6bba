/** @file
 *  Where a rank's time and traffic go. */
#ifndef RANKHOP_COUNTERS_H
#define RANKHOP_COUNTERS_H

#include <rankhop/world.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Running totals over all of a rank's threads. Later versions may add more at the end. */
typedef enum rh_counter {
    RH_COUNTER_SAMPLE_SECONDS = 0,       /**< Drawing neighbours and numbering nodes. */
    RH_COUNTER_GATHER_SECONDS = 1,       /**< Copying rows. */
    RH_COUNTER_TRANSFER_SECONDS = 2,     /**< Moving requests and replies. */
    RH_COUNTER_PEER_WAIT_SECONDS = 3,    /**< Waiting for other ranks to arrive or answer. */
    RH_COUNTER_TRAINER_WAIT_SECONDS = 4, /**< Keeping the caller of rh_loader_next() waiting. */
    RH_COUNTER_LOCAL_ROWS = 5,
    RH_COUNTER_CACHED_ROWS = 6,
    RH_COUNTER_REMOTE_ROWS = 7,
    RH_COUNTER_BYTES_SENT = 8, /**< Requests and replies; handshakes aside. */
    RH_COUNTER_BYTES_RECEIVED = 9,
    RH_COUNTER_MESSAGES = 10,   /**< Requests and replies sent. */
    RH_COUNTER_ROUNDS = 11,     /**< Calls of MPI_Alltoallv, or their sparse equivalent. */
    RH_COUNTER_HANDSHAKES = 12, /**< Exchanges of sizes and errors, which open a step. */
    RH_COUNTER_BATCHES = 13,
    RH_COUNTER_SCANNED_EDGES = 14 /**< In-edges read here, to draw, test or index them. */
} rh_counter;

/** The counters of all the ranks in a role. */
typedef struct rh_summary {
    int counter_count;
    /** The rank, within the role, that the others wait for: the one that itself waited least.
     *  Waits outside the library count only if they are passed to rh_world_add_stage().
     *  Where others could change the answer, rank 0 logs a warning, once. */
    int slowest_rank;
    const char *slowest_host;
    const double *sum; /**< Indexed by rh_counter. */
    const double *max;
} rh_summary;

/** A counter's name, such as "remote_rows", or NULL past the last. Local. */
RH_API const char *rh_counter_name(rh_counter counter);

/** This rank's total since the world was created or its counters were reset. Local. */
RH_API double rh_world_counter(const rh_world *world, rh_counter counter);

/** Record a stage of the caller's own that has just ended, for the trace if there is one. Local.
 *  @param[in] waited Whether it was a wait for other ranks, as a gradient all-reduce is. It is then
 *                    added to RH_COUNTER_PEER_WAIT_SECONDS. Without this, ranks that an all-reduce
 *                    keeps in step look alike, and slowest_rank says nothing of their trainers. */
RH_API void rh_world_add_stage(rh_world *world, const char *name, double seconds, bool waited);

/** Set this rank's counters to 0. Local. */
RH_API void rh_world_reset_counters(rh_world *world);

/** Gather the counters of the ranks that share this one's role. Collective.
 *  @param[out] out Valid until the next summary or the world's end. */
RH_API rh_status rh_world_summarize(rh_world *world, const rh_summary **out);

#ifdef __cplusplus
}
#endif

#endif
