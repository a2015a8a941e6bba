#include "ingest/resolve/keys.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/spill.h"
#include "array/views.h"
#include "ingest/model/tokens.h"

enum { INTEGER_TEXT = 24 };

typedef struct numbering {
    rh_i_staging *staging;
    rh_i_input_type *type;
    rh_i_dictionary tokens; /* In the order of their numbers. */
    int64_t *word_numbers;  /* By word: its number plus one, once known. These need no search. */
    int64_t word_count;     /* Words that come later have no entry there. */
    rh_i_word_queue queue;
    bool is_closed; /* The keys are those of an existing data set. */
} numbering;

/* One array of ids on its way to becoming row numbers. */
typedef struct translation {
    rh_i_cursor cursor;
    rh_i_spill spill;
} translation;

/* A view of row numbers that still knows where each came from. */
typedef struct numbered {
    rh_i_array head;
    rh_i_array *numbers;
} numbered;

static rh_status make_token_now(numbering *keys, rh_i_bytes text, int64_t *token)
{
    rh_status status = rh_i_token_make(keys->staging, &keys->queue, text, token);
    return status == RH_OK ? rh_i_token_flush(keys->staging, &keys->queue) : status;
}

static rh_i_bytes token_text(const rh_i_staging *staging, int64_t token, char room[INTEGER_TEXT])
{
    if (token < 0)
        return rh_i_dictionary_at(&staging->words, ~token);
    return (rh_i_bytes){room, (size_t)snprintf(room, INTEGER_TEXT, "%" PRId64, token)};
}

/* Where the number of a token is kept at hand, or NULL. */
static int64_t *known_number(const numbering *keys, int64_t token)
{
    return token < 0 && ~token < keys->word_count ? &keys->word_numbers[~token] : NULL;
}

/* The number of a token, which gets the next if it is new and may_add is set, or else -1. */
static rh_status number_token(numbering *keys, int64_t token, bool may_add, int64_t *number)
{
    int64_t *known = known_number(keys, token);
    int64_t count = keys->tokens.count;
    rh_status status = RH_OK;
    if (known && (*known || !may_add))
        *number = *known - 1;
    else if (known)
        status = rh_i_dictionary_append(&keys->tokens, &token, sizeof token, number);
    else if (may_add)
        status = rh_i_dictionary_add(&keys->tokens, &token, sizeof token, number);
    else
        *number = rh_i_dictionary_find(&keys->tokens, &token, sizeof token);
    if (status != RH_OK || keys->tokens.count == count)
        return status;
    if (known)
        *known = *number + 1;
    return rh_i_token_check_memory(keys->staging, &keys->tokens);
}

/* Integers from arrays that have the sign bit set are spelled out, to tell them from words. */
static rh_status next_token(numbering *keys, const rh_i_input_item *item, rh_i_cursor *cursor,
                            int64_t *token)
{
    rh_status status = rh_i_cursor_integer(cursor, token);
    if (status != RH_OK || *token >= 0 || item->has_tokens)
        return status;
    char text[INTEGER_TEXT];
    int size = cursor->array->dtype == RH_UINT64
                   ? snprintf(text, sizeof text, "%" PRIu64, (uint64_t)*token)
                   : snprintf(text, sizeof text, "%" PRId64, *token);
    return make_token_now(keys, (rh_i_bytes){text, (size_t)size}, token);
}

/* Prepare for the tokens that a cursor will give next. */
static void look_ahead(const numbering *keys, const rh_i_cursor *cursor)
{
    rh_i_bytes others[RH_I_WARM_ENTRIES];
    size_t count = 0;
    const int64_t *coming = (const int64_t *)cursor->at;
    size_t left = (size_t)(cursor->end - cursor->at) / sizeof *coming;
    for (size_t i = 0; i < rh_i_min(left, RH_I_WARM_ENTRIES); i++) {
        const int64_t *known = known_number(keys, coming[i]);
        if (known)
            __builtin_prefetch(known);
        else
            others[count++] = (rh_i_bytes){(const char *)&coming[i], sizeof *coming};
    }
    if (count > 0)
        rh_i_dictionary_warm(&keys->tokens, others, count);
}

static rh_status translate_row(numbering *keys, const rh_i_input_item *item, translation *ids,
                               int64_t row)
{
    int64_t token = 0;
    int64_t number = 0;
    rh_status status = next_token(keys, item, &ids->cursor, &token);
    if (status == RH_OK && row % RH_I_WARM_ENTRIES == 0)
        look_ahead(keys, &ids->cursor);
    if (status == RH_OK)
        status =
            number_token(keys, token, !keys->is_closed && item->role != RH_I_ROLE_SET, &number);
    if (number < 0) {
        char room[INTEGER_TEXT];
        rh_i_location place;
        rh_i_bytes key = token_text(keys->staging, token, room);
        return rh_i_fail(RH_ERR_NOT_FOUND, "%s: '%.*s' is not a key of '%s'",
                         rh_i_array_locate(ids->cursor.array, row, &place), (int)key.size, key.data,
                         keys->type->name);
    }
    return status == RH_OK ? rh_i_spill_append(&ids->spill, &number, sizeof number) : status;
}

