#include "ingest/model/dictionary.h"

#include <stdlib.h>

#include "base/hash.h"

enum { VECTOR_BYTES = 32 };

#define NUMBER_MASK ((UINT64_C(1) << 40) - 1)

rh_i_bytes rh_i_dictionary_at(const rh_i_dictionary *dictionary, int64_t number)
{
    const size_t *ends = (const size_t *)dictionary->ends.data;
    size_t start = number > 0 ? ends[number - 1] : 0;
    return (rh_i_bytes){dictionary->bytes.data + start, ends[number] - start};
}

static int64_t number_in(uint64_t slot)
{
    return (int64_t)(slot & NUMBER_MASK) - 1;
}

/* The first slot from *at on that is free, or agrees with a hash. */
static uint64_t *next_candidate(const rh_i_dictionary *dictionary, uint64_t hash, size_t *at)
{
    for (;;) {
        uint64_t *slot = &dictionary->slots[(*at)++ & (dictionary->slot_count - 1)];
        if (!*slot || (*slot ^ hash) <= NUMBER_MASK)
            return slot;
    }
}

/* The slot that holds an entry, or the free one where it belongs. */
static uint64_t *probe(const rh_i_dictionary *dictionary, uint64_t hash, rh_i_bytes wanted)
{
    for (size_t at = hash;;) {
        uint64_t *slot = next_candidate(dictionary, hash, &at);
        if (!*slot)
            return slot;
        rh_i_bytes entry = rh_i_dictionary_at(dictionary, number_in(*slot));
        if (entry.size == wanted.size && memcmp(entry.data, wanted.data, entry.size) == 0)
            return slot;
    }
}

static uint64_t make_slot(uint64_t hash, int64_t number)
{
    return (hash & ~NUMBER_MASK) | (uint64_t)(number + 1);
}

/* Hash some entries, and start to fetch their first slots. */
static void hash_ahead(const rh_i_dictionary *dictionary, const rh_i_bytes *entries, size_t count,
                       uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        hashes[i] = rh_i_hash(0, entries[i].data, entries[i].size);
        __builtin_prefetch(&dictionary->slots[hashes[i] & (dictionary->slot_count - 1)]);
    }
}

static bool is_crowded(int64_t count, size_t slot_count)
{
    return (size_t)count >= slot_count / 4 * 3;
}

static rh_status grow(rh_i_dictionary *dictionary)
{
    size_t slot_count = rh_i_max(dictionary->slot_count * 2, 16);
    while (is_crowded(dictionary->count, slot_count))
        slot_count *= 2;
    uint64_t *slots = rh_i_alloc_aligned(slot_count, sizeof *slots);
    if (!slots)
        return RH_ERR_NOMEM;
    free(dictionary->slots);
    dictionary->slots = memset(slots, 0, slot_count * sizeof *slots);
    dictionary->slot_count = slot_count;
    for (int64_t first = 0; first < dictionary->count; first += RH_I_WARM_ENTRIES) {
        rh_i_bytes entries[RH_I_WARM_ENTRIES];
        uint64_t hashes[RH_I_WARM_ENTRIES];
        size_t count = rh_i_min(RH_I_WARM_ENTRIES, (size_t)(dictionary->count - first));
        for (size_t i = 0; i < count; i++)
            entries[i] = rh_i_dictionary_at(dictionary, first + (int64_t)i);
        hash_ahead(dictionary, entries, count, hashes);
        for (size_t i = 0; i < count; i++)
            *probe(dictionary, hashes[i], entries[i]) = make_slot(hashes[i], first + (int64_t)i);
    }
    return RH_OK;
}

static void warm(const rh_i_dictionary *dictionary, const rh_i_bytes *entries, size_t count,
                 uint64_t *hashes)
{
    int64_t numbers[RH_I_WARM_ENTRIES];
    size_t found = 0;
    hash_ahead(dictionary, entries, count, hashes);
    for (size_t i = 0; i < count; i++) {
        size_t at = hashes[i];
        uint64_t slot = *next_candidate(dictionary, hashes[i], &at);
        if (slot) {
            numbers[found++] = number_in(slot);
            __builtin_prefetch((const size_t *)dictionary->ends.data + number_in(slot));
        }
    }
    for (size_t i = 0; i < found; i++) {
        const char *entry = rh_i_dictionary_at(dictionary, numbers[i]).data;
        __builtin_prefetch(entry);
        __builtin_prefetch(entry + VECTOR_BYTES - 1); /* memcmp() loads a whole vector. */
    }
}

