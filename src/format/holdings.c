#include "format/holdings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct rh_i_holdings {
    rh_i_holdings *next;
    void *data;
    size_t mapped_bytes; /* 0 if data was allocated. */
};

/* A new first item, holding nothing yet. */
static rh_i_holdings *push(rh_i_holdings **holdings)
{
    rh_i_holdings *item = rh_i_alloc(1, sizeof *item);
    if (item) {
        item->next = *holdings;
        *holdings = item;
    }
    return item;
}

void *rh_i_holdings_alloc(rh_i_holdings **holdings, size_t count, size_t size)
{
    rh_i_holdings *item = push(holdings);
    if (!item)
        return NULL;
    item->data = rh_i_alloc_aligned(count, size);
    return item->data;
}

rh_status rh_i_holdings_map(rh_i_holdings **holdings, int fd, size_t size, const char *path,
                            const char **out)
{
    rh_i_holdings *item = push(holdings);
    if (!item)
        return RH_ERR_NOMEM;
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return rh_i_fail(RH_ERR_IO, "cannot map %s: %s", path, strerror(errno));
    item->data = data;
    item->mapped_bytes = size;
    *out = data;
    return RH_OK;
}

void rh_i_holdings_use_huge_pages(const rh_i_holdings *holdings, bool at_once)
{
#ifdef MADV_HUGEPAGE
    enum { COLLAPSE = 25 }; /* MADV_COLLAPSE, which kernels had before C libraries named it. */
    for (; holdings; holdings = holdings->next)
        if (holdings->mapped_bytes > 0 &&
            madvise(holdings->data, holdings->mapped_bytes, MADV_HUGEPAGE) == 0 && at_once)
            madvise(holdings->data, holdings->mapped_bytes, COLLAPSE);
#else
    (void)holdings;
    (void)at_once;
#endif
}

void rh_i_holdings_drop_pages(const rh_i_holdings *holdings)
{
    for (; holdings; holdings = holdings->next)
        if (holdings->mapped_bytes > 0)
            madvise(holdings->data, holdings->mapped_bytes, MADV_DONTNEED);
}

void rh_i_holdings_free(rh_i_holdings **holdings)
{
    while (*holdings) {
        rh_i_holdings *item = *holdings;
        *holdings = item->next;
        if (item->mapped_bytes > 0)
            munmap(item->data, item->mapped_bytes);
        else
            free(item->data);
        free(item);
    }
}