static rh_status read_numbered(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return rh_i_array_read(((numbered *)array)->numbers, first, count, out);
}

static void close_numbered(rh_i_array *array)
{
    rh_i_array_release(&((numbered *)array)->numbers);
}

static rh_status finish_translation(translation *ids, rh_status status, rh_i_array **array)
{
    rh_i_array head = {.dtype = RH_INT64,
                       .rows = (*array)->rows,
                       .read = read_numbered,
                       .close = close_numbered,
                       .base = *array};
    rh_i_array *numbers = NULL;
    rh_i_cursor_free(&ids->cursor);
    status = rh_i_spill_finish(&ids->spill, status, &head, &numbers);
    numbered *view = status == RH_OK ? rh_i_array_create(&head, sizeof *view) : NULL;
    if (view)
        view->numbers = numbers;
    else
        rh_i_array_release(&numbers);
    return status == RH_OK ? rh_i_array_replace(array, (rh_i_array *)view) : status;
}

static bool refers_to(const numbering *keys, const rh_i_input_item *item, int end)
{
    return item->ids[end] && rh_i_staging_end(keys->staging, item, end) == keys->type;
}

/* The two ends of edges are read together, so that keys are numbered as they stand in the file. */
static rh_status translate(numbering *keys, rh_i_input_item *item)
{
    const rh_i_task *task = keys->staging->task;
    int first = refers_to(keys, item, 0) ? 0 : 1;
    int last = refers_to(keys, item, 1) ? 1 : 0;
    translation ends[2];
    rh_status status = RH_OK;
    for (int end = first; end <= last; end++) {
        if (status == RH_OK && item->ids[end]->dtype != RH_UINT64)
            status = rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
        ends[end] = (translation){
            {.array = item->ids[end], .task = task, .stage = "numbering keys"}, {.task = task}};
    }
    for (int64_t row = 0; status == RH_OK && first <= last && row < item->ids[first]->rows; row++)
        for (int end = first; status == RH_OK && end <= last; end++)
            status = translate_row(keys, item, &ends[end], row);
    for (int end = first; end <= last; end++)
        status = finish_translation(&ends[end], status, &item->ids[end]);
    return status;
}

static rh_status load_keys(numbering *keys)
{
    rh_i_cursor cursor = {.array = keys->type->keys};
    rh_status status = RH_OK;
    for (int64_t id = 0; status == RH_OK && id < keys->type->count; id++) {
        const void *key = NULL;
        int64_t token = 0;
        status = rh_i_cursor_next(&cursor, &key);
        if (status == RH_OK)
            status = make_token_now(keys, (rh_i_bytes){key, strnlen(key, cursor.array->row_bytes)},
                                    &token);
        if (status == RH_OK)
            status = number_token(keys, token, true, &token);
    }
    rh_i_cursor_free(&cursor);
    return status;
}

static int64_t token_at(const numbering *keys, int64_t number)
{
    return ((const int64_t *)keys->tokens.bytes.data)[number];
}

static rh_status store_keys(numbering *keys)
{
    static const char zeros[RH_I_MAX_KEY];
    char room[INTEGER_TEXT];
    size_t width = 1;
    for (int64_t n = 0; n < keys->tokens.count; n++)
        width = rh_i_max(width, token_text(keys->staging, token_at(keys, n), room).size);
    rh_i_spill spill = {.task = keys->staging->task};
    rh_status status =
        rh_i_spill_expect(spill.task, keys->tokens.count * (int64_t)width, "the keys");
    for (int64_t n = 0; status == RH_OK && n < keys->tokens.count; n++) {
        rh_i_bytes key = token_text(keys->staging, token_at(keys, n), room);
        status = rh_i_spill_append(&spill, key.data, key.size);
        if (status == RH_OK)
            status = rh_i_spill_append(&spill, zeros, width - key.size);
    }
    keys->type->count = keys->tokens.count;
    rh_i_array head = {.dtype = RH_UINT8, .ndim = 1, .shape = {(int64_t)width}};
    return rh_i_spill_finish(&spill, status, &head, &keys->type->keys);
}

/* The order in which items bring keys. A map comes after the edges, so that the choice of parts
 * changes no id. */
