#include "faults/trial.h"

#include "base/hash.h"

const scene *playing;

bool settle(trial *self, rh_status status, bool shared)
{
    bool fitting = self->kind == HOOK_ALLOCATION ? status == RH_ERR_NOMEM : status == RH_ERR_FORMAT;
    expect(self, status == RH_OK || status == RH_ERR_IO || fitting);
    /* Signed, since MPICH 4.0 takes the maximum of unsigned numbers as if they were. */
    int64_t outcome =
        status == RH_OK ? 0 : (int64_t)(rh_i_hash_text(status, rh_last_error()) >> 1) | 1;
    int64_t extremes[] = {outcome, -outcome};
    MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_INT64_T, MPI_MAX, self->together);
    bool same_on_every_rank = extremes[0] == -extremes[1];
    expect(self, same_on_every_rank || !shared);
    self->failed |= extremes[0] != 0;
    return !self->failed;
}

void note(trial *self, const void *results, size_t bytes)
{
    self->digest = rh_i_hash(self->digest, results, bytes);
}
