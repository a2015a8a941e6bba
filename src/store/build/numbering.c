#include "store/build/numbering.h"

#include <stdlib.h>
#include <string.h>

#include "util/random.h"

enum {
    SAMPLES_A_RANK = 64,
    KEY_TEXT_SIZE = 24, /* 20 digits, or a sign and 19, and the terminator. */
    SHORT_LIST = 16,
    NO_ID = -1
};

static int compare_indexed(const void *a, const void *b)
{
    const rh_i_indexed *left = a, *right = b;
    if (left->value != right->value)
        return left->value < right->value ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

void rh_i_indexed_sort(rh_i_indexed *items, size_t count)
{
    if (count > SHORT_LIST) {
        qsort(items, count, sizeof *items, compare_indexed);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        rh_i_indexed item = items[i];
        size_t at = i;
        for (; at > 0 && compare_indexed(&item, &items[at - 1]) < 0; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* How many sorted items are below a value. */
static size_t count_below(const rh_i_indexed *items, size_t count, int64_t value)
{
    size_t low = 0;
    for (; count > 0; count /= 2)
        low += items[low + count / 2].value < value ? count - count / 2 : 0;
    return low;
}

/* A signed number that sorts as a key does. */
static int64_t ordered(const rh_i_numbering *numbering, int64_t key)
{
    return numbering->is_unsigned ? key ^ INT64_MIN : key;
}

typedef struct key_text {
    char text[KEY_TEXT_SIZE];
} key_text;

static key_text text_of(const rh_i_numbering *numbering, int64_t key)
{
    bool is_negative = key < 0 && !numbering->is_unsigned;
    char digits[KEY_TEXT_SIZE];
    char *first = digits + sizeof digits;
    uint64_t left = is_negative ? -(uint64_t)key : (uint64_t)key;
    do
        *--first = (char)('0' + left % 10);
    while ((left /= 10) > 0);
    if (is_negative)
        *--first = '-';
    key_text written = {{0}};
    memcpy(written.text, first, (size_t)(digits + sizeof digits - first));
    return written;
}

/* The slot that has a key, or else the empty one for it. */
static size_t *slot_of(const rh_i_numbering *numbering, int64_t key)
{
    size_t at = rh_i_scramble((uint64_t)key) & numbering->mask;
    while (numbering->rows[at] && numbering->keys[numbering->rows[at] - 1] != key)
        at = (at + 1) & numbering->mask;
    return &numbering->rows[at];
}

static rh_status index_own_keys(rh_i_numbering *numbering)
{
    size_t slots = 1;
    while (slots <= numbering->count + numbering->count / 2)
        slots *= 2;
    numbering->mask = slots - 1;
    numbering->rows = rh_i_alloc(slots, sizeof *numbering->rows);
    numbering->ids = rh_i_alloc_aligned(numbering->count, sizeof *numbering->ids);
    if (!numbering->rows || !numbering->ids)
        return RH_ERR_NOMEM;
    for (size_t row = 0; row < numbering->count; row++)
        *slot_of(numbering, numbering->keys[row]) = row + 1;
    return RH_OK;
}

static rh_status take_samples(void *all, int rank, rh_i_bytes bytes)
{
    (void)rank;
    return rh_i_buffer_append(all, bytes.data, bytes.size);
}

/* Keys are sampled by their hashes, so no order or pattern among them makes the ranges uneven. */
static rh_status draw_samples(const rh_i_peers *peers, rh_status status, rh_i_numbering *numbering)
{
    const uint64_t one_in =
        (uint64_t)numbering->type->count / (SAMPLES_A_RANK * (uint64_t)peers->size) + 1;
    const uint64_t highest = UINT64_MAX / one_in;
    rh_i_buffer own = {0}, all = {0};
    for (size_t row = 0; status == RH_OK && row < numbering->count; row++) {
        rh_i_indexed sample = {ordered(numbering, numbering->keys[row]), 0};
        if (rh_i_subkey(0, (uint64_t)sample.value) <= highest)
            status = rh_i_buffer_append(&own, &sample, sizeof sample);
    }
    status = rh_i_all_gather_each(peers->channel, peers->signature, status,
                                  (rh_i_bytes){own.data, own.size}, take_samples, &all);
    numbering->sample_count = all.size / sizeof *numbering->samples;
    if (status == RH_OK && !(numbering->samples = rh_i_copy(all.data, all.size, 1)))
        status = RH_ERR_NOMEM;
    if (status == RH_OK)
        rh_i_indexed_sort(numbering->samples, numbering->sample_count);
    rh_i_buffer_free(&own);
    rh_i_buffer_free(&all);
    return status;
}

/* Keys on their way to the ranks of their ranges. */
typedef struct question {
    const rh_i_numbering *numbering;
    size_t ranks;
    const int64_t *keys;
    const rh_id *ids; /* If not NULL, only the keys with NO_ID go. */
} question;

static int range_of(const void *user, size_t item)
{
    const question *asked = user;
    const rh_i_numbering *numbering = asked->numbering;
    if (asked->ids && asked->ids[item] != NO_ID)
        return RH_I_NOT_SENT;
    size_t below = count_below(numbering->samples, numbering->sample_count,
                               ordered(numbering, asked->keys[item]));
    return (int)(below * asked->ranks / (numbering->sample_count + 1));
}

static rh_status sort_range(rh_i_numbering *numbering, const rh_i_transfer *transfer,
                            const int64_t *keys)
{
    rh_i_indexed *range = numbering->range = rh_i_alloc_aligned(transfer->arrived, sizeof *range);
    if (!range)
        return RH_ERR_NOMEM;
    numbering->range_count = transfer->arrived;
    for (size_t i = 0; i < transfer->arrived; i++)
        range[i] = (rh_i_indexed){ordered(numbering, keys[i]), (int64_t)i};
    rh_i_indexed_sort(range, transfer->arrived);
    for (size_t i = 1; i < transfer->arrived; i++)
        if (range[i].value == range[i - 1].value)
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "the key %s of type '%s' is put twice: by ranks %d and %d",
                             text_of(numbering, keys[range[i].index]).text, numbering->type->name,
                             rh_i_transfer_sender(transfer, (size_t)range[i - 1].index),
                             rh_i_transfer_sender(transfer, (size_t)range[i].index));
    return RH_OK;
}

rh_status rh_i_numbering_make(const rh_i_peers *peers, rh_status status, rh_i_numbering *numbering)
{
    const question asked = {numbering, (size_t)peers->size, numbering->keys, NULL};
    rh_i_transfer transfer;
    int64_t *arrived = NULL;
    status = draw_samples(peers, status == RH_OK ? index_own_keys(numbering) : status, numbering);
    status = rh_i_transfer_plan(peers, status, numbering->count, range_of, &asked, &transfer);
    status = rh_i_transfer_numbers(&transfer, status, numbering->keys, &arrived);
    if (status == RH_OK)
        status = sort_range(numbering, &transfer, arrived);
    status = rh_i_peers_sum(peers, status, (int64_t)transfer.arrived, &numbering->first_id, NULL);
    for (size_t i = 0; status == RH_OK && i < transfer.arrived; i++)
        arrived[numbering->range[i].index] = numbering->first_id + (rh_id)i;
    status = rh_i_transfer_reply(&transfer, status, arrived, numbering->ids);
    free(arrived);
    rh_i_transfer_free(&transfer);
    return status;
}

void rh_i_numbering_free(rh_i_numbering *numbering)
{
    free(numbering->ids);
    free(numbering->rows);
    free(numbering->samples);
    free(numbering->range);
}

static rh_id id_in_range(const rh_i_numbering *numbering, int64_t key)
{
    int64_t value = ordered(numbering, key);
    size_t at = count_below(numbering->range, numbering->range_count, value);
    return at < numbering->range_count && numbering->range[at].value == value
               ? numbering->first_id + (rh_id)at
               : NO_ID;
}

rh_status rh_i_numbering_find(const rh_i_peers *peers, rh_status status,
                              const rh_i_numbering *numbering, const char *what, const char *name,
                              const int64_t *keys, size_t count, rh_id *ids)
{
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        size_t row = *slot_of(numbering, keys[i]);
        ids[i] = row ? numbering->ids[row - 1] : NO_ID;
    }
    const question asked = {numbering, (size_t)peers->size, keys, ids};
    rh_i_transfer transfer;
    int64_t *arrived = NULL;
    status = rh_i_transfer_plan(peers, status, count, range_of, &asked, &transfer);
    status = rh_i_transfer_numbers(&transfer, status, keys, &arrived);
    for (size_t i = 0; status == RH_OK && i < transfer.arrived; i++)
        arrived[i] = id_in_range(numbering, arrived[i]);
    status = rh_i_transfer_reply(&transfer, status, arrived, ids);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if (ids[i] == NO_ID)
            status = rh_i_fail(RH_ERR_NOT_FOUND,
                               "the %s '%s' has the key %s, but no rank puts a node of type '%s' "
                               "with that key",
                               what, name, text_of(numbering, keys[i]).text, numbering->type->name);
    free(arrived);
    rh_i_transfer_free(&transfer);
    return rh_i_peers_agree(peers, status);
}

typedef struct index_entry {
    key_text key;
    rh_id id;
} index_entry;

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const index_entry *)a)->key.text, ((const index_entry *)b)->key.text);
}

