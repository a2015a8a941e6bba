/* Nodes are stored by rising id, so each array is dealt out in one pass. */
#include "partition/deal.h"
#include "partition/keys.h"

typedef struct dealing {
    rh_i_deal deal;
    const rh_i_owner *owners;
    size_t bytes; /* Of a stored row. */
} dealing;

static rh_status deal_book(rh_i_cut *cut, int type)
{
    const rh_i_owner *owners = rh_i_cut_owners(cut, type);
    const rh_i_book book = rh_i_book_form(cut->schema, type);
    rh_i_deal deal;
    rh_status status = rh_i_deal_begin(cut, (rh_i_slot){type, RH_I_BOOK, 0}, &deal);
    for (rh_id node = 0; status == RH_OK && node < rh_i_cut_type(cut, type)->count; node++) {
        uint64_t entry = rh_i_book_entry(&book, owners[node], deal.sums[owners[node]]++);
        status = rh_i_deal_number(&deal, 0, entry, rh_i_id_size(book.entries.wide));
    }
    return rh_i_deal_end(&deal, status);
}

static rh_status deal_ids(rh_i_cut *cut, int type)
{
    const rh_i_owner *owners = rh_i_cut_owners(cut, type);
    const int64_t count = rh_i_cut_type(cut, type)->count;
    rh_i_deal deal;
    rh_status status = rh_i_deal_begin(cut, (rh_i_slot){type, RH_I_IDS, 0}, &deal);
    for (rh_id node = 0; status == RH_OK && node < count; node++)
        status = rh_i_deal_number(&deal, owners[node], (uint64_t)node,
                                  rh_i_id_size(rh_i_is_wide(count)));
    return rh_i_deal_end(&deal, status);
}

static rh_status deal_rows(void *user, const rh_i_span *span)
{
    dealing *pass = user;
    const rh_i_owner *owners = pass->owners + span->first;
    const char *rows = span->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < span->count; i++)
        status = rh_i_lanes_put(&pass->deal.lanes, owners[i], rows + i * pass->bytes, pass->bytes);
    return status;
}

static rh_status deal_members(void *user, const rh_i_span *span)
{
    dealing *pass = user;
    const rh_id *ids = span->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < span->count; i++) {
        int64_t number =
            pass->deal.slot.content == RH_I_SET_IDS ? ids[i] : span->first + (int64_t)i;
        status = rh_i_deal_number(&pass->deal, pass->owners[ids[i]], (uint64_t)number, pass->bytes);
    }
    return status;
}

static rh_status deal_array(rh_i_cut *cut, rh_i_slot slot, rh_i_array *array, size_t bytes)
{
    dealing pass = {.owners = rh_i_cut_owners(cut, slot.type), .bytes = bytes};
    rh_status status = rh_i_deal_begin(cut, slot, &pass.deal);
    if (status == RH_OK)
        status = rh_i_walk(&cut->gauge, 0, array, NULL,
                           slot.content == RH_I_ATTR ? deal_rows : deal_members, &pass);
    return rh_i_deal_end(&pass.deal, status);
}

static rh_status deal_set(rh_i_cut *cut, int type, int set)
{
    const rh_i_whole_type *nodes = rh_i_cut_type(cut, type);
    rh_i_array *ids = nodes->sets.items[set].array;
    rh_status status = deal_array(cut, (rh_i_slot){type, RH_I_SET_IDS, set}, ids,
                                  rh_i_id_size(rh_i_is_wide(nodes->count)));
    if (status != RH_OK)
        return status;
    return deal_array(cut, (rh_i_slot){type, RH_I_SET_POSITIONS, set}, ids,
                      rh_i_id_size(rh_i_is_wide(ids->rows)));
}

rh_status rh_i_deal_nodes(rh_i_cut *cut, int type)
{
    const rh_i_whole_type *nodes = rh_i_cut_type(cut, type);
    rh_status status = deal_book(cut, type);
    if (status == RH_OK)
        status = deal_ids(cut, type);
    for (int i = 0; status == RH_OK && i < nodes->attrs.count; i++) {
        rh_i_array *rows = nodes->attrs.items[i].array;
        status = deal_array(cut, (rh_i_slot){type, RH_I_ATTR, i}, rows, rows->row_bytes);
    }
    for (int i = 0; status == RH_OK && i < nodes->sets.count; i++)
        status = deal_set(cut, type, i);
    return status == RH_OK && nodes->keys ? rh_i_keys_deal(cut, type) : status;
}
