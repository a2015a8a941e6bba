#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/spill.h"
#include "array/views.h"
#include "base/hash.h"
#include "ingest/model/tokens.h"
#include "ingest/resolve/resolve.h"

enum { INTEGER_TEXT = 24, SKETCH = 1 << 12, KEY_BYTES = 60 };

typedef struct numbering {
    rh_i_staging *staging;
    rh_i_input_type *type;
    rh_i_dictionary tokens; /* In the order of their numbers. */
    int64_t *word_numbers;  /* By word: its number plus one, once known. These need no search. */
    int64_t word_count;     /* Words that come later have no entry there. */
    rh_i_word_queue queue;
    int64_t listed_count; /* Of the keys that tables of nodes gave. */
    bool is_closed;       /* The keys are those of a data set that is cut again. */
    bool is_listed;       /* --dangling lets no edge add a key to those of the tables. */
    bool drops_dangling;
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

static rh_status read_numbered(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return rh_i_array_read(((numbered *)array)->numbers, first, count, out);
}

static void close_numbered(rh_i_array *array)
{
    rh_i_array_release(&((numbered *)array)->numbers);
}

/* A HyperLogLog sketch (Flajolet et al. 2007): for each of many classes of hashes, the longest run
 * of leading zeros. It counts distinct tokens to within about 2%. */
static rh_status sketch_tokens(void *user, int64_t first, size_t count, void *tokens)
{
    (void)first;
    uint8_t *runs = user;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = rh_i_hash(0, (const int64_t *)tokens + i, sizeof(int64_t));
        uint8_t run = (uint8_t)(__builtin_clzll(hash | (SKETCH - 1)) + 1);
        runs[hash % SKETCH] = run > runs[hash % SKETCH] ? run : runs[hash % SKETCH];
    }
    return RH_OK;
}

static rh_status count_tokens(const rh_i_staging *staging, double *count)
{
    uint8_t runs[SKETCH] = {0};
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        for (int end = 0; status == RH_OK && end < 2 && item->ids[end]; end++) {
            rh_i_array *ids = item->ids[end];
            ids = rh_i_array_share(ids->read == read_numbered ? ids->base : ids);
            status = ids->dtype == RH_UINT64 ? RH_OK : rh_i_view_cast(&ids, RH_INT64, NULL);
            if (status == RH_OK)
                status = rh_i_array_each(ids, sketch_tokens, runs);
            rh_i_array_release(&ids);
        }
    double sum = 0;
    for (size_t i = 0; i < SKETCH; i++)
        sum += ldexp(1, -runs[i]);
    *count = 0.7213 * SKETCH * SKETCH / sum;
    for (int t = 0; t < staging->graph->type_count[RH_NODE]; t++)
        *count += (double)(staging->graph->types[RH_NODE][t]->keys
                               ? staging->graph->types[RH_NODE][t]->count
                               : 0);
    return status;
}

/* The size allows for the worst fill of the dictionaries, and for the error of the count. */
static rh_status fail_memory(const rh_i_staging *staging)
{
    const rh_i_dictionary *words = &staging->words;
    double length =
        fmax((double)words->bytes.size / fmax((double)words->count, 1),
             (double)staging->unstored_bytes / fmax((double)staging->unstored_words, 1));
    double each = KEY_BYTES + (words->count > 0 ? KEY_BYTES + 2 * length : 0);
    double count = 0;
    rh_status status = count_tokens(staging, &count);
    if (status != RH_OK)
        return status;
    double needed = fmax(1.1 * count * each * 4 / 3, 1.1 * (double)staging->task->memory) +
                    (double)staging->task->reserved;
    return rh_i_fail(RH_ERR_LIMIT, "about %.0f keys do not fit in %zu MiB; raise --memory to %.0fM",
                     count, (staging->task->memory + staging->task->reserved) >> 20,
                     ceil(needed / (1 << 20)));
}

static rh_status make_token_now(numbering *keys, rh_i_bytes text, int64_t *token)
{
    rh_status status = rh_i_token_make(keys->staging, &keys->queue, text, token);
    if (status == RH_OK)
        status = rh_i_token_flush(keys->staging, &keys->queue);
    return status == RH_OK && keys->staging->unstored_words > 0 ? fail_memory(keys->staging)
                                                                : status;
}

