/* Memory and mappings that are released together. */
#ifndef RH_FORMAT_ARENA_H
#define RH_FORMAT_ARENA_H

#include "base/memory.h"

/* A list; NULL is the empty one. */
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

#endif
