#include "sample/omitted.h"

#include <stdlib.h>

enum { WORD_BITS = 64 };

rh_status rh_i_omitted_index(rh_i_omitted *omitted, int64_t node_count)
{
    if (omitted->ids.size == 0)
        return RH_OK;
    omitted->bits = rh_i_alloc(rh_i_divide_up((size_t)node_count, WORD_BITS), sizeof(uint64_t));
    if (!omitted->bits)
        return RH_ERR_NOMEM;
    const rh_id *ids = rh_i_int64s(&omitted->ids);
    for (size_t i = 0; i < omitted->ids.size / sizeof *ids; i++)
        omitted->bits[ids[i] / WORD_BITS] |= UINT64_C(1) << (ids[i] % WORD_BITS);
    return RH_OK;
}

rh_status rh_i_omitted_filter(const rh_i_omitted *omitted, rh_i_batch_type *type)
{
    if (!omitted->bits)
        return RH_OK;
    size_t count = rh_i_batch_count(type);
    int64_t *positions = rh_i_buffer_reset(&type->fetched, count, sizeof *positions);
    rh_id *ids = rh_i_buffer_reset(&type->fetched_ids, count, sizeof *ids);
    if (!positions || !ids)
        return RH_ERR_NOMEM;
    int64_t kept = 0;
    for (size_t i = 0; i < count; i++) { /* With no branch, since none could be predicted. */
        rh_id id = rh_i_int64s(&type->ids)[i];
        positions[kept] = (int64_t)i;
        ids[kept] = id;
        kept += !(omitted->bits[id / WORD_BITS] >> (id % WORD_BITS) & 1);
    }
    type->nodes.fetched = positions;
    type->nodes.fetched_count = kept;
    return RH_OK;
}

void rh_i_omitted_free(rh_i_omitted *omitted)
{
    rh_i_buffer_free(&omitted->ids);
    free(omitted->bits);
    omitted->bits = NULL;
}
