/* A few threads that help their caller through a list of tasks, and sleep in between. */
#ifndef RH_BASE_CREW_H
#define RH_BASE_CREW_H

#include "base/status.h"

typedef struct rh_i_crew rh_i_crew;

/* lane is the thread that runs the task: 0 for the caller, and below the crew's size. */
typedef rh_status (*rh_i_task_fn)(void *user, int lane, size_t task);

/* size counts the caller. Threads start when first needed, and never call MPI.
 * Below, a NULL crew is the caller alone. */
rh_status rh_i_crew_create(int size, rh_i_crew **out);
void rh_i_crew_destroy(rh_i_crew **crew);

int rh_i_crew_size(const rh_i_crew *crew);

/* Run tasks 0 to count - 1, and return the failure of the lowest that failed. One caller at a
 * time. It takes tasks too, so a thread that is slow to wake, or cannot start, delays nothing. */
rh_status rh_i_crew_run(rh_i_crew *crew, rh_i_task_fn run, void *user, size_t count);

#endif
