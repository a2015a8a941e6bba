#include "ids.h"

#include <stdlib.h>

#include "measure.h"

/* As many as harness.py draws: too many for their rows to stay in the processor's cache. */
enum { POOL_IDS = 1 << 21 };

rh_status bench_ids_draw(bench_ids *ids, size_t batch, int64_t bound, int rank)
{
    const size_t batches = POOL_IDS / batch > 2 ? POOL_IDS / batch : 2;
    *ids = (bench_ids){calloc(batch, batches * sizeof(rh_id)), batch, batches * batch, 0};
    if (!ids->pool)
        return cli_no_memory();
    uint64_t random = rh_i_random_at((uint64_t)rank, batch);
    for (size_t i = 0; i < ids->count; i++)
        ids->pool[i] = (rh_id)bench_random_below(&random, (uint64_t)bound);
    return RH_OK;
}

const rh_id *bench_ids_next(bench_ids *ids)
{
    const rh_id *batch = ids->pool + ids->next;
    ids->next = (ids->next + ids->batch) % ids->count;
    return batch;
}
