#include "store/build/transfer.h"

#include <stdlib.h>
#include <string.h>

rh_status rh_i_peers_sum(const rh_i_peers *peers, rh_status status, int64_t own, int64_t *before,
                         int64_t *total)
{
    int64_t *all = status == RH_OK ? rh_i_alloc((size_t)peers->size, sizeof *all) : NULL;
    if (!all)
        return rh_i_peers_agree(peers, status == RH_OK ? RH_ERR_NOMEM : status);
    status = rh_i_all_gather(peers->channel, peers->signature, RH_OK, &own, sizeof own, all);
    int64_t sum = 0;
    for (int rank = 0; rank < peers->size; sum += all[rank++])
        if (before && rank == peers->rank)
            *before = sum;
    if (total)
        *total = sum;
    free(all);
    return status;
}

static size_t share_of(const size_t *starts, int rank)
{
    return starts[rank + 1] - starts[rank];
}

static void add_up(size_t *starts, int size)
{
    for (int rank = 0; rank < size; rank++)
        starts[rank + 1] += starts[rank];
}

static rh_status sort_items(rh_i_transfer *transfer, size_t count, rh_i_destination_fn *destination,
                            const void *user)
{
    const int size = transfer->peers->size;
    int *ranks = rh_i_alloc_aligned(count, sizeof *ranks);
    if (!ranks)
        return RH_ERR_NOMEM;
    for (size_t item = 0; item < count; item++)
        if ((ranks[item] = destination(user, item)) != RH_I_NOT_SENT)
            transfer->sent[ranks[item] + 1]++;
    add_up(transfer->sent, size);
    transfer->items = rh_i_alloc_aligned(transfer->sent[size], sizeof *transfer->items);
    for (size_t item = 0; transfer->items && item < count; item++)
        if (ranks[item] != RH_I_NOT_SENT)
            transfer->items[transfer->sent[ranks[item]] + transfer->done[ranks[item]]++] =
                (int64_t)item;
    free(ranks);
    return transfer->items ? RH_OK : RH_ERR_NOMEM;
}

static rh_status pack_count(void *user, int rank, size_t room, rh_i_buffer *out, bool *more)
{
    (void)room, (void)more;
    uint64_t count = share_of(((const rh_i_transfer *)user)->sent, rank);
    return count > 0 ? rh_i_buffer_append(out, &count, sizeof count) : RH_OK;
}

static rh_status take_count(void *user, int rank, rh_i_bytes bytes)
{
    ((rh_i_transfer *)user)->received[rank + 1] = (size_t) * (const uint64_t *)bytes.data;
    return RH_OK;
}

rh_status rh_i_transfer_plan(const rh_i_peers *peers, rh_status status, size_t count,
                             rh_i_destination_fn *destination, const void *user, rh_i_transfer *out)
{
    const size_t ends = (size_t)peers->size + 1;
    *out = (rh_i_transfer){.peers = peers};
    if (status == RH_OK && !(out->sent = rh_i_alloc(4 * ends, sizeof *out->sent)))
        status = RH_ERR_NOMEM;
    if (status != RH_OK)
        return rh_i_peers_agree(peers, status);
    out->received = out->sent + ends;
    out->done = out->received + ends;
    status =
        rh_i_all_to_all(peers->channel, peers->signature, sort_items(out, count, destination, user),
                        pack_count, take_count, out);
    add_up(out->received, peers->size);
    out->arrived = out->received[peers->size];
    return status;
}

void rh_i_transfer_free(rh_i_transfer *transfer)
{
    free(transfer->items);
    free(transfer->sent);
    *transfer = (rh_i_transfer){0};
}

int rh_i_transfer_sender(const rh_i_transfer *transfer, size_t arrival)
{
    int rank = 0;
    for (int count = transfer->peers->size, half = count / 2; half > 0;
         count -= half, half = count / 2)
        rank += transfer->received[rank + half] <= arrival ? half : 0;
    return rank;
}

/* The array at one end of a move, and its rows for each rank. */
typedef struct side {
    char *data;
    rh_i_ids rows;
    const size_t *starts;
    size_t *done; /* By rank. */
} side;

typedef struct move {
    size_t row_bytes;
    side from, to;
} move;