static rh_i_bytes token_text(const rh_i_staging *staging, int64_t token, char room[INTEGER_TEXT])
{
    if (token < 0)
        return rh_i_dictionary_at(&staging->words, ~token);
    return (rh_i_bytes){room, (size_t)snprintf(room, INTEGER_TEXT, "%" PRId64, token)};
}

static int64_t token_at(const numbering *keys, int64_t number)
{
    return ((const int64_t *)keys->tokens.bytes.data)[number];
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
    return rh_i_tokens_fit(keys->staging, &keys->tokens) ? RH_OK : fail_memory(keys->staging);
}

/* Integers from arrays that have the sign bit set are spelled out, to tell them from words. */
static rh_status token_of(numbering *keys, const rh_i_input_item *item, rh_dtype dtype, int64_t id,
                          int64_t *token)
{
    *token = id;
    if (id >= 0 || item->has_tokens)
        return RH_OK;
    char text[INTEGER_TEXT];
    int size = dtype == RH_UINT64 ? snprintf(text, sizeof text, "%" PRIu64, (uint64_t)id)
                                  : snprintf(text, sizeof text, "%" PRId64, id);
    return make_token_now(keys, (rh_i_bytes){text, (size_t)size}, token);
}

static rh_status next_token(numbering *keys, const rh_i_input_item *item, rh_i_cursor *cursor,
                            int64_t *token)
{
    rh_status status = rh_i_cursor_integer(cursor, token);
    return status == RH_OK ? token_of(keys, item, cursor->array->dtype, *token, token) : status;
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

static bool may_add_key(const numbering *keys, const rh_i_input_item *item, int64_t token)
{
    if (item->role == RH_I_ROLE_EDGES)
        return !keys->is_closed && !keys->is_listed && token != RH_I_NULL_TOKEN;
    /* An update cannot be undone, so a mistyped key in an attribute must not become a node. */
    if (keys->type->is_stored)
        return item->role == RH_I_ROLE_NODE_TABLE && item->given_as == RH_I_ROLE_NODE_TABLE;
    return !keys->is_closed && item->role != RH_I_ROLE_SET && item->role != RH_I_ROLE_EDGE_ATTR;
}

static rh_status translate_row(numbering *keys, rh_i_input_item *item, translation *ids,
                               int64_t row)
{
    int64_t token = 0;
    int64_t number = 0;
    rh_status status = next_token(keys, item, &ids->cursor, &token);
    if (status == RH_OK && row % RH_I_WARM_ENTRIES == 0)
        look_ahead(keys, &ids->cursor);
    if (status == RH_OK)
        status = number_token(keys, token, may_add_key(keys, item, token), &number);
    if (number < 0 && keys->drops_dangling && item->role == RH_I_ROLE_EDGES) {
        item->has_dangling = true;
    } else if (status == RH_OK && number < 0) {
        char room[INTEGER_TEXT];
        rh_i_location place;
        rh_i_bytes key = token_text(keys->staging, token, room);
        return rh_i_fail(RH_ERR_NOT_FOUND, "%s: '%.*s' is not a key of '%s'%s",
                         rh_i_array_locate(ids->cursor.array, row, &place), (int)key.size, key.data,
                         keys->type->name,
                         item->role == RH_I_ROLE_EDGES ? "; --dangling drop leaves such edges out"
                                                       : "");
    }
    return status == RH_OK ? rh_i_spill_append(&ids->spill, &number, sizeof number) : status;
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

/* If the next id has no number yet, append it as it stands in its array, and its element type. */
static rh_status list_new_id(numbering *keys, const rh_i_input_item *item, rh_i_cursor *cursor,
                             int64_t row, rh_i_spill *new_ids)
{
    const int64_t count = keys->tokens.count;
    int64_t token = 0;
    int64_t number = 0;
    rh_status status = next_token(keys, item, cursor, &token);
    if (status == RH_OK && row % RH_I_WARM_ENTRIES == 0)
        look_ahead(keys, cursor);
    if (status == RH_OK)
        status = number_token(keys, token, may_add_key(keys, item, token), &number);
    if (status != RH_OK || keys->tokens.count == count)
        return status;
    int64_t id[2] = {0, cursor->array->dtype};
    memcpy(id, cursor->at - sizeof *id, sizeof *id);
    return rh_i_spill_append(new_ids, id, sizeof id);
}

static rh_status number_new_ids(numbering *keys, const rh_i_input_item *item, rh_i_array *new_ids)
{
    rh_i_cursor cursor = {.array = new_ids, .task = keys->staging->task, .stage = "numbering keys"};
    rh_status status = RH_OK;
    for (int64_t row = 0, token = 0; status == RH_OK && row < new_ids->rows; row++) {
        const void *id = NULL;
        status = rh_i_cursor_next(&cursor, &id);
        if (status == RH_OK)
            status = token_of(keys, item, (rh_dtype)((const int64_t *)id)[1], *(const int64_t *)id,
                              &token);
        if (status == RH_OK)
            status = number_token(keys, token, true, &token);
    }
    rh_i_cursor_free(&cursor);
    return status;
}

static void forget_since(numbering *keys, int64_t count)
{
    for (int64_t number = count; number < keys->tokens.count; number++) {
        int64_t *known = known_number(keys, token_at(keys, number));
        if (known)
            *known = 0;
    }
    rh_i_dictionary_truncate(&keys->tokens, count);
}

/* Each rank finds the new keys in its share of an item's rows. Taken in rank order, those lists
 * have the keys in the order in which the whole item has them. */
static rh_status number_together(numbering *keys, const rh_i_input_item *item, int first, int last)
{
    const rh_i_task *task = keys->staging->task;
    const rh_i_range share = rh_i_group_share(task->group, item->ids[first]->rows);
    const int64_t count = keys->tokens.count;
    rh_i_cursor ends[] = {{item->ids[0], task, "numbering keys", .loaded = share.first},
                          {item->ids[1], task, "numbering keys", .loaded = share.first}};
    rh_i_spill spill = {.task = task, .is_shared = true};
    rh_status status = RH_OK;
    for (int64_t row = share.first; status == RH_OK && row < share.end; row++)
        for (int end = first; status == RH_OK && end <= last; end++)
            status = list_new_id(keys, item, &ends[end], row, &spill);
    rh_i_cursor_free(&ends[0]);
    rh_i_cursor_free(&ends[1]);
    forget_since(keys, count);
    rh_i_array *new_ids = NULL;
    status = rh_i_spill_finish(&spill, status,
                               &(rh_i_array){.dtype = RH_INT64, .ndim = 1, .shape = {2}}, &new_ids);
    if (status == RH_OK)
        status = number_new_ids(keys, item, new_ids);
    rh_i_array_release(&new_ids);
    return status;
}

/* The two ends of edges are read together, so that keys are numbered as they stand in the file. */
static rh_status translate(numbering *keys, rh_i_input_item *item)
{
    const rh_i_task *task = keys->staging->task;
    int first = refers_to(keys, item, 0) ? 0 : 1;
    int last = refers_to(keys, item, 1) ? 1 : 0;
    if (first > last)
        return RH_OK;
    const rh_i_range share = rh_i_group_share(task->group, item->ids[first]->rows);
    translation ends[2];
    rh_status status = RH_OK;
    for (int end = first; end <= last; end++) {
        if (status == RH_OK && item->ids[end]->dtype != RH_UINT64)
            status = rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
        ends[end] = (translation){{item->ids[end], task, "numbering keys", .loaded = share.first},
                                  {.task = task, .is_shared = true}};
    }
    if (status == RH_OK && rh_i_group_size(task->group) > 1 && may_add_key(keys, item, 0))
        status = number_together(keys, item, first, last);
    for (int64_t row = share.first; status == RH_OK && row < share.end; row++)
        for (int end = first; status == RH_OK && end <= last; end++)
            status = translate_row(keys, item, &ends[end], row);
    int64_t has_dangling = item->has_dangling;
    status = rh_i_group_all_reduce(task->group, status, RH_I_MAX, &has_dangling, 1);
    item->has_dangling = has_dangling;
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

static rh_status store_keys(numbering *keys)
{
    static const char zeros[RH_I_MAX_KEY];
    char room[INTEGER_TEXT];
    size_t width = 1;
    for (int64_t n = 0; n < keys->tokens.count; n++)
        width = rh_i_max(width, token_text(keys->staging, token_at(keys, n), room).size);
    rh_i_spill spill = {.task = keys->staging->task, .is_shared = true};
    const rh_i_range share = rh_i_group_share(spill.task->group, keys->tokens.count);
    rh_status status =
        rh_i_spill_expect(spill.task, keys->tokens.count * (int64_t)width, "storing the keys");
    for (int64_t n = share.first; status == RH_OK && n < share.end; n++) {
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
    if (item->owner->is_stored && item->given_as != RH_I_ROLE_NODE_TABLE)
        return SET_PHASE;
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

static const rh_i_input_item *find_plain_map(const numbering *keys)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(keys->staging, i)); i++)
        if (item->owner == keys->type && item->role == RH_I_ROLE_MAP && !item->order)
            break;
    return item;
}

/* Whether the keys count up from 0 or 1, so that they are in order by any reading. */
static bool are_in_order(const numbering *keys)
{
    for (int64_t n = 0; n < keys->tokens.count; n++)
        if ((uint64_t)token_at(keys, 0) > 1 || token_at(keys, n) != token_at(keys, 0) + n)
            return false;
    return true;
}

/* Rows without ids follow the keys, which only a table of nodes can put in a meaningful order. */
static rh_status check_order(const numbering *keys, const rh_i_input_item *attr)
{
    const char *label = rh_i_array_label(attr->values);
    bool are_rows = !find_table(keys, TABLE_PHASE) && !keys->type->is_stored;
    bool has_zero = false;
    for (int64_t n = 0; are_rows && n < keys->tokens.count; n++) {
        are_rows = token_at(keys, n) >= 0 && token_at(keys, n) <= attr->values->rows;
        has_zero |= token_at(keys, n) == 0;
    }
    if (are_rows)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the ids of '%s' look like row numbers of %s, which --keys would pair "
                         "with other rows; drop --keys%s, or list the nodes in order with --nodes",
                         keys->type->name, label,
                         has_zero ? "" : " and pass --first-id 1 if they start at 1");
    if (keys->listed_count < keys->tokens.count)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the rows of %s have no ids, and keys of '%s' are numbered as they appear "
                         "in the edges; list the nodes in the order of those rows with --nodes, or "
                         "give it a column of ids",
                         label, keys->type->name);
    return RH_OK;
}

