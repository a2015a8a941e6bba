/* The rows of created attributes, as a server keeps them: for each part whose first holder it is.
 * A replica would need every write, so the other holders keep none. */
#ifndef RH_STORE_MUTABLE_ATTR_H
#define RH_STORE_MUTABLE_ATTR_H

#include "store/mutable/pending.h"
#include "store/route/route.h"

/* The args of every request about a created attribute. */
typedef struct rh_i_mutable_key {
    uint64_t tag;
    uint64_t row_bytes;
    int64_t type;
} rh_i_mutable_key;

static inline rh_i_mutable_key rh_i_mutable_key_of(const rh_attr *attr)
{
    return (rh_i_mutable_key){attr->tag, attr->stored->row_bytes, attr->info.type->index};
}

extern const rh_i_op rh_i_op_mutable_create, rh_i_op_mutable_drop, rh_i_op_mutable_get,
    rh_i_op_mutable_put, rh_i_op_mutable_writes;

/* Add to *writes a number that grows whenever a write to a created attribute ends. On the
 * collective transport that takes no message, and all ranks get the same. On the independent one,
 * it asks every server, and so sees every rank's writes. */
rh_status rh_i_attr_count_writes(const rh_attr *attr, rh_i_channel *channel, uint64_t *writes);

/* Keep other threads from changing a part's rows, or if writing from reading them too, until
 * rh_i_mutable_unlock(). RH_ERR_STATE, and no lock, if there is no such attribute. */
rh_status rh_i_mutable_lock(rh_graph *graph, const rh_i_mutable_key *key, int part, bool writing,
                            void **rows);
void rh_i_mutable_unlock(rh_graph *graph);

/* What a server keeps of one attribute, for those who hold the graph's mutable_lock. */
typedef struct rh_i_mutable {
    rh_i_mutable_key key;
    struct rh_i_mutable *next;
    uint64_t writes;
    rh_i_pending pending;
    int part_count;
    char *blocks[]; /* By part; NULL where another server keeps the rows. */
} rh_i_mutable;

/* NULL if there is no such attribute. */
rh_i_mutable *rh_i_mutable_find(const rh_graph *graph, const rh_i_mutable_key *key);

/* The rows start at the first cache line of their block. */
static inline void *rh_i_mutable_rows(const rh_i_mutable *attr, int part)
{
    char *block = attr->blocks[part];
    return block ? block + -(uintptr_t)block % RH_I_CACHE_LINE : NULL;
}

/* The signature of a call about an attribute, which may be NULL. */
rh_i_signature rh_i_attr_signature(const char *call, const rh_attr *attr);

/* RH_ERR_STATE for an attribute that is stored or dropped. */
rh_status rh_i_attr_check_created(const rh_attr *attr);

#endif
