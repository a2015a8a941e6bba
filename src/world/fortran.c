#include <rankhop/world.h>

rh_status rh_world_create_fortran(MPI_Fint comm, const rh_world_options *options, rh_world **out)
{
    return rh_world_create(MPI_Comm_f2c(comm), options, out);
}
