#include "ingest/model/tokens.h"

#include <string.h>

#include "base/hash.h"
#include "ingest/text/value.h"

bool rh_i_tokens_fit(const rh_i_staging *staging, const rh_i_dictionary *tokens)
{
    const rh_i_dictionary *words = &staging->words;
    size_t peak = rh_i_dictionary_peak(words) + (size_t)words->count * sizeof(int64_t) +
                  (tokens ? rh_i_dictionary_peak(tokens) : 0);
    return staging->unstored_words == 0 && peak <= staging->task->memory / 4 * 3;
}

/* Once memory is full, a new word's token is a hash, which serves only to count the keys. */
static int64_t unstored_number(rh_i_staging *staging, rh_i_bytes word)
{
    int64_t number = rh_i_dictionary_find(&staging->words, word.data, word.size);
    if (number >= 0)
        return number;
    staging->unstored_words++;
    staging->unstored_bytes += word.size;
    return (int64_t)(rh_i_hash(0, word.data, word.size) >> 1);
}

rh_status rh_i_token_make(rh_i_staging *staging, rh_i_word_queue *queue, rh_i_bytes text,
                          int64_t *token)
{
    size_t digits = 0;
    for (*token = 0; digits < text.size && rh_i_is_digit(text.data[digits]); digits++)
        if (__builtin_mul_overflow(*token, 10, token) ||
            __builtin_add_overflow(*token, text.data[digits] - '0', token))
            break;
    if (digits == text.size && (digits == 1 || (digits > 1 && text.data[0] != '0')))
        return RH_OK;
    if (text.size > RH_I_MAX_KEY || memchr(text.data, 0, text.size))
        return rh_i_fail(RH_ERR_LIMIT, "a key may have up to %d bytes, and none of them NUL",
                         RH_I_MAX_KEY);
    *token = -1;
    queue->tokens[queue->count] = token;
    queue->sizes[queue->count++] = text.size;
    rh_status status = rh_i_buffer_append(&queue->texts, text.data, text.size);
    return status == RH_OK && queue->count == RH_I_WARM_ENTRIES ? rh_i_token_flush(staging, queue)
                                                                : status;
}

rh_status rh_i_token_flush(rh_i_staging *staging, rh_i_word_queue *queue)
{
    rh_i_bytes words[RH_I_WARM_ENTRIES] = {{0}};
    for (size_t i = 0, start = 0; i < queue->count; start += queue->sizes[i++])
        words[i] = (rh_i_bytes){queue->texts.data + start, queue->sizes[i]};
    int64_t numbers[RH_I_WARM_ENTRIES];
    bool fits = rh_i_tokens_fit(staging, NULL);
    rh_status status =
        fits ? rh_i_dictionary_add_all(&staging->words, words, queue->count, numbers) : RH_OK;
    for (size_t i = 0; status == RH_OK && i < queue->count; i++)
        *queue->tokens[i] = ~(fits ? numbers[i] : unstored_number(staging, words[i]));
    queue->count = queue->texts.size = 0;
    return status;
}
