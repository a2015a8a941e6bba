/* Checksums and digests. */
#ifndef RH_BASE_HASH_H
#define RH_BASE_HASH_H

#include <string.h>
#include <xxhash.h>

#include <rankhop/base.h>

#if XXH_VERSION_NUMBER < 800
#error "Part files hold XXH3 values, which are fixed only from xxHash 0.8 on."
#endif

/* Continue a digest, which starts from 0, over some bytes. */
static inline uint64_t rh_i_hash(uint64_t digest, const void *data, size_t bytes)
{
    return XXH3_64bits_withSeed(data, bytes, digest);
}

/* NULL counts as a text of its own. */
static inline uint64_t rh_i_hash_text(uint64_t digest, const char *text)
{
    return text ? rh_i_hash(digest, text, strlen(text) + 1) : rh_i_hash(digest, "", 0);
}

#endif
