#include "glue.h"

bool glue_mpi_started(void)
{
    int started = 0;
    MPI_Initialized(&started);
    return started;
}

bool glue_mpi_finished(void)
{
    int finished = 0;
    MPI_Finalized(&finished);
    return finished;
}

bool glue_mpi_start(void)
{
    int level = 0;
    return MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) == MPI_SUCCESS;
}

void glue_mpi_finish(void)
{
    MPI_Finalize();
}

void glue_mpi_abort(int exit_status)
{
    MPI_Abort(MPI_COMM_WORLD, exit_status);
}

int glue_mpi_size(void)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

int glue_mpi_everyone(void)
{
    return MPI_Comm_c2f(MPI_COMM_WORLD);
}

const char *glue_mpi_library(void)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(text, &length);
    return text;
}

rh_status glue_world_create(int comm, const rh_world_options *options, rh_world **out)
{
    return rh_world_create(MPI_Comm_f2c(comm), options, out);
}

int glue_world_comm(const rh_world *world)
{
    return MPI_Comm_c2f(rh_world_comm(world));
}