void rh_i_dictionary_warm(const rh_i_dictionary *dictionary, const rh_i_bytes *entries,
                          size_t count)
{
    uint64_t hashes[RH_I_WARM_ENTRIES];
    if (dictionary->slots)
        warm(dictionary, entries, count, hashes);
}

int64_t rh_i_dictionary_find(const rh_i_dictionary *dictionary, const void *data, size_t size)
{
    if (!dictionary->slots)
        return -1;
    return number_in(*probe(dictionary, rh_i_hash(0, data, size), (rh_i_bytes){data, size}));
}

rh_status rh_i_dictionary_append(rh_i_dictionary *dictionary, const void *data, size_t size,
                                 int64_t *number)
{
    if (rh_i_buffer_append(&dictionary->bytes, data, size) != RH_OK ||
        rh_i_buffer_append(&dictionary->ends, &dictionary->bytes.size, sizeof(size_t)) != RH_OK)
        return RH_ERR_NOMEM;
    *number = dictionary->count++;
    return RH_OK;
}

static rh_status add_hashed(rh_i_dictionary *dictionary, uint64_t hash, rh_i_bytes entry,
                            int64_t *number)
{
    if (is_crowded(dictionary->count, dictionary->slot_count) && grow(dictionary) != RH_OK)
        return RH_ERR_NOMEM;
    uint64_t *slot = probe(dictionary, hash, entry);
    if (!*slot) {
        if (rh_i_dictionary_append(dictionary, entry.data, entry.size, number) != RH_OK)
            return RH_ERR_NOMEM;
        *slot = make_slot(hash, *number);
    }
    *number = number_in(*slot);
    return RH_OK;
}

rh_status rh_i_dictionary_add(rh_i_dictionary *dictionary, const void *data, size_t size,
                              int64_t *number)
{
    return add_hashed(dictionary, rh_i_hash(0, data, size), (rh_i_bytes){data, size}, number);
}

rh_status rh_i_dictionary_add_all(rh_i_dictionary *dictionary, const rh_i_bytes *entries,
                                  size_t count, int64_t *numbers)
{
    uint64_t hashes[RH_I_WARM_ENTRIES];
    rh_status status = dictionary->slots ? RH_OK : grow(dictionary);
    if (status == RH_OK)
        warm(dictionary, entries, count, hashes);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status = add_hashed(dictionary, hashes[i], entries[i], &numbers[i]);
    return status;
}

/* Slots were filled in the order of the numbers, so no search for an entry passes a later one. */
void rh_i_dictionary_truncate(rh_i_dictionary *dictionary, int64_t count)
{
    for (; dictionary->count > count; dictionary->count--) {
        const rh_i_bytes last = rh_i_dictionary_at(dictionary, dictionary->count - 1);
        if (dictionary->slots)
            *probe(dictionary, rh_i_hash(0, last.data, last.size), last) = 0;
        dictionary->bytes.size -= last.size;
        dictionary->ends.size -= sizeof(size_t);
    }
}

size_t rh_i_dictionary_peak(const rh_i_dictionary *dictionary)
{
    size_t slots = dictionary->slot_count * sizeof *dictionary->slots;
    size_t largest = rh_i_max(slots, rh_i_max(dictionary->bytes.size, dictionary->ends.size));
    return dictionary->bytes.size + dictionary->ends.size + slots + largest;
}

void rh_i_dictionary_free(rh_i_dictionary *dictionary)
{
    rh_i_buffer_free(&dictionary->bytes);
    rh_i_buffer_free(&dictionary->ends);
    free(dictionary->slots);
    *dictionary = (rh_i_dictionary){0};
}
