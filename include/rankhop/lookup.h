/** @file
 *  Fetching rows by id, wherever they are held. */
#ifndef RANKHOP_LOOKUP_H
#define RANKHOP_LOOKUP_H

#include <rankhop/graph.h>
#include <rankhop/request.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One attribute's share of a lookup. This struct is fixed. */
typedef struct rh_fetch {
    const rh_attr *attr;
    const rh_id *ids; /**< Repeats are allowed. */
    size_t count;
    void *rows; /**< Receives count rows, in the order of ids. */
} rh_fetch;

/** Fetch the rows of count nodes or edges, in the order of ids.
 *  Collective, and attr must match; Local where requests are independent.
 *  @return RH_ERR_RANGE, naming the id, after which the world is still usable.
 *  Cost: one exchange, whose rows stream back in rounds; edge ids take one more. */
RH_API rh_status rh_lookup(const rh_attr *attr, const rh_id *ids, size_t count, void *rows);

/** Fetch several attributes of one graph in one exchange. Collective or Local, as rh_lookup(). */
RH_API rh_status rh_lookup_many(const rh_fetch *fetches, size_t count);

/** Begin rh_lookup(); Collective or Local as that is. ids and rows are borrowed until the request
 *  is done, and a bad id is reported then. */
RH_API rh_status rh_lookup_begin(const rh_attr *attr, const rh_id *ids, size_t count, void *rows,
                                 rh_request **request);

/** Begin rh_lookup_many(); Collective or Local as that is. The list is copied; its ids and rows
 *  are borrowed. */
RH_API rh_status rh_lookup_many_begin(const rh_fetch *fetches, size_t count, rh_request **request);

/** Fetch rows that this rank holds, without communicating. Local.
 *  @return RH_ERR_RANGE for an id that is held elsewhere. */
RH_API rh_status rh_lookup_local(const rh_attr *attr, const rh_id *ids, size_t count, void *rows);

#ifdef __cplusplus
}
#endif

#endif
