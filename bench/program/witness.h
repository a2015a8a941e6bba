/* A sample of the rows that were delivered while timing, to compare with the files afterwards. */
#ifndef BENCH_WITNESS_H
#define BENCH_WITNESS_H

#include <rankhop.h>

/* The latest rows kept of one attribute. */
typedef struct bench_witness {
    const rh_attr_info *attr;
    size_t room;
    size_t kept; /* Ever; the oldest are overwritten. */
    rh_id *ids;
    char *rows;
    uint64_t random;
} bench_witness;

/* Free it even after a failure. */
rh_status bench_witness_init(bench_witness *witness, const rh_attr *attr);
void bench_witness_free(bench_witness *witness);

/* Keep a few of a step's rows, at a small fraction of the step's cost. */
void bench_witness_keep(bench_witness *witness, const rh_id *ids, const void *rows, size_t count);

/* Each rank maps the data set at path in a world of its own, which involves no exchange, cache or
 * loader, and compares. Collective, so that no rank reports a figure that another found wrong.
 * checked receives the number of rows compared over all ranks. */
rh_status bench_witness_check(rh_world *world, const char *path, const bench_witness *witnesses,
                              size_t count, double *checked);

#endif
