/* The uniformly random batches of ids that a lookup job cycles through. */
#ifndef BENCH_IDS_H
#define BENCH_IDS_H

#include <rankhop.h>

typedef struct bench_ids {
    rh_id *pool; /* For the caller to free. */
    size_t batch;
    size_t count; /* A multiple of batch. */
    size_t next;
} bench_ids;

/* Draw ids below bound, different for each rank. */
rh_status bench_ids_draw(bench_ids *ids, size_t batch, int64_t bound, int rank);

const rh_id *bench_ids_next(bench_ids *ids);

#endif
