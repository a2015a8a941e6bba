/* Rejection sampling in rounds, for tests that need an exchange. Each slot settles on its first
 * attempt that passes, or else on its last, however the attempts are spread over rounds. */
#ifndef RH_SAMPLE_RETRY_H
#define RH_SAMPLE_RETRY_H

#include "world/coll/channel.h"

typedef struct rh_i_attempt {
    uint32_t slot;
    uint32_t number; /* From 0 in each slot. */
} rh_i_attempt;

/* Zeroed before its first start. */
typedef struct rh_i_retry {
    size_t count; /* The attempts of this round. */
    const rh_i_attempt *attempts;
    bool *passed; /* For each; true until the caller says otherwise. */
    size_t settled_count;
    const size_t *settled; /* The attempts that the round's slots settled on. */

    uint32_t limit;
    rh_i_buffer waiting; /* The next attempt of each open slot. */
    rh_i_buffer round;
} rh_i_retry;

/* Begin the first round, which has attempt 0 of every slot. limit matches on every rank. */
rh_status rh_i_retry_start(rh_i_retry *retry, size_t slots, uint32_t limit);

/* Read passed, and set settled. */
void rh_i_retry_judge(rh_i_retry *retry);

/* Begin another round, and set *more, if any rank has an open slot. */
rh_status rh_i_retry_next(rh_i_retry *retry, rh_i_channel *channel, bool *more);

void rh_i_retry_free(rh_i_retry *retry);

#endif