static rh_status report_order(const numbering *keys)
{
    const rh_i_task *task = keys->staging->task;
    const rh_i_input_item *attr = rh_i_staging_without_ids(keys->staging, keys->type);
    const rh_i_input_item *map = find_plain_map(keys);
    const rh_i_input_item *table = find_table(keys, TABLE_PHASE);
    rh_status status = attr && !are_in_order(keys) ? check_order(keys, attr) : RH_OK;
    if (status == RH_OK && map && keys->listed_count < keys->tokens.count && !are_in_order(keys))
        status = rh_i_task_notice(task,
                                  "warning: %s has no ids, so its rows go by the order in which "
                                  "keys appear in the edges; write it as id,part to go by the keys",
                                  rh_i_array_label(map->values));
    table = table ? table : find_table(keys, ATTR_PHASE);
    if (status != RH_OK || keys->type->is_stored)
        return status;
    return rh_i_task_notice(task, "the ids of '%s' are %" PRId64 " keys, numbered %s%s%s",
                            keys->type->name, keys->tokens.count,
                            table ? "in the order of " : "by first appearance",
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
    keys->is_closed = type->keys && !type->is_stored;
    keys->is_listed = rh_i_input_has(keys->staging->input, RH_I_DANGLING) &&
                      (type->is_stored || find_table(keys, TABLE_PHASE));
    keys->drops_dangling = rh_i_staging_drops_dangling(keys->staging);
    rh_status status = type->keys ? load_keys(keys) : RH_OK;
    rh_i_input_item *item = NULL;
    for (int phase = 0; phase < PHASES; phase++) {
        if (phase == EDGES_PHASE)
            keys->listed_count = keys->tokens.count;
        for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(keys->staging, i)); i++)
            if (phase_of(item) == phase)
                status = translate(keys, item);
    }
    if (status != RH_OK || (type->keys && keys->tokens.count == type->count))
        return status;
    status = store_keys(keys);
    return status == RH_OK ? report_order(keys) : status;
}

static rh_status needs_keys(const numbering *keys, bool *needs)
{
    bool is_asked = keys->type->keys || rh_i_staging_has_keys(keys->staging);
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
    rh_status status = staging->unstored_words > 0 ? fail_memory(staging) : RH_OK;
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
