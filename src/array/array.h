/* An array of any size, wherever it is kept, read in blocks of rows as often as needed. */
#ifndef RH_ARRAY_ARRAY_H
#define RH_ARRAY_ARRAY_H

#include "base/memory.h"

typedef struct rh_i_array rh_i_array;

/* Where a value came from, for a message. */
typedef struct rh_i_location {
    char text[RH_I_MESSAGE_SIZE / 2];
} rh_i_location;

/* An implementation is a struct, from rh_i_array_create(), that opens with this one. Any range of
 * rows may be read, by one thread at a time; reading forwards in large blocks is fastest. */
struct rh_i_array {
    rh_dtype dtype;
    int64_t rows;
    int ndim;                       /* Dimensions of one row. */
    int64_t shape[RH_MAX_ROW_DIMS]; /* Extents of one row. */
    size_t row_bytes;

    /* Copy count > 0 rows to out, which is aligned for dtype, in C order and native byte order. */
    rh_status (*read)(rh_i_array *array, int64_t first, size_t count, void *out);
    /* Free what the struct holds, but not the struct. May be NULL. */
    void (*close)(rh_i_array *array);
    int references;

    /* The rest is optional. */
    rh_i_array *base;       /* The array that this is a view of, row for row. */
    const char *label;      /* The file or name that messages give; else that of base. */
    bool is_scalar;         /* It had no dimensions, and is held as one row. */
    bool is_text;           /* The last dimension holds characters, padded with zeros. */
    bool is_time;           /* It was a datetime64 or timedelta64, and counts that type's unit. */
    rh_time_unit time_unit; /* If known. Arrays that are made like this one keep it. */
    /* Copy count elements, from first on, of one row of one dimension. */
    rh_status (*read_within)(rh_i_array *array, int64_t row, int64_t first, size_t count,
                             void *out);
    /* Say which file and line a row came from. */
    void (*locate)(rh_i_array *array, int64_t row, rh_i_location *place);
};

/* A zeroed struct of size bytes that opens with a copy of head and has one reference. row_bytes
 * is worked out, label is copied and base is shared. Returns NULL for RH_ERR_NOMEM. */
void *rh_i_array_create(const rh_i_array *head, size_t size);

/* Add a reference, and return array. */
rh_i_array *rh_i_array_share(rh_i_array *array);

/* Drop a reference, and clear the pointer, which may be NULL. */
void rh_i_array_release(rh_i_array **array);

static inline rh_status rh_i_array_read(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return count > 0 && array->row_bytes > 0 ? array->read(array, first, count, out) : RH_OK;
}

/* Release *array and put view there, unless view is NULL, which means RH_ERR_NOMEM. */
rh_status rh_i_array_replace(rh_i_array **array, rh_i_array *view);

/* A head with the element type, extents and time unit of array, and nothing else. */
rh_i_array rh_i_array_like(const rh_i_array *array);

/* The elements in one row. */
static inline size_t rh_i_array_width(const rh_i_array *array)
{
    return array->row_bytes / rh_dtype_size(array->dtype);
}

const char *rh_i_array_label(const rh_i_array *array);

/* Fill place, and return its text. */
const char *rh_i_array_locate(rh_i_array *array, int64_t row, rh_i_location *place);

/* Receives the rows from first on, and may change them. */
typedef rh_status (*rh_i_block_fn)(void *user, int64_t first, size_t count, void *rows);

/* Read a whole array in order, in blocks of RH_I_BLOCK_BYTES or one row. */
rh_status rh_i_array_each(rh_i_array *array, rh_i_block_fn visit, void *user);

/* The same for its rows from first up to end. */
rh_status rh_i_array_each_in(rh_i_array *array, int64_t first, int64_t end, rh_i_block_fn visit,
                             void *user);

enum { RH_I_BLOCK_BYTES = 1 << 20 };

#endif
