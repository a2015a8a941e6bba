/** @file
 *  The ranks of a job: their roles, deadlines and barriers. */
#ifndef RANKHOP_WORLD_H
#define RANKHOP_WORLD_H

#include <mpi.h>
#include <rankhop/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_world rh_world;

/** As a number of seconds: wait as long as the world's deadline. 0 means no deadline. */
#define RH_DEFAULT_TIMEOUT (-1.0)

typedef enum rh_role {
    RH_ROLE_AUTO = 0,    /**< Compute if any rank joins as storage, and otherwise both. */
    RH_ROLE_STORAGE = 1, /**< Holds parts and serves. */
    RH_ROLE_COMPUTE = 2, /**< Holds none, and asks. */
    RH_ROLE_BOTH = 3
} rh_role;

/** The deadlines of a rank. Each runs only while its caller waits. */
typedef enum rh_timeout {
    RH_TIMEOUT_WAIT = 0, /**< Any wait but the two below. */
    RH_TIMEOUT_OPEN = 1, /**< Opening, building or saving a graph; syncing a saved attribute. */
    RH_TIMEOUT_CALL = 2  /**< A remote call. */
} rh_timeout;

typedef struct rh_world_options {
    size_t struct_size;
    /** The name of this role's group; NULL for "storage", "compute" or "worker". */
    const char *group;
    double timeout;      /**< Seconds for RH_TIMEOUT_WAIT; 180. */
    double open_timeout; /**< Seconds for RH_TIMEOUT_OPEN; 3600. */
    double call_timeout; /**< Seconds for RH_TIMEOUT_CALL; 300. */
    /** The bytes that a rank moves in one round of an exchange; 0 to suit the number of ranks.
     *  The least that any rank sets holds for all. */
    size_t round_bytes;
    rh_log_fn log;
    /** Asked about 20 times a second while a caller waits. True ends the wait as a timeout would,
     *  with RH_ERR_CANCELLED. */
    bool (*interrupted)(void *user);
    void *user; /**< Passed to log and interrupted. */
    rh_role role;
    /** If above 0, and role is RH_ROLE_AUTO, the first so many ranks join as storage. */
    int storage_ranks;
    /** Threads that answer requests. A storage rank has at least one, its caller's. Where every
     *  rank has both roles, a value above 0 on all of them makes requests independent. */
    int serving_threads;
    /** Requests that this rank may have in flight to one server; more wait their turn. 64. */
    int max_in_flight;
    /** A file to replace with a trace of every rank's stages, waits and bytes, in the JSON that
     *  Perfetto opens; NULL for none. One rank's setting holds for all, which must see the file. */
    const char *trace;
} rh_world_options;

/** Where a rank stands in its world. Ranks with both roles count as storage and as compute. */
typedef struct rh_world_info {
    rh_role role;    /**< Never RH_ROLE_AUTO. */
    int rank;        /**< Within the role. */
    int size;        /**< Ranks in the role. */
    int global_rank; /**< In the communicator that the world was created from. */
    int global_size;
    int local_rank; /**< Among the ranks of this role on this host. */
    int local_size;
    int storage_ranks;
    int compute_ranks;
    int storage_hosts;
    int compute_hosts;
    /** Whether lookups and sampling are Local calls, which no other rank need join. */
    bool independent;
    const char *group; /**< The group name of this rank's role. */
    const char *storage_group;
    const char *compute_group;
    const char *worker; /**< GROUP-RANK. */
    const char *host;
    /** This rank's share of the cores that it may run on, among the ranks that may run on them too.
     *  At least 1. */
    int cores;
} rh_world_info;

/** Fill in the defaults; size is sizeof *options. Local. */
RH_API void rh_world_options_init(rh_world_options *options, size_t size);

/** Form a world from the ranks of comm, which it duplicates. The caller starts and ends MPI.
 *  Collective over comm. Threads, prefetching included, need MPI_THREAD_MULTIPLE.
 *  @return RH_ERR_ARGUMENT if no rank stores, none computes, or the roles do not fit together. */
RH_API rh_status rh_world_create(MPI_Comm comm, const rh_world_options *options, rh_world **out);

/** rh_world_create() for a communicator's Fortran handle. Collective. */
RH_API rh_status rh_world_create_fortran(MPI_Fint comm, const rh_world_options *options,
                                         rh_world **out);

/** Stop every thread and leave the world. Its handles remain, but calls that communicate fail.
 *  Collective over all ranks. Where requests are independent, a compute rank leaves without
 *  waiting for the others, and a rank that serves goes on until every client has left. */
RH_API rh_status rh_world_shutdown(rh_world *world);

/** Shut the world down if it is active, and free it with every graph, sampler, loader and request
 *  still open on it. Batches stay valid. Collective, as rh_world_shutdown(). */
RH_API rh_status rh_world_destroy(rh_world **world);

/** False once the world is shut down or broken. Local. */
RH_API bool rh_world_is_active(const rh_world *world);

/** Where this rank stands; valid as long as the world. Local. */
RH_API const rh_world_info *rh_world_describe(const rh_world *world);

/** The name GROUP-RANK of a rank within a role, or NULL if there is no such rank. Local. */
RH_API const char *rh_world_worker(const rh_world *world, rh_role role, int rank);

/** A communicator of the ranks that share this one's role, for the caller's own use, such as
 *  summing gradients. The world frees it at shutdown. Local. */
RH_API MPI_Comm rh_world_comm(const rh_world *world);

/** Read or set one of this rank's deadlines, in seconds; 0 for none. Local. */
RH_API double rh_world_timeout(const rh_world *world, rh_timeout which);
RH_API rh_status rh_world_set_timeout(rh_world *world, rh_timeout which, double seconds);

/** Wait for every rank that shares this one's role. Collective.
 *  @param[in] seconds The deadline, or RH_DEFAULT_TIMEOUT.
 *  @return RH_ERR_TIMEOUT, which breaks the world: a pending collective cannot be cancelled. */
RH_API rh_status rh_world_barrier(rh_world *world, double seconds);

/** Gather one value from every rank that shares this one's role. Collective; bytes must match.
 *  @param[in]  seconds As for rh_world_barrier().
 *  @param[out] all     size times bytes, in rank order. */
RH_API rh_status rh_world_all_gather(rh_world *world, const void *value, size_t bytes,
                                     double seconds, void *all);

/** Take the place of whichever collective call the other ranks are making on this world, or on its
 *  graphs and samplers, and make it fail. This shares a failure that a caller or a binding finds
 *  on one rank before it can make that call. Collective.
 *  @return The status of the lowest rank that failed, with its message. */
RH_API rh_status rh_world_refuse(rh_world *world, rh_status status, const char *message);

/** Start answering remote calls and requests for the graphs opened so far. Local.
 *  On a storage rank it returns when the last client has left, with no deadline. On any other it
 *  returns at once, and the rank's first barrier or remote call implies it.
 *  @return RH_ERR_BROKEN if a client left after its own world broke. */
RH_API rh_status rh_world_serve(rh_world *world);

#ifdef __cplusplus
}
#endif

#endif
