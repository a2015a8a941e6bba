#include "store/build/books.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/graph/graph.h"

/* The ids of a part, on their way to the ranks of their slices. */
typedef struct slicing {
    const rh_type_info *type;
    const rh_id *ids;
    size_t count;
    int64_t slice;
    rh_id first; /* Of this rank's slice. */
    size_t length;
    rh_i_transfer transfer;
    rh_id *arrived;
} slicing;

/* An id past the type's count is passed over, since it leaves a lower one without an owner. */
static int slice_of(const void *user, size_t row)
{
    const slicing *sliced = user;
    rh_id id = sliced->ids[row];
    return id < sliced->type->count ? (int)(id / sliced->slice) : RH_I_NOT_SENT;
}

static rh_status slicing_begin(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                               int type, const rh_id *ids, slicing *out)
{
    *out = (slicing){&schema->types[type].info,
                     ids,
                     (size_t)rh_i_schema_counts(schema, peers->rank)[type],
                     rh_i_directory_slice(schema, type),
                     rh_i_directory_slice(schema, type) * peers->rank,
                     .length = (size_t)rh_i_directory_count(schema, type, peers->rank)};
    for (size_t row = 0; status == RH_OK && row < out->count; row++)
        if (ids[row] < 0)
            status = rh_i_check_ids(out->type, &ids[row], 1);
    status = rh_i_transfer_plan(peers, status, out->count, slice_of, out, &out->transfer);
    return rh_i_transfer_numbers(&out->transfer, status, ids, &out->arrived);
}

static void slicing_free(slicing *sliced)
{
    rh_i_transfer_free(&sliced->transfer);
    free(sliced->arrived);
}

static rh_status put_twice(const slicing *sliced, size_t second)
{
    size_t first = 0;
    while (sliced->arrived[first] != sliced->arrived[second])
        first++;
    return rh_i_fail(RH_ERR_ARGUMENT,
                     "%s %" PRId64 " of type '%s' is put twice: %s ranks %d and %d",
                     rh_i_type_noun(sliced->type), sliced->arrived[second], sliced->type->name,
                     sliced->type->kind == RH_NODE ? "by" : "ending at nodes of",
                     rh_i_transfer_sender(&sliced->transfer, first),
                     rh_i_transfer_sender(&sliced->transfer, second));
}

/* Check that each id of the slice has come once, and turn each into its index there. */
static rh_status index_arrivals(slicing *sliced)
{
    bool *seen = rh_i_alloc(sliced->length, sizeof *seen);
    rh_status status = seen ? RH_OK : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < sliced->transfer.arrived; i++) {
        if (seen[sliced->arrived[i] - sliced->first])
            status = put_twice(sliced, i);
        seen[sliced->arrived[i] - sliced->first] = true;
    }
    /* An id that is put twice explains one that is missing, so it is reported first. */
    status = rh_i_peers_agree(sliced->transfer.peers, status);
    for (size_t at = 0; status == RH_OK && seen && at < sliced->length; at++)
        if (!seen[at])
            status = rh_i_fail(RH_ERR_ARGUMENT,
                               "%s %" PRId64 " of type '%s' has no owner: the ranks put %" PRId64
                               " ids, which must be the numbers from 0 on%s",
                               rh_i_type_noun(sliced->type), sliced->first + (int64_t)at,
                               sliced->type->name, sliced->type->count,
                               sliced->type->kind == RH_NODE ? "; put any others as keys" : "");
    for (size_t i = 0; i < sliced->transfer.arrived; i++)
        sliced->arrived[i] -= sliced->first;
    free(seen);
    return status;
}

rh_status rh_i_slice_make(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                          int type, const rh_id *ids, void *entries)
{
    const rh_i_book form = rh_i_book_form(schema, type);
    const size_t entry_bytes = rh_i_id_size(form.entries.wide);
    slicing sliced;
    void *own = NULL;
    status = slicing_begin(peers, status, schema, type, ids, &sliced);
    if (status == RH_OK)
        status = index_arrivals(&sliced);
    if (status == RH_OK && !(own = rh_i_alloc_aligned(sliced.count, entry_bytes)))
        status = RH_ERR_NOMEM;
    for (size_t row = 0; own && row < sliced.count; row++)
        rh_i_ids_put(own, form.entries.wide, row,
                     rh_i_book_entry(&form, peers->rank, (int64_t)row));
    status = rh_i_transfer_rows(&sliced.transfer, status, entry_bytes, own, entries,
                                (rh_i_ids){sliced.arrived, true});
    free(own);
    slicing_free(&sliced);
    return status;
}

typedef struct whole_book {
    char *entries;
    size_t slice_bytes;
} whole_book;

static rh_status take_slice(void *user, int rank, rh_i_bytes bytes)
{
    const whole_book *book = user;
    if (bytes.size > 0)
        memcpy(book->entries + (size_t)rank * book->slice_bytes, bytes.data, bytes.size);
    return RH_OK;
}

rh_status rh_i_book_make(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                         int type, const rh_id *ids, void *entries)
{
    const size_t entry_bytes = rh_i_id_size(rh_i_book_form(schema, type).entries.wide);
    const size_t own_bytes = (size_t)rh_i_directory_count(schema, type, peers->rank) * entry_bytes;
    whole_book book = {entries, (size_t)rh_i_directory_slice(schema, type) * entry_bytes};
    char *own = status == RH_OK && own_bytes > 0
                    ? book.entries + (size_t)peers->rank * book.slice_bytes
                    : NULL;
    status = rh_i_slice_make(peers, status, schema, type, ids, own);
    return rh_i_all_gather_each(peers->channel, peers->signature, status,
                                (rh_i_bytes){own, own_bytes}, take_slice, &book);
}

rh_status rh_i_sum_by_id(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                         int type, const rh_id *ids, int64_t *values)
{
    slicing sliced;
    int64_t *given = NULL, *sums = NULL;
    status = slicing_begin(peers, status, schema, type, ids, &sliced);
    status = rh_i_transfer_numbers(&sliced.transfer, status, values, &given);
    if (status == RH_OK && !(sums = rh_i_alloc(sliced.length + 1, sizeof *sums)))
        status = RH_ERR_NOMEM;
    for (size_t i = 0; sums && i < sliced.length; i++)
        sums[sliced.arrived[i] - sliced.first + 1] = given[i];
    for (size_t i = 0; sums && i < sliced.length; i++)
        sums[i + 1] += sums[i];
    int64_t before = 0;
    status = rh_i_peers_sum(peers, status, sums ? sums[sliced.length] : 0, &before, NULL);
    for (size_t i = 0; sums && i < sliced.length; i++)
        given[i] = before + sums[sliced.arrived[i] - sliced.first];
    status = rh_i_transfer_reply(&sliced.transfer, status, given, values);
    free(sums);
    free(given);
    slicing_free(&sliced);
    return status;
}
