/* Allocation with checked sizes. On failure these return NULL and set the message for
 * RH_ERR_NOMEM. A count of 0 succeeds, and free() releases every result. */
#ifndef RH_BASE_MEMORY_H
#define RH_BASE_MEMORY_H

#include "base/status.h"

enum { RH_I_CACHE_LINE = 64, RH_I_HUGE_PAGE = 2 << 20 };

#define RH_I_COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* count zeroed elements. */
void *rh_i_alloc(size_t count, size_t size);

/* count uninitialised elements, aligned to a cache line, and in huge pages if large. */
void *rh_i_alloc_aligned(size_t count, size_t size);

/* A list of count elements, NULL at first, with a zeroed one after them. It may move, and doubles
 * when it does. On failure the old list stays. */
void *rh_i_list_grow(void *items, int count, size_t size);

void *rh_i_copy(const void *data, size_t count, size_t size);
char *rh_i_copy_text(const char *text);
char *rh_i_format(const char *format, ...) RH_I_PRINTF(1, 2);

/* False if the product does not fit. */
static inline bool rh_i_multiply(size_t a, size_t b, size_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}

static inline size_t rh_i_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t rh_i_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t rh_i_divide_up(size_t value, size_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline size_t rh_i_round_up(size_t value, size_t unit)
{
    return rh_i_divide_up(value, unit) * unit;
}

#endif
