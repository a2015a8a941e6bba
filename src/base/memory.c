#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *no_memory(size_t count, size_t size)
{
    rh_i_set_error("out of memory: cannot allocate %.0f bytes", (double)count * (double)size);
    return NULL;
}

static bool total_bytes(size_t count, size_t size, size_t *bytes)
{
    if (!rh_i_multiply(count, size, bytes) || *bytes > PTRDIFF_MAX)
        return false;
    *bytes = rh_i_max(*bytes, 1);
    return true;
}

void *rh_i_alloc(size_t count, size_t size)
{
    size_t bytes = 0;
    void *memory = total_bytes(count, size, &bytes) ? calloc(bytes, 1) : NULL;
    return memory ? memory : no_memory(count, size);
}

void *rh_i_alloc_aligned(size_t count, size_t size)
{
    size_t bytes = 0;
    void *memory = NULL;
    if (!total_bytes(count, size, &bytes) ||
        posix_memalign(&memory, bytes >= RH_I_HUGE_PAGE ? RH_I_HUGE_PAGE : RH_I_CACHE_LINE,
                       bytes) != 0)
        return no_memory(count, size);
#ifdef MADV_HUGEPAGE
    if (bytes >= RH_I_HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void *rh_i_list_grow(void *items, int count, size_t size)
{
    if (count & (count - 1))
        return items;
    void *longer = rh_i_alloc(rh_i_max(2 * (size_t)count, 1), size);
    if (!longer)
        return NULL;
    if (count > 0)
        memcpy(longer, items, (size_t)count * size);
    free(items);
    return longer;
}

void *rh_i_copy(const void *data, size_t count, size_t size)
{
    void *copy = rh_i_alloc_aligned(count, size);
    if (copy && count > 0 && size > 0)
        memcpy(copy, data, count * size);
    return copy;
}

char *rh_i_copy_text(const char *text)
{
    return rh_i_format("%s", text);
}

char *rh_i_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = rh_i_alloc(size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}
