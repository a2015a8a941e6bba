/* Reading an array one row at a time. */
#ifndef RH_ARRAY_CURSOR_H
#define RH_ARRAY_CURSOR_H

#include <string.h>

#include "array/array.h"
#include "array/task.h"

/* Starts as {.array = array}, which is borrowed. With a task, it reports progress in stage. */
typedef struct rh_i_cursor {
    rh_i_array *array;
    const rh_i_task *task;
    const char *stage;

    char *block;
    const char *at, *end; /* The rows of the block that are still to come. */
    int64_t loaded;       /* Rows read from the array. */
} rh_i_cursor;

/* For the functions below. Fails past the last row. */
rh_status rh_i_cursor_load(rh_i_cursor *cursor);

/* The row is valid until the next call. */
static inline rh_status rh_i_cursor_next(rh_i_cursor *cursor, const void **row)
{
    rh_status status = cursor->at == cursor->end ? rh_i_cursor_load(cursor) : RH_OK;
    *row = cursor->at;
    if (status == RH_OK)
        cursor->at += cursor->array->row_bytes;
    return status;
}

/* The same for an array of single RH_INT64 values. */
static inline rh_status rh_i_cursor_integer(rh_i_cursor *cursor, int64_t *value)
{
    const void *row = NULL;
    rh_status status = rh_i_cursor_next(cursor, &row);
    if (status == RH_OK)
        memcpy(value, row, sizeof *value);
    return status;
}

void rh_i_cursor_free(rh_i_cursor *cursor);

#endif
