#include "store/rows.h"

#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    CACHE_LINE = 64,
    LINES_AHEAD = 64, /* Enough misses in flight to keep memory busy. */
    ROWS_AHEAD = 24,
    LINES_OF_A_ROW = 16 /* The processor finds the rest of a longer row by itself. */
};

static ALWAYS_INLINE size_t row_at(rh_i_ids rows, size_t index)
{
    return rows.data ? (size_t)rh_i_ids_at(rows, index) : index;
}

static ALWAYS_INLINE size_t lines_of(size_t row_bytes)
{
    return rh_i_min(rh_i_divide_up(row_bytes, CACHE_LINE), LINES_OF_A_ROW);
}

static ALWAYS_INLINE size_t rows_ahead(size_t row_bytes)
{
    return rh_i_min(LINES_AHEAD / lines_of(row_bytes), ROWS_AHEAD);
}

static ALWAYS_INLINE void prefetch_row(const char *row, size_t row_bytes)
{
    for (size_t line = 0; line < lines_of(row_bytes); line++)
        __builtin_prefetch(row + line * CACHE_LINE);
    if (row_bytes > sizeof(uint64_t))
        __builtin_prefetch(row + rh_i_min(row_bytes, LINES_OF_A_ROW * CACHE_LINE) - 1);
}

/* Inlined, so that a constant row_bytes turns memcpy into a few moves. */
static ALWAYS_INLINE void copy_rows(size_t row_bytes, size_t count, const char *from,
                                    rh_i_ids from_rows, char *to, rh_i_ids to_rows)
{
    size_t ahead = rows_ahead(row_bytes);
    for (size_t i = 0; i < count; i++) {
        if (from_rows.data && i + ahead < count)
            prefetch_row(from + row_at(from_rows, i + ahead) * row_bytes, row_bytes);
        memcpy(to + row_at(to_rows, i) * row_bytes, from + row_at(from_rows, i) * row_bytes,
               row_bytes);
    }
}

void rh_i_rows_copy(size_t row_bytes, size_t count, const void *from, rh_i_ids from_rows, void *to,
                    rh_i_ids to_rows)
{
    switch (row_bytes) {
    case 0: break;
    case 1: copy_rows(1, count, from, from_rows, to, to_rows); break;
    case 2: copy_rows(2, count, from, from_rows, to, to_rows); break;
    case 4: copy_rows(4, count, from, from_rows, to, to_rows); break;
    case 8: copy_rows(8, count, from, from_rows, to, to_rows); break;
    case 16: copy_rows(16, count, from, from_rows, to, to_rows); break;
    case 32: copy_rows(32, count, from, from_rows, to, to_rows); break;
    case 64: copy_rows(64, count, from, from_rows, to, to_rows); break;
    default: copy_rows(row_bytes, count, from, from_rows, to, to_rows);
    }
}

void rh_i_rows_convert(const rh_attr_info *from_form, const rh_attr_info *to_form, size_t count,
                       const void *from, rh_i_ids from_rows, void *to, rh_i_ids to_rows)
{
    size_t from_bytes = from_form->row_bytes;
    if (from_form->dtype == to_form->dtype || from_bytes == 0) {
        rh_i_rows_copy(from_bytes, count, from, from_rows, to, to_rows);
        return;
    }
    size_t width = from_bytes / rh_dtype_size(from_form->dtype);
    size_t ahead = rows_ahead(from_bytes);
    const char *source = from;
    for (size_t i = 0; i < count; i++) {
        if (from_rows.data && i + ahead < count)
            prefetch_row(source + row_at(from_rows, i + ahead) * from_bytes, from_bytes);
        /* Between floating types this cannot fail. */
        rh_dtype_convert(from_form->dtype, source + row_at(from_rows, i) * from_bytes, width,
                         to_form->dtype, (char *)to + row_at(to_rows, i) * to_form->row_bytes);
    }
}