static rh_status store_texts(rh_i_part *part, const index_entry *entries, size_t count,
                             rh_i_texts *out, int64_t *bytes)
{
    int64_t *offsets = rh_i_arena_alloc(&part->arena, count + 1, sizeof *offsets);
    if (!offsets)
        return RH_ERR_NOMEM;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + (int64_t)strlen(entries[i].key.text) + 1;
    char *text = rh_i_arena_alloc(&part->arena, (size_t)offsets[count], 1);
    for (size_t i = 0; text && i < count; i++)
        memcpy(text + offsets[i], entries[i].key.text, (size_t)(offsets[i + 1] - offsets[i]));
    *out = (rh_i_texts){(int64_t)count, offsets, text};
    *bytes = offsets[count];
    return text ? RH_OK : RH_ERR_NOMEM;
}

static rh_status store_index(rh_i_part *part, int type, index_entry *entries, size_t count)
{
    rh_i_part_type *held = &part->types[type];
    rh_i_key_sizes *sizes = rh_i_schema_key_sizes(part->schema, part->number, type);
    void *ids = rh_i_arena_alloc(&part->arena, count, rh_i_id_size(held->key_index_ids.wide));
    if (!ids)
        return RH_ERR_NOMEM;
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++)
        rh_i_ids_put(ids, held->key_index_ids.wide, i, (uint64_t)entries[i].id);
    held->key_index_ids.data = ids;
    sizes->index_count = (int64_t)count;
    return store_texts(part, entries, count, &held->key_index, &sizes->index_text_bytes);
}

