/* A checkpoint is a folder. Each array of each embedding is cut by id into shards, which are .npy
 * files, so nothing in it depends on ranks or parts. The index lists them, with checksums. */
#ifndef RH_STORE_EMBEDDING_INDEX_H
#define RH_STORE_EMBEDDING_INDEX_H

#include "format/output.h"
#include "format/schema.h"
#include "store/embedding/update.h"

#define RH_I_EXTRA_FILE "extra.bin"

extern const rh_i_folder_kind rh_i_checkpoint_folder;

/* The index file is this; an rh_i_saved for each embedding; the XXH3 of each shard's file, by
 * embedding, array and shard; and the XXH3 of all that. Numbers are in the writer's byte order. */
typedef struct rh_i_checkpoint_head {
    char magic[24];
    uint64_t version;
    uint64_t method;
    uint64_t embeddings;
    uint64_t extra_bytes, extra_checksum;
} rh_i_checkpoint_head;

typedef struct rh_i_saved {
    char type[RH_I_MAX_NAME + 1], name[RH_I_MAX_NAME + 1];
    uint64_t nodes, width, steps;
    uint64_t shard_rows;
    uint64_t keys_digest; /* Of a sample of the nodes' keys, or 0 if they have none. */
} rh_i_saved;

static inline size_t rh_i_shard_count(const rh_i_saved *saved)
{
    return rh_i_divide_up(saved->nodes, saved->shard_rows);
}

/* Zeroed means empty. */
typedef struct rh_i_checkpoint_index {
    rh_i_checkpoint_head head;
    rh_i_saved *saved;
    uint64_t *checksums;
    size_t checksum_count;
    uint64_t digest; /* Of one that was read. */
} rh_i_checkpoint_index;

/* Begin an index, whose entries are zero, and once they are filled make room for checksums. */
rh_status rh_i_checkpoint_index_begin(rh_i_checkpoint_index *index, rh_method method, size_t count);
rh_status rh_i_checkpoint_index_lay_out(rh_i_checkpoint_index *index);

/* The checksums of one array's shards. Array 0 is the rows, and the state follows. */
uint64_t *rh_i_checkpoint_checksums(const rh_i_checkpoint_index *index, size_t embedding,
                                    int array);

/* To be freed; NULL for RH_ERR_NOMEM. */
char *rh_i_shard_path(const char *folder, size_t embedding, int array, size_t shard);

/* Write the index, and the extra bytes that it then describes. */
rh_status rh_i_checkpoint_index_write(rh_i_checkpoint_index *index, const char *folder,
                                      rh_i_bytes extra);

/* Read and check both. *extra is to be freed, also after a failure. */
rh_status rh_i_checkpoint_index_read(const char *folder, rh_i_checkpoint_index *index,
                                     void **extra);

void rh_i_checkpoint_index_free(rh_i_checkpoint_index *index);

/* RH_ERR_FORMAT, naming a file of a checkpoint. */
rh_status rh_i_checkpoint_damaged(const char *path, const char *why);

/* Open such a file for reading, and tell its size. */
rh_status rh_i_checkpoint_open(const char *path, int *fd, size_t *bytes);

#endif
