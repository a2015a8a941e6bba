/* The calls that involve MPI's own types, which differ from one MPI to the next. A communicator
 * crosses as its Fortran handle. */
#ifndef RANKHOP_PYTHON_GLUE_H
#define RANKHOP_PYTHON_GLUE_H

#include <rankhop.h>

bool glue_mpi_started(void);
bool glue_mpi_finished(void);

/* Start MPI, asking for full thread support. */
bool glue_mpi_start(void);
void glue_mpi_finish(void);
void glue_mpi_abort(int exit_status);

/* The size and handle of the communicator of all ranks. */
int glue_mpi_size(void);
int glue_mpi_everyone(void);

/* MPI's description of itself, valid until the next call. MPI need not have started. */
const char *glue_mpi_library(void);

rh_status glue_world_create(int comm, const rh_world_options *options, rh_world **out);
int glue_world_comm(const rh_world *world);

#endif