typedef struct own_entries {
    index_entry *entries;
    int part_count;
} own_entries;

static int index_part_of(const void *user, size_t row)
{
    const own_entries *own = user;
    return rh_i_key_part(own->entries[row].key.text, own->part_count);
}

static rh_status store_own_keys(const rh_i_numbering *numbering, rh_i_part *part, own_entries *own)
{
    const int type = numbering->type->index;
    if (!(own->entries = rh_i_alloc_aligned(numbering->count, sizeof *own->entries)))
        return RH_ERR_NOMEM;
    for (size_t row = 0; row < numbering->count; row++)
        own->entries[row] =
            (index_entry){text_of(numbering, numbering->keys[row]), numbering->ids[row]};
    return store_texts(part, own->entries, numbering->count, &part->types[type].keys,
                       &rh_i_schema_key_sizes(part->schema, part->number, type)->text_bytes);
}

rh_status rh_i_numbering_store(const rh_i_peers *peers, rh_status status,
                               const rh_i_numbering *numbering, rh_i_part *part)
{
    own_entries own = {.part_count = peers->size};
    index_entry *arrived = NULL;
    rh_i_transfer transfer;
    if (status == RH_OK)
        status = store_own_keys(numbering, part, &own);
    status = rh_i_transfer_plan(peers, status, numbering->count, index_part_of, &own, &transfer);
    if (status == RH_OK && !(arrived = rh_i_alloc_aligned(transfer.arrived, sizeof *arrived)))
        status = RH_ERR_NOMEM;
    status =
        rh_i_transfer_rows(&transfer, status, sizeof *arrived, own.entries, arrived, RH_I_IN_ORDER);
    free(own.entries);
    if (status == RH_OK && arrived)
        status = store_index(part, numbering->type->index, arrived, transfer.arrived);
    free(arrived);
    rh_i_transfer_free(&transfer);
    return rh_i_peers_agree(peers, status);
}