enum { TABLE_PHASE, ATTR_PHASE, EDGES_PHASE, MAP_PHASE, SET_PHASE, PHASES };

static int phase_of(const rh_i_input_item *item)
{
    if (item->role != RH_I_ROLE_NODE_TABLE)
        return item->role == RH_I_ROLE_EDGES ? EDGES_PHASE : SET_PHASE;
    return item->given_as == RH_I_ROLE_MAP         ? MAP_PHASE
           : item->given_as == RH_I_ROLE_NODE_ATTR ? ATTR_PHASE
                                                   : TABLE_PHASE;
}

static const rh_i_input_item *find_table(const numbering *keys, int phase)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(keys->staging, i)); i++)
        if (item->owner == keys->type && phase_of(item) == phase)
            break;
    return item;
}

/* Rows without ids follow the keys. Where the keys could just as well be numbers of those rows,
 * either reading might pair nodes with the wrong ones. */
static rh_status report_order(const numbering *keys)
{
    const rh_i_input_item *table = find_table(keys, TABLE_PHASE);
    const rh_i_input_item *attr = rh_i_staging_without_ids(keys->staging, keys->type);
    bool are_rows = attr && !table;
    bool are_in_order = true;
    for (int64_t n = 0; are_rows && n < keys->tokens.count; n++) {
        are_rows = token_at(keys, n) >= 0 && token_at(keys, n) < attr->values->rows;
        are_in_order &= token_at(keys, n) == n;
    }
    if (are_rows && !are_in_order)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the ids of '%s' look like row numbers of %s, which --keys would pair "
                         "with other rows; drop --keys, or list the nodes in order with --nodes",
                         keys->type->name, rh_i_array_label(attr->values));
    table = table ? table : find_table(keys, ATTR_PHASE);
    return rh_i_task_notice(
        keys->staging->task, "the ids of '%s' are %" PRId64 " keys, numbered %s%s%s",
        keys->type->name, keys->tokens.count, table ? "in the order of " : "by first appearance",
        table ? rh_i_array_label(table->ids[0]) : "",
        attr ? ", and rows without ids are taken to be in that order" : "");
}

static rh_status number_type(numbering *keys)
{
    rh_i_input_type *type = keys->type;
    if (type->count >= 0 && !type->keys)
        return rh_i_fail(RH_ERR_ARGUMENT, "the nodes of '%s' have no keys; give their row numbers",
                         type->name);
    keys->word_count = keys->staging->words.count;
    keys->word_numbers = rh_i_alloc_aligned((size_t)keys->word_count, sizeof *keys->word_numbers);
    if (!keys->word_numbers)
        return RH_ERR_NOMEM;
    memset(keys->word_numbers, 0, (size_t)keys->word_count * sizeof *keys->word_numbers);
    keys->is_closed = type->keys != NULL;
    rh_status status = keys->is_closed ? load_keys(keys) : RH_OK;
    rh_i_input_item *item = NULL;
    for (int phase = 0; phase < PHASES; phase++)
        for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(keys->staging, i)); i++)
            if (phase_of(item) == phase)
                status = translate(keys, item);
    if (status == RH_OK && !keys->is_closed)
        status = store_keys(keys);
    return status == RH_OK && !keys->is_closed ? report_order(keys) : status;
}

static rh_status needs_keys(const numbering *keys, bool *needs)
{
    bool is_asked = keys->type->keys || rh_i_staging_setting(keys->staging, RH_I_KEYS, NULL);
    const rh_i_array *padded = NULL;
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(keys->staging, i)); i++)
        for (int end = 0; end < 2; end++)
            if (refers_to(keys, item, end)) {
                *needs |= is_asked || item->spellings[end].has_words;
                padded = item->spellings[end].lost_zeros ? item->ids[end] : padded;
            }
    if (*needs && padded)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s has ids with leading zeros, which were read as numbers, but other ids "
                         "of '%s' are text; pass --keys",
                         rh_i_array_label(padded), keys->type->name);
    return RH_OK;
}

rh_status rh_i_keys_number(rh_i_staging *staging)
{
    rh_status status = RH_OK;
    for (int t = 0; status == RH_OK && t < staging->graph->type_count[RH_NODE]; t++) {
        numbering keys = {.staging = staging, .type = staging->graph->types[RH_NODE][t]};
        bool needs = false;
        status = needs_keys(&keys, &needs);
        if (status == RH_OK && needs)
            status = number_type(&keys);
        rh_i_dictionary_free(&keys.tokens);
        rh_i_buffer_free(&keys.queue.texts);
        free(keys.word_numbers);
    }
    rh_i_dictionary_free(&staging->words);
    return status;
}
