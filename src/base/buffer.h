/* A growing run of bytes, and a reader that never passes the end of one. */
#ifndef RH_BASE_BUFFER_H
#define RH_BASE_BUFFER_H

#include "base/memory.h"

/* Messages and their pieces start on a word, and MPI counts in words. */
enum { RH_I_WORD = sizeof(uint64_t) };

/* Zeroed means empty. Setting size to 0 keeps the memory, so that steady work allocates nothing. */
typedef struct rh_i_buffer {
    char *data; /* Aligned to a cache line. */
    size_t size;
    size_t capacity;
    const rh_allocator *allocator; /* NULL for the C library's. Set it while data is NULL. */
} rh_i_buffer;

/* Make room for count elements in all, keeping the first size bytes. data may move. */
rh_status rh_i_buffer_reserve(rh_i_buffer *buffer, size_t count, size_t size);

/* Add count uninitialised elements. Returns the first, or NULL for RH_ERR_NOMEM. */
void *rh_i_buffer_extend(rh_i_buffer *buffer, size_t count, size_t size);

/* Drop the contents and then extend. */
void *rh_i_buffer_reset(rh_i_buffer *buffer, size_t count, size_t size);

rh_status rh_i_buffer_append(rh_i_buffer *buffer, const void *data, size_t bytes);

/* Append zeros up to a multiple of unit. */
rh_status rh_i_buffer_pad(rh_i_buffer *buffer, size_t unit);

/* Append text. data stays a C string, whose terminator size does not count. */
rh_status rh_i_buffer_print(rh_i_buffer *buffer, const char *format, ...) RH_I_PRINTF(2, 3);

void rh_i_buffer_free(rh_i_buffer *buffer);

typedef struct rh_i_bytes {
    const char *data;
    size_t size;
} rh_i_bytes;

/* Take count elements off the front. Returns NULL, with the message for RH_ERR_FORMAT, if fewer
 * are left. */
const void *rh_i_bytes_take(rh_i_bytes *bytes, size_t count, size_t size);

#endif
