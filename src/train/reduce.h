/* All-reduces among the compute ranks that cannot hang. */
#ifndef TRAIN_REDUCE_H
#define TRAIN_REDUCE_H

#include <rankhop.h>

/* Combine count values in place, under the world's deadline. what names them in a message.
 * After a failure MPI may still write to them, so they must last until the job is aborted. */
rh_status reduce_in_time(const rh_world *world, void *values, int count, MPI_Datatype type,
                         MPI_Op operation, const char *what);

#endif
