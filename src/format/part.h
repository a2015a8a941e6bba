/* One part of a graph, as plain arrays. The schema gives their lengths. */
#ifndef RH_FORMAT_PART_H
#define RH_FORMAT_PART_H

#include "format/book.h"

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
