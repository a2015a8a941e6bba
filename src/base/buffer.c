#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *allocate(const rh_allocator *allocator, size_t bytes)
{
    if (!allocator)
        return rh_i_alloc_aligned(bytes, 1);
    char *data = allocator->allocate(allocator->user, bytes);
    if (!data)
        rh_i_set_error("out of memory: the caller's allocator did not give %zu bytes", bytes);
    return data;
}

static void release(const rh_i_buffer *buffer)
{
    if (!buffer->allocator)
        free(buffer->data);
    else if (buffer->data)
        buffer->allocator->release(buffer->allocator->user, buffer->data);
}

rh_status rh_i_buffer_reserve(rh_i_buffer *buffer, size_t count, size_t size)
{
    size_t needed = 0;
    if (!rh_i_multiply(count, size, &needed) || needed > SIZE_MAX / 2)
        return rh_i_fail(RH_ERR_NOMEM, "out of memory: %zu elements of %zu bytes", count, size);
    if (buffer->data && needed <= buffer->capacity)
        return RH_OK;

    /* The slack lets sizes that wobble from batch to batch settle after one allocation. */
    size_t capacity = rh_i_max(needed + needed / 4 + 64, buffer->capacity + buffer->capacity / 2);
    char *data = allocate(buffer->allocator, capacity);
    if (!data)
        return RH_ERR_NOMEM;
    if (buffer->data)
        memcpy(data, buffer->data, buffer->size);
    release(buffer);
    buffer->data = data;
    buffer->capacity = capacity;
    return RH_OK;
}

void *rh_i_buffer_extend(rh_i_buffer *buffer, size_t count, size_t size)
{
    size_t end = 0;
    if (!rh_i_multiply(count, size, &end) || __builtin_add_overflow(end, buffer->size, &end))
        end = SIZE_MAX;
    if (rh_i_buffer_reserve(buffer, end, 1) != RH_OK)
        return NULL;
    char *first = buffer->data + buffer->size;
    buffer->size = end;
    return first;
}

void *rh_i_buffer_reset(rh_i_buffer *buffer, size_t count, size_t size)
{
    buffer->size = 0;
    return rh_i_buffer_extend(buffer, count, size);
}

rh_status rh_i_buffer_append(rh_i_buffer *buffer, const void *data, size_t bytes)
{
    void *room = rh_i_buffer_extend(buffer, bytes, 1);
    if (!room)
        return RH_ERR_NOMEM;
    if (bytes > 0)
        memcpy(room, data, bytes);
    return RH_OK;
}

rh_status rh_i_buffer_pad(rh_i_buffer *buffer, size_t unit)
{
    size_t missing = rh_i_round_up(buffer->size, unit) - buffer->size;
    void *room = rh_i_buffer_extend(buffer, missing, 1);
    if (!room)
        return RH_ERR_NOMEM;
    memset(room, 0, missing);
    return RH_OK;
}

rh_status rh_i_buffer_print(rh_i_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *room = rh_i_buffer_extend(buffer, size, 1);
    if (!room)
        return RH_ERR_NOMEM;
    va_start(arguments, format);
    vsnprintf(room, size, format, arguments);
    va_end(arguments);
    buffer->size--;
    return RH_OK;
}

void rh_i_buffer_free(rh_i_buffer *buffer)
{
    release(buffer);
    *buffer = (rh_i_buffer){0};
}

const void *rh_i_bytes_take(rh_i_bytes *bytes, size_t count, size_t size)
{
    size_t wanted = 0;
    if (!rh_i_multiply(count, size, &wanted) || wanted > bytes->size) {
        rh_i_set_error("malformed message: %zu items of %zu bytes do not fit in the %zu left",
                       count, size, bytes->size);
        return NULL;
    }
    const char *first = bytes->data;
    bytes->data += wanted;
    bytes->size -= wanted;
    return first;
}
