/* One part of a graph, as plain arrays. The schema gives their lengths. */
#ifndef RH_FORMAT_PART_H
#define RH_FORMAT_PART_H

#include "format/schema.h"

/* Arrays of ids, and books that say where each id is stored. */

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

/* Memory and mappings that are released together. It is a list, and NULL is the empty one. */
typedef struct rh_i_arena rh_i_arena;

/* count uninitialised elements, as from rh_i_alloc_aligned(). */
void *rh_i_arena_alloc(rh_i_arena **arena, size_t count, size_t size);

/* Map the first size bytes of an open file for reading. path is for messages. */
rh_status rh_i_arena_map(rh_i_arena **arena, int fd, size_t size, const char *path,
                         const char **out);

/* Ask for huge pages behind the mappings, where the system offers them for files. If at_once, also
 * read the files and rearrange what is already cached, which lasts for every process. */
void rh_i_arena_use_huge_pages(const rh_i_arena *arena, bool at_once);

/* Give back the memory behind the mappings, which stay valid. */
void rh_i_arena_drop_pages(const rh_i_arena *arena);

void rh_i_arena_free(rh_i_arena **arena);

/* A part's members of a node set, by rising position. */
typedef struct rh_i_part_set {
    int64_t count;
    rh_i_ids ids;       /* Wide as the node type's count demands. */
    rh_i_ids positions; /* In the whole set; wide as its count demands. */
} rh_i_part_set;

/* count C strings, end to end. */
typedef struct rh_i_texts {
    int64_t count;
    const int64_t *offsets; /* count + 1 */
    const char *text;
} rh_i_texts;

static inline const char *rh_i_texts_at(const rh_i_texts *texts, int64_t index)
{
    return texts->text + texts->offsets[index];
}

/* What a part holds of one type. A node's row, or an edge's stored position, indexes ids and
 * attrs. Each array of ids is wide as the count of the type that it names demands. */
typedef struct rh_i_part_type {
    int64_t count;
    rh_i_ids ids;       /* Original node or edge ids. In files, nodes are by rising id. */
    const void **attrs; /* Rows, by attribute. */

    /* Node types. */
    rh_i_part_set *sets;
    rh_i_texts keys;        /* By row. */
    rh_i_texts key_index;   /* The keys whose rh_i_key_part() this is, sorted by strcmp(). */
    rh_i_ids key_index_ids; /* Their nodes. */

    /* Edge types. The in-edges of the target in row r are offsets[r] to offsets[r + 1], by rising
     * edge id. */
    const int64_t *offsets;
    rh_i_ids sources; /* Original ids. */
    rh_i_book directory;
} rh_i_part_type;

typedef struct rh_i_part {
    const rh_schema *schema; /* Borrowed. */
    int number;
    /* The arrays with an entry per edge (ids, sources, directory) are unchecked, as are the rows of
     * attributes. Everything else is checked, mapped or not. */
    bool mapped;
    rh_i_part_type *types;
    rh_i_arena *arena; /* Owns the arrays. */
} rh_i_part;

/* A part with the counts, widths and directory forms that the schema implies, and with every array
 * NULL, to be filled from memory. */
rh_status rh_i_part_create(const rh_schema *schema, int number, rh_i_part **out);

/* The schema may already be gone. */
void rh_i_part_destroy(rh_i_part **part);

enum { RH_I_SCAN_ROWS = 1 << 18 };

/* Call this at each index of a long scan through a part, so that mapped pages do not pile up. */
static inline void rh_i_scan_step(const rh_i_part *part, size_t index)
{
    if (index % RH_I_SCAN_ROWS == RH_I_SCAN_ROWS - 1)
        rh_i_arena_drop_pages(part->arena);
}

/* The row of the target whose in-edges include a stored position. */
static inline size_t rh_i_target_row(const int64_t *offsets, size_t targets, size_t position)
{
    size_t row = 0;
    for (size_t half = targets / 2; half > 0; targets -= half, half = targets / 2)
        row += (size_t)offsets[row + half] <= position ? half : 0;
    return row;
}

/* The part whose key_index has a key, if any has. */
int rh_i_key_part(const char *key, int part_count);

/* The node of a key in this part's index, or -1. */
rh_id rh_i_key_find(const rh_i_part_type *nodes, const char *key);

#endif
