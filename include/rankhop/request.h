/** @file
 *  Waiting for work that was begun earlier. */
#ifndef RANKHOP_REQUEST_H
#define RANKHOP_REQUEST_H

#include <rankhop/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A lookup or remote call in progress. It advances only inside rankhop calls. Collective
 *  requests finish in the order begun, whichever is awaited first. */
typedef struct rh_request rh_request;

/** Finish a request under the world's deadline, return its status, and free it. Local, but a
 *  collective request ends only as every rank advances it: by a wait, a test, or a later
 *  collective call on the world, its graphs or its samplers. A loader's calls do not. */
RH_API rh_status rh_wait(rh_request **request);

/** As rh_wait(), with a deadline of its own in seconds; 0 for none. Local. After a timeout, the
 *  library never touches the request's output again. A collective request's timeout breaks the
 *  world. */
RH_API rh_status rh_wait_for(rh_request **request, double seconds);

/** Advance a request without waiting. Once done, it is freed and its status returned. Local. */
RH_API rh_status rh_test(rh_request **request, bool *done);

#ifdef __cplusplus
}
#endif

#endif
