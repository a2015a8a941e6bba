/* Arrays of ids, and books that say where each id is stored. */
#ifndef RH_FORMAT_BOOK_H
#define RH_FORMAT_BOOK_H

#include "format/schema.h"

/* Unsigned numbers of 4 bytes, or of 8 if wide. */
typedef struct rh_i_ids {
    const void *data;
    bool wide;
} rh_i_ids;

/* Whether numbers below count need 8 bytes. */
static inline bool rh_i_is_wide(int64_t count)
{
    return count > (int64_t)UINT32_MAX;
}

static inline size_t rh_i_id_size(bool wide)
{
    return wide ? sizeof(uint64_t) : sizeof(uint32_t);
}

static inline uint64_t rh_i_ids_at(rh_i_ids ids, size_t index)
{
    return ids.wide ? ((const uint64_t *)ids.data)[index] : ((const uint32_t *)ids.data)[index];
}

/* For prefetching. */
static inline const void *rh_i_ids_address(rh_i_ids ids, size_t index)
{
    return (const char *)ids.data + index * rh_i_id_size(ids.wide);
}

static inline void rh_i_ids_put(void *data, bool wide, size_t index, uint64_t value)
{
    if (wide)
        ((uint64_t *)data)[index] = value;
    else
        ((uint32_t *)data)[index] = (uint32_t)value;
}

typedef struct rh_i_place {
    int part;
    int64_t row; /* For an edge, its stored position. */
} rh_i_place;

/* Each entry is row << part_bits | part. */
typedef struct rh_i_book {
    rh_i_ids entries;
    unsigned part_bits;
} rh_i_book;

static inline uint64_t rh_i_book_entry(const rh_i_book *book, int part, int64_t row)
{
    return (uint64_t)row << book->part_bits | (uint64_t)part;
}

static inline rh_i_place rh_i_book_decode(const rh_i_book *book, uint64_t entry)
{
    return (rh_i_place){(int)(entry & ((UINT64_C(1) << book->part_bits) - 1)),
                        (int64_t)(entry >> book->part_bits)};
}

/* index must be in range. */
static inline rh_i_place rh_i_book_find(const rh_i_book *book, rh_id index)
{
    return rh_i_book_decode(book, rh_i_ids_at(book->entries, (size_t)index));
}

/* The form of a node type's book or an edge type's directory, with no entries yet. It follows
 * from the parts' counts: entries have 4 bytes while the largest fits. */
static inline rh_i_book rh_i_book_form(const rh_schema *schema, int type)
{
    rh_i_book book = {.part_bits = 0};
    while ((1 << book.part_bits) < schema->part_count)
        book.part_bits++;
    int64_t most_rows = INT64_C(1) << (32 - book.part_bits);
    if (schema->types[type].info.count <= most_rows)
        return book;
    for (int part = 0; part < schema->part_count && !book.entries.wide; part++)
        book.entries.wide = rh_i_schema_counts(schema, part)[type] > most_rows;
    return book;
}

/* Whether a place exists. Needed for the entries of a mapped directory. */
static inline bool rh_i_place_exists(const rh_schema *schema, int type, rh_i_place place)
{
    return place.part < schema->part_count &&
           (uint64_t)place.row < (uint64_t)rh_i_schema_counts(schema, place.part)[type];
}

/* The directory of an edge type is a book cut into slices of this many entries: edge e is entry
 * e % slice of part e / slice. At least 1. */
static inline int64_t rh_i_directory_slice(const rh_schema *schema, int type)
{
    size_t edges = rh_i_max((size_t)schema->types[type].info.count, 1);
    return (int64_t)rh_i_divide_up(edges, (size_t)schema->part_count);
}

/* The entries in one part's slice; the last slices may be short or empty. */
static inline int64_t rh_i_directory_count(const rh_schema *schema, int type, int part)
{
    int64_t slice = rh_i_directory_slice(schema, type);
    int64_t left = schema->types[type].info.count - slice * part;
    return left <= 0 ? 0 : left < slice ? left : slice;
}

#endif
