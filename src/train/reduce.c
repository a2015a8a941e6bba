#include "train/reduce.h"

#include <math.h>
#include <sched.h>
#include <time.h>

#include "cli/common/number.h"
#include "cli/common/outcome.h"

static const double POLL_SECONDS = 0.002;
static const double LONGEST_NAP_SECONDS = 0.001;

/* MPI advances only while it is polled, but the core is better spent on prefetching. */
static void pause_after(double waited)
{
    const double nap = fmin(waited / 50, LONGEST_NAP_SECONDS);
    if (waited < POLL_SECONDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
}

rh_status reduce_in_time(const rh_world *world, void *values, int count, MPI_Datatype type,
                         MPI_Op operation, const char *what)
{
    const int rank = rh_world_describe(world)->global_rank;
    const double deadline = rh_world_timeout(world, RH_TIMEOUT_WAIT);
    const double began = cli_now();
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    int code = MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operation, rh_world_comm(world),
                              &request);
    while (code == MPI_SUCCESS) {
        const double waited = cli_now() - began;
        code = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (code == MPI_SUCCESS && done)
            return RH_OK;
        if (deadline > 0 && waited > deadline)
            return cli_fail(RH_ERR_TIMEOUT,
                            "rank %d: timed out after %g s waiting for the other ranks' %s; "
                            "--timeout sets the deadline",
                            rank, deadline, what);
        pause_after(waited);
    }
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, cause, &length);
    return cli_fail(RH_ERR_MPI, "rank %d: MPI failed to combine the %s: %s", rank, what, cause);
}
