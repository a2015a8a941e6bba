/** @file
 *  Exact retrieval by inner product, over every row of a floating node attribute.
 *
 *  Each call is Collective, and each rank passes its own queries; Local where requests are
 *  independent. A score is summed as RH_FLOAT32 in the order of a row, so results are the same on
 *  any ranks, parts and processors. A score that is NaN, and not left out, is RH_ERR_ARGUMENT. */
#ifndef RANKHOP_TOPK_H
#define RANKHOP_TOPK_H

#include <rankhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Vectors to score against nodes, and pairs to leave out, in any order. This struct is fixed. */
typedef struct rh_queries {
    const float *vectors; /**< count of them, each as long as a row. */
    size_t count;
    const int64_t *excluded_queries; /**< For each pair, a position among the vectors. */
    const rh_id *excluded_ids;       /**< For each pair, a node. */
    size_t excluded_count;
} rh_queries;

/** The k nodes of highest score for each query, best first, and by rising id among equals.
 *  @param[out] scores,ids k for each query. Where nodes run out they end in -INFINITY and -1. */
RH_API rh_status rh_attr_topk(const rh_attr *attr, const rh_queries *queries, size_t k,
                              float *scores, rh_id *ids);

/** For each query, count the nodes that score higher than its target, and the others that score the
 *  same. Its filtered rank is from 1 + higher to 1 + higher + equal. Leaving out the target itself
 *  changes nothing. */
RH_API rh_status rh_attr_rank(const rh_attr *attr, const rh_queries *queries, const rh_id *targets,
                              int64_t *higher, int64_t *equal);

#ifdef __cplusplus
}
#endif

#endif
