/* A lookup under way: the router that moves its rows. */
#ifndef RH_STORE_FETCH_H
#define RH_STORE_FETCH_H

#include "store/lookup/lookup.h"
#include "store/route/router.h"

/* Zeroed means ready. Reusing one allocates nothing. */
typedef struct rh_i_fetching {
    rh_i_router router;
    rh_i_lookup lookup; /* Without its fetches. */
    bool held_only;     /* An id that is held elsewhere is an error. */
    bool asks_directory;

    rh_i_buffer fetches; /* Those with any ids; the ones that share a route are neighbours. */
    rh_i_buffer groups;
    rh_i_buffer addresses;       /* Of every route's ids. */
    rh_i_buffer repeats;         /* Of every route. */
    rh_i_buffer remote, scratch; /* For filtering one route. */
} rh_i_fetching;

/* Make the router ready to run. The fetches are sound; their ids are checked as it runs. */
rh_status rh_i_fetching_start(rh_i_fetching *fetching, const rh_i_lookup *lookup, bool held_only);

void rh_i_fetching_free(rh_i_fetching *fetching);

#endif
