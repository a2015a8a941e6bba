/* Ids that are not row numbers. While files are read, each id is a 64-bit token: a plainly written
 * integer stands for itself, and any other text for ~n, where n is its number among the staging
 * area's words. So a table is read once, before it is known whether its ids are row numbers. */
#ifndef RH_INGEST_MODEL_TOKENS_H
#define RH_INGEST_MODEL_TOKENS_H

#include "ingest/model/staging.h"

enum { RH_I_MAX_KEY = 4096 };

/* Stands for a null end of an edge, under --dangling drop. */
#define RH_I_NULL_TOKEN INT64_MIN

/* Words that wait for their tokens, since looking up many at once is faster. Zeroed means empty. */
typedef struct rh_i_word_queue {
    size_t count;
    size_t sizes[RH_I_WARM_ENTRIES];
    int64_t *tokens[RH_I_WARM_ENTRIES];
    rh_i_buffer texts;
} rh_i_word_queue;

/* Set *token for an id. For a word it is -1 until the queue is flushed. */
rh_status rh_i_token_make(rh_i_staging *staging, rh_i_word_queue *queue, rh_i_bytes text,
                          int64_t *token);
rh_status rh_i_token_flush(rh_i_staging *staging, rh_i_word_queue *queue);

/* Whether the words, and a dictionary of tokens that may be NULL, are within their share of memory.
 * Reading goes on past it, so that the refusal can say how much is needed. */
bool rh_i_tokens_fit(const rh_i_staging *staging, const rh_i_dictionary *tokens);

#endif