static size_t rows_left(const side *end, int rank)
{
    return share_of(end->starts, rank) - end->done[rank];
}

/* Take the next count rows for a rank: an array, and the rows in it. */
static char *next_rows(const side *end, int rank, size_t count, size_t row_bytes, rh_i_ids *rows)
{
    size_t first = end->starts[rank] + end->done[rank];
    end->done[rank] += count;
    *rows = end->rows;
    if (!rows->data)
        return end->data + first * row_bytes;
    rows->data = rh_i_ids_address(end->rows, first);
    return end->data;
}

static rh_status pack_rows(void *user, int rank, size_t room, rh_i_buffer *out, bool *more)
{
    const move *moving = user;
    size_t count =
        rh_i_min(rows_left(&moving->from, rank), rh_i_divide_up(room, moving->row_bytes));
    if (count == 0)
        return RH_OK;
    void *packed = rh_i_buffer_extend(out, count, moving->row_bytes);
    if (!packed)
        return RH_ERR_NOMEM;
    rh_i_ids rows;
    const char *from = next_rows(&moving->from, rank, count, moving->row_bytes, &rows);
    rh_i_rows_copy(moving->row_bytes, count, from, rows, packed, RH_I_IN_ORDER);
    *more |= rows_left(&moving->from, rank) > 0;
    return RH_OK;
}

static rh_status take_rows(void *user, int rank, rh_i_bytes bytes)
{
    const move *moving = user;
    size_t count = bytes.size / moving->row_bytes;
    rh_i_ids rows;
    char *to = next_rows(&moving->to, rank, count, moving->row_bytes, &rows);
    rh_i_rows_copy(moving->row_bytes, count, bytes.data, RH_I_IN_ORDER, to, rows);
    return RH_OK;
}

static rh_status run_move(const rh_i_transfer *transfer, rh_status status, move moving)
{
    const rh_i_peers *peers = transfer->peers;
    if (status != RH_OK || moving.row_bytes == 0)
        return rh_i_peers_agree(peers, status);
    memset(transfer->done, 0, 2 * (size_t)peers->size * sizeof *transfer->done);
    moving.from.done = transfer->done;
    moving.to.done = transfer->done + peers->size;
    size_t own = rows_left(&moving.from, peers->rank);
    if (own > 0) {
        rh_i_ids from_rows, to_rows;
        const char *from = next_rows(&moving.from, peers->rank, own, moving.row_bytes, &from_rows);
        char *to = next_rows(&moving.to, peers->rank, own, moving.row_bytes, &to_rows);
        rh_i_rows_copy(moving.row_bytes, own, from, from_rows, to, to_rows);
    }
    return rh_i_all_to_all(peers->channel, peers->signature, RH_OK, pack_rows, take_rows, &moving);
}

static side items_in(const rh_i_transfer *transfer, const void *data)
{
    return (side){(char *)data, {transfer->items, true}, .starts = transfer->sent};
}

static side arrivals_in(const rh_i_transfer *transfer, const void *data, rh_i_ids rows)
{
    return (side){(char *)data, rows, .starts = transfer->received};
}

rh_status rh_i_transfer_rows(const rh_i_transfer *transfer, rh_status status, size_t row_bytes,
                             const void *from, void *to, rh_i_ids to_rows)
{
    return run_move(
        transfer, status,
        (move){row_bytes, items_in(transfer, from), arrivals_in(transfer, to, to_rows)});
}

rh_status rh_i_transfer_numbers(const rh_i_transfer *transfer, rh_status status,
                                const int64_t *from, int64_t **out)
{
    *out = NULL;
    if (status == RH_OK && !(*out = rh_i_alloc_aligned(transfer->arrived, sizeof **out)))
        status = RH_ERR_NOMEM;
    return rh_i_transfer_rows(transfer, status, sizeof *from, from, *out, RH_I_IN_ORDER);
}

rh_status rh_i_transfer_reply(const rh_i_transfer *transfer, rh_status status,
                              const int64_t *answers, int64_t *to)
{
    return run_move(transfer, status,
                    (move){sizeof *answers, arrivals_in(transfer, answers, RH_I_IN_ORDER),
                           items_in(transfer, to)});
}
