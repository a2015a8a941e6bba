/* A server's side of retrieval: scoring some queries against all the rows of the parts whose first
 * holder it is. */
#ifndef RH_STORE_SCAN_H
#define RH_STORE_SCAN_H

#include "store/mutable/mutable_attr.h"

/* The request's rows only count its queries. Its extra bytes are an rh_i_scan_args, an
 * rh_i_scan_query for each query, the ids to leave out, and the vectors. For each query the reply
 * has k rh_i_scored, in no order; or if k is 0, an rh_i_tally. */
extern const rh_i_op rh_i_op_scan;

typedef struct rh_i_scan_args {
    rh_i_mutable_key key;
    int32_t index; /* Of a stored attribute, or -1. */
    int32_t dtype;
    uint64_t k;
} rh_i_scan_args;

typedef struct rh_i_scan_query {
    uint64_t position;     /* In the caller's list, for messages. */
    uint64_t excluded_end; /* Its ids follow the query before's. They rise, and are the server's. */
    double bar;            /* The score to count against. */
} rh_i_scan_query;

typedef struct rh_i_scored {
    rh_id id;     /* RH_I_NO_NODE where there are too few. */
    double score; /* A float; so wide that nothing is padding. */
} rh_i_scored;

#define RH_I_NO_NODE INT64_MAX

typedef struct rh_i_tally {
    int64_t higher, equal;
} rh_i_tally;

static inline bool rh_i_scored_beats(rh_i_scored a, rh_i_scored b)
{
    return a.score > b.score || (a.score == b.score && a.id < b.id);
}

/* The best k so far form a heap with the worst first, which starts full of RH_I_NO_NODE. */
void rh_i_best_clear(rh_i_scored *best, size_t k);
void rh_i_best_offer(rh_i_scored *best, size_t k, rh_i_scored offered);

/* Turn the heap into a list with the best first. */
void rh_i_best_sort(rh_i_scored *best, size_t k);

/* The bits that a scan gives. */
float rh_i_inner_product(const float *query, const float *row, size_t width);

rh_status rh_i_score_is_nan(size_t query, rh_id id);

#endif
