#include "store/mutable/pending.h"

#include <stdlib.h>

#include "store/graph/graph.h"

typedef struct kept_item {
    rh_i_address address;
    const void *borrowed; /* Or NULL. */
} kept_item;

/* Offsets, since the buffers move as they grow. */
typedef struct kept_piece {
    int sender;
    size_t first_item, count;
    size_t values_at;
} kept_piece;

static void clear(rh_i_pending *pending)
{
    pending->pieces.size = pending->items.size = pending->values.size = 0;
}

rh_status rh_i_pending_keep(rh_i_pending *pending, const rh_i_piece *piece, size_t row_bytes)
{
    if (piece->call < pending->call)
        return rh_i_fail(RH_ERR_STATE, "rows to add came after their call had ended");
    if (piece->call > pending->call)
        clear(pending);
    pending->call = piece->call;

    kept_piece kept = {piece->sender, pending->items.size / sizeof(kept_item), piece->count,
                       pending->values.size};
    kept_item *items = rh_i_buffer_extend(&pending->items, piece->count, sizeof *items);
    if (!items)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < piece->count; i++)
        items[i] = (kept_item){rh_i_address_of(piece->part, (int64_t)rh_i_ids_at(piece->rows, i)),
                               piece->values ? NULL : piece->borrowed[piece->items[i]]};
    rh_status status = rh_i_sums_reset(&pending->sums, kept.first_item + kept.count, row_bytes);
    if (status == RH_OK && piece->values)
        status = rh_i_buffer_append(&pending->values, piece->values, piece->count * row_bytes);
    return status == RH_OK ? rh_i_buffer_append(&pending->pieces, &kept, sizeof kept) : status;
}

static int compare_pieces(const void *a, const void *b)
{
    const kept_piece *left = a, *right = b;
    if (left->sender != right->sender)
        return left->sender < right->sender ? -1 : 1;
    return (left->first_item > right->first_item) - (left->first_item < right->first_item);
}

const rh_i_sums *rh_i_pending_take(rh_i_pending *pending, uint64_t call, rh_dtype dtype,
                                   size_t row_bytes)
{
    kept_piece *pieces = (kept_piece *)pending->pieces.data;
    size_t count = call == pending->call ? pending->pieces.size / sizeof *pieces : 0;
    if (count > 1)
        qsort(pieces, count, sizeof *pieces, compare_pieces);
    pending->sums.count = 0;
    for (size_t piece = 0; piece < count; piece++) {
        const kept_item *items = (const kept_item *)pending->items.data + pieces[piece].first_item;
        size_t at = pieces[piece].values_at;
        for (size_t i = 0; i < pieces[piece].count; i++, at += row_bytes)
            rh_i_sums_append(&pending->sums, items[i].address,
                             items[i].borrowed ? items[i].borrowed : pending->values.data + at);
    }
    if (count > 1 && pieces[0].sender != pieces[count - 1].sender)
        rh_i_sums_reduce(&pending->sums, dtype, row_bytes);
    clear(pending);
    return &pending->sums;
}

void rh_i_pending_free(rh_i_pending *pending)
{
    rh_i_thread_pool_destroy(&pending->thread_pool);
    rh_i_buffer_free(&pending->pieces);
    rh_i_buffer_free(&pending->items);
    rh_i_buffer_free(&pending->values);
    rh_i_sums_free(&pending->sums);
}
