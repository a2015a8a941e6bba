/** @file
 *  Cutting a graph into part files. Only rh_partition_run_parallel() needs MPI, and every
 *  other call is Local. */
#ifndef RANKHOP_PARTITION_H
#define RANKHOP_PARTITION_H

#include <rankhop/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_partition rh_partition;
struct rh_world;

/** One of the job's options. `rankhop partition` offers each as --NAME. */
typedef struct rh_partition_option {
    const char *name;
    const char *value; /**< What the value looks like, such as "K"; NULL for a switch. */
    const char *help;
} rh_partition_option;

/** A report from a running job: progress, or a notice about the input. */
typedef struct rh_partition_event {
    const char *stage;  /**< What the job is doing, such as "writing parts". */
    int64_t done;       /**< Work done in this stage. */
    int64_t total;      /**< All its work, or 0 if unknown. */
    const char *notice; /**< What was assumed, skipped or changed; NULL for plain progress. */
} rh_partition_event;

/** Called often, on the thread that runs the job. Returning false cancels it. */
typedef bool (*rh_partition_fn)(void *user, const rh_partition_event *event);

/** A stream of record batches, as Arrow's C stream interface defines it. */
struct ArrowArrayStream;

/** Opens a Parquet or Arrow file as a stream, which the job then releases. Called on the thread
 *  that runs the job. Returns NULL, or else the cause of a failure, which the job copies. */
typedef const char *(*rh_partition_open_fn)(void *user, const char *path,
                                            struct ArrowArrayStream *out);

/** Make a job with no input and the default options, and free one. */
RH_API rh_status rh_partition_create(rh_partition **out);
RH_API void rh_partition_destroy(rh_partition **job);

/** The options by index, or NULL past the end. */
RH_API const rh_partition_option *rh_partition_option_at(int index);

/** Set an option, such as "parts" to "4", or add a file, such as "edges" to "ratings.csv".
 *  @param[in] value NULL for a switch.
 *  @return RH_ERR_NOT_FOUND for an unknown option, RH_ERR_ARGUMENT for a bad value. */
RH_API rh_status rh_partition_set(rh_partition *job, const char *option, const char *value);

/** Add all that a path holds: named arrays, an OGB folder, an edge list or a rankhop data set. */
RH_API rh_status rh_partition_add_path(rh_partition *job, const char *path);

/** Add an array from memory, named as in a folder of arrays: "edge_index", "user.x", "train_idx".
 *  @param[in] shape ndim extents of the whole array.
 *  @param[in] data  In C order; borrowed until the job is destroyed. */
RH_API rh_status rh_partition_add_array(rh_partition *job, const char *name, rh_dtype dtype,
                                        int ndim, const int64_t *shape, const void *data);

/** Add an array of times as rh_partition_add_array() does, and record their unit. */
RH_API rh_status rh_partition_add_times(rh_partition *job, const char *name, rh_time_unit unit,
                                        int ndim, const int64_t *shape, const int64_t *times);

/** Add a table of typed columns, whose name then stands for a file in one option, such as "edges".
 *  @param[in,out] stream Moved into the job, unless this fails. It is read once, a batch at a time,
 *                        and its arrays are trusted to be valid. */
RH_API rh_status rh_partition_add_table(rh_partition *job, const char *name,
                                        struct ArrowArrayStream *stream);

/** Say how to open Parquet and Arrow files, which are otherwise refused. */
RH_API rh_status rh_partition_set_opener(rh_partition *job, rh_partition_open_fn open_table,
                                         void *user);

/** Give the part of each node of a type, as the option "map" does from a file.
 *  @param[in] parts count values; borrowed until the job is destroyed. */
RH_API rh_status rh_partition_add_map(rh_partition *job, const char *type, const int64_t *parts,
                                      size_t count);

/** Write the data set to the folder out. On failure, whatever was at out is unchanged.
 *  METIS, when used, runs on a thread of its own, which finishes even if the job is cancelled. It
 *  may print, handles SIGABRT meanwhile, and sets the state of rand().
 *  @param[in] callback May be NULL.
 *  @return RH_ERR_EXISTS if out exists, unless "force" is set and it is a rankhop data set. */
RH_API rh_status rh_partition_run(rh_partition *job, const char *out, rh_partition_fn callback,
                                  void *user);

/** Write the data set with all the ranks of this one's role, which must share a file system. They
 *  share the reading and the writing, and "memory" is that of each. With the same owners, the data
 *  set holds what rh_partition_run() writes. Its waits have RH_TIMEOUT_OPEN.
 *  Collective. Every rank's job must have the same options and inputs, in the same order; an array
 *  from memory is whole on each. Tables from memory and pipes are refused.
 *  PT-Scotch, when used, runs on a thread of its own, and may print. It cannot be stopped, so a
 *  failure or a cancellation meanwhile breaks the world, and the caller should abort the job.
 *  @param[in] callback May be NULL. Only rank 0 gets notices, and any rank may cancel. */
RH_API rh_status rh_partition_run_parallel(rh_partition *job, struct rh_world *world,
                                           const char *out, rh_partition_fn callback, void *user);

/** The options of an update by index, or NULL past the end. rh_partition_set() takes these too. */
RH_API const rh_partition_option *rh_partition_update_option_at(int index);

/** Add the job's input to the data set in the folder path, and make the changes that its options
 *  ask for. Ids, keys, owners and class numbers stay, and new ones follow them. All changes appear
 *  at once, and after a failure none does. A graph that is open keeps what it opened.
 *  Adding a node, an edge or a type writes every part anew; other changes write only their arrays.
 *  @param[in] callback May be NULL.
 *  @return RH_ERR_EXISTS for input that would replace what is stored, unless "replace" is set;
 *          RH_ERR_STATE if another job is changing the data set, or has done so meanwhile. */
RH_API rh_status rh_partition_update(rh_partition *job, const char *path, rh_partition_fn callback,
                                     void *user);

#ifdef __cplusplus
}
#endif

#endif
