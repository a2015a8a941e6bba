#include "store/mutable/sums.h"

#include <string.h>

#include "util/random.h"

enum { VECTOR_BYTES = 16, KEYS_AHEAD = 16 };

#define DEFINE_ADD(name, type)                                                                     \
    static void name(size_t bytes, const char *a, const char *b, char *out)                        \
    {                                                                                              \
        typedef type lanes __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));      \
        typedef type single __attribute__((aligned(1), may_alias));                                \
        size_t at = 0;                                                                             \
        for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)                                     \
            *(lanes *)(out + at) = *(const lanes *)(a + at) + *(const lanes *)(b + at);            \
        for (; at < bytes; at += sizeof(single))                                                   \
            *(single *)(out + at) =                                                                \
                (single)(*(const single *)(a + at) + *(const single *)(b + at));                   \
    }

DEFINE_ADD(add_floats, float)
DEFINE_ADD(add_doubles, double)
DEFINE_ADD(add_8_bits, uint8_t)
DEFINE_ADD(add_16_bits, uint16_t)
DEFINE_ADD(add_32_bits, uint32_t)
DEFINE_ADD(add_64_bits, uint64_t)

void rh_i_row_add(rh_dtype dtype, size_t row_bytes, const void *a, const void *b, void *out)
{
    switch (dtype) {
    case RH_FLOAT32: add_floats(row_bytes, a, b, out); break;
    case RH_FLOAT64: add_doubles(row_bytes, a, b, out); break;
    case RH_INT8:
    case RH_UINT8: add_8_bits(row_bytes, a, b, out); break;
    case RH_INT16:
    case RH_UINT16: add_16_bits(row_bytes, a, b, out); break;
    case RH_INT32:
    case RH_UINT32: add_32_bits(row_bytes, a, b, out); break;
    default: add_64_bits(row_bytes, a, b, out);
    }
}

/* A hash of a key, shifted by this, is its slot in a table that count keys fill under half of. */
static unsigned shift_for(size_t count)
{
    return (unsigned)__builtin_clzll(count | 1) - 1;
}

rh_status rh_i_sums_reset(rh_i_sums *sums, size_t count, size_t row_bytes)
{
    sums->count = 0;
    if (count >= UINT32_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "%zu rows to add at once; the limit is %u", count,
                         UINT32_MAX - 1);
    sums->keys = rh_i_buffer_reset(&sums->lists, count, sizeof *sums->keys + sizeof *sums->rows);
    if (!sums->keys ||
        !rh_i_buffer_reset(&sums->table, (UINT64_MAX >> shift_for(count)) + 1, sizeof(uint32_t)) ||
        !rh_i_buffer_reset(&sums->totals, count / 2, row_bytes))
        return RH_ERR_NOMEM;
    sums->rows = (const void **)(sums->keys + count);
    return RH_OK;
}

void rh_i_sums_reduce(rh_i_sums *sums, rh_dtype dtype, size_t row_bytes)
{
    if (sums->count < 2)
        return;
    unsigned shift = shift_for(sums->count);
    size_t mask = UINT64_MAX >> shift, distinct = 0, used = 0;
    uint32_t *table = memset(sums->table.data, 0xff, (mask + 1) * sizeof *table);
    int64_t *keys = sums->keys;
    const void **rows = sums->rows;
    for (size_t i = 0; i < sums->count; i++) {
        if (i + KEYS_AHEAD < sums->count)
            __builtin_prefetch(table + (rh_i_scramble((uint64_t)keys[i + KEYS_AHEAD]) >> shift));
        size_t slot = rh_i_scramble((uint64_t)keys[i]) >> shift;
        while (table[slot] != UINT32_MAX && keys[table[slot]] != keys[i])
            slot = (slot + 1) & mask;
        if (table[slot] == UINT32_MAX) {
            keys[distinct] = keys[i];
            rows[distinct] = rows[i];
            table[slot] = (uint32_t)distinct++;
            continue;
        }
        const void *so_far = rows[table[slot]];
        size_t at = (uintptr_t)so_far - (uintptr_t)sums->totals.data;
        if (at >= used) {
            at = used;
            used += row_bytes;
        }
        rh_i_row_add(dtype, row_bytes, so_far, rows[i], sums->totals.data + at);
        rows[table[slot]] = sums->totals.data + at;
    }
    sums->count = distinct;
}

void rh_i_sums_free(rh_i_sums *sums)
{
    rh_i_buffer_free(&sums->lists);
    rh_i_buffer_free(&sums->table);
    rh_i_buffer_free(&sums->totals);
    *sums = (rh_i_sums){0};
}
