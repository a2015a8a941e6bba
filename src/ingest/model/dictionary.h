/* Distinct runs of bytes, numbered from 0 in the order in which they were first added. */
#ifndef RH_INGEST_MODEL_DICTIONARY_H
#define RH_INGEST_MODEL_DICTIONARY_H

#include "base/buffer.h"

/* Zeroed means empty. An entry takes its own bytes and about 32 more. */
typedef struct rh_i_dictionary {
    int64_t count;
    rh_i_buffer bytes;
    rh_i_buffer ends; /* Where each entry ends among the bytes. */
    uint64_t *slots;  /* Hash bits over an entry's number plus one; 0 if free. */
    size_t slot_count;
} rh_i_dictionary;

/* An entry's number, or -1. */
int64_t rh_i_dictionary_find(const rh_i_dictionary *dictionary, const void *data, size_t size);

/* An entry's number; it is added if new. */
rh_status rh_i_dictionary_add(rh_i_dictionary *dictionary, const void *data, size_t size,
                              int64_t *number);

/* The same for an entry that the caller knows to be new, and will never search for. */
rh_status rh_i_dictionary_append(rh_i_dictionary *dictionary, const void *data, size_t size,
                                 int64_t *number);

enum { RH_I_WARM_ENTRIES = 64 };

/* Bring what a search for each of up to RH_I_WARM_ENTRIES entries will read into the processor's
 * cache. A search misses it three times in a row; these overlap. */
void rh_i_dictionary_warm(const rh_i_dictionary *dictionary, const rh_i_bytes *entries,
                          size_t count);

/* Warm up for as many entries, and add each. */
rh_status rh_i_dictionary_add_all(rh_i_dictionary *dictionary, const rh_i_bytes *entries,
                                  size_t count, int64_t *numbers);

/* Remove the entries from a number on. */
void rh_i_dictionary_truncate(rh_i_dictionary *dictionary, int64_t count);

/* Valid until the next addition. */
rh_i_bytes rh_i_dictionary_at(const rh_i_dictionary *dictionary, int64_t number);

/* The most memory that it can hold at once while it next grows. */
size_t rh_i_dictionary_peak(const rh_i_dictionary *dictionary);

void rh_i_dictionary_free(rh_i_dictionary *dictionary);

#endif
