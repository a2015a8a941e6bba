/* What a lookup reads of a cache. */
#ifndef RH_STORE_CACHE_H
#define RH_STORE_CACHE_H

#include "store/lookup/lookup.h"

enum { RH_I_CACHE_WORD_IDS = 32 };

/* Rows are kept by rising id, so a node's row is the number of cached nodes before it. */
typedef struct rh_i_cache_word {
    uint32_t present; /* A bit for each id. */
    uint32_t before;  /* The bits set in all earlier words. */
} rh_i_cache_word;

typedef struct rh_i_cache_type {
    rh_i_cache_word *words; /* NULL if nothing of the type is cached. */
    int attr_count;
    void **rows; /* By stored attribute; NULL for one that is not cached. */
} rh_i_cache_type;

struct rh_i_cache {
    int type_count;
    rh_i_cache_type types[]; /* By node type. */
};

/* The cached rows of an attribute, or NULL. cache may be NULL. */
static inline const void *rh_i_cache_rows(const rh_i_cache *cache, const rh_attr *attr)
{
    const rh_type_info *type = attr->info.type;
    if (!cache || type->kind != RH_NODE || attr->index < 0 || !cache->types[type->index].words)
        return NULL;
    return cache->types[type->index].rows[attr->index];
}

/* Whether a node is cached. Sets its row either way, so that callers need not branch. */
static inline bool rh_i_cache_find(const rh_i_cache_word *words, rh_id id, uint32_t *row)
{
    rh_i_cache_word word = words[(uint64_t)id / RH_I_CACHE_WORD_IDS];
    uint32_t bit = UINT32_C(1) << (uint64_t)id % RH_I_CACHE_WORD_IDS;
    *row = word.before + (uint32_t)__builtin_popcount(word.present & (bit - 1));
    return (word.present & bit) != 0;
}

#endif
