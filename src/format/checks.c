#include "format/checks.h"

#include <string.h>

static bool all_below(const rh_i_part *part, rh_i_ids ids, int64_t count, int64_t bound)
{
    for (size_t first = 0; first < (size_t)count; first += RH_I_SCAN_ROWS) {
        size_t end = rh_i_min(first + RH_I_SCAN_ROWS, (size_t)count);
        bool outside = false;
        for (size_t i = first; i < end; i++)
            outside |= rh_i_ids_at(ids, i) >= (uint64_t)bound;
        if (outside)
            return false;
        rh_i_scan_step(part, end - 1);
    }
    return true;
}

static bool runs_up_to(const int64_t *offsets, int64_t count, int64_t last)
{
    bool falls = false;
    for (int64_t i = 0; i < count; i++)
        falls |= offsets[i] > offsets[i + 1];
    return !falls && offsets[0] == 0 && offsets[count] == last;
}

static bool are_texts(const rh_i_texts *texts, int64_t bytes)
{
    if (!runs_up_to(texts->offsets, texts->count, bytes))
        return false;
    for (int64_t i = 0; i < texts->count; i++) {
        size_t size = (size_t)(texts->offsets[i + 1] - texts->offsets[i]);
        if (strnlen(rh_i_texts_at(texts, i), size) + 1 != size)
            return false;
    }
    return true;
}

const char *rh_i_check_book(const rh_schema *schema, int type, const rh_i_book *book)
{
    for (rh_id id = 0; id < schema->types[type].info.count; id++)
        if (!rh_i_place_exists(schema, type, rh_i_book_find(book, id)))
            return "its book names a place that does not exist";
    return NULL;
}

static bool ids_match_book(const rh_i_part *part, int type, const rh_i_book *book)
{
    const rh_i_part_type *nodes = &part->types[type];
    uint64_t count = (uint64_t)part->schema->types[type].info.count;
    for (int64_t row = 0; row < nodes->count; row++) {
        uint64_t id = rh_i_ids_at(nodes->ids, (size_t)row);
        if (id >= count ||
            rh_i_ids_at(book->entries, id) != rh_i_book_entry(book, part->number, row))
            return false;
    }
    return true;
}

static bool set_is_sound(const rh_i_part *part, const rh_set_info *info, const rh_i_part_set *set,
                         const rh_i_book *book)
{
    if (!all_below(part, set->ids, set->count, info->type->count) ||
        !all_below(part, set->positions, set->count, info->count))
        return false;
    for (size_t i = 0; i < (size_t)set->count; i++)
        if (rh_i_book_find(book, (rh_id)rh_i_ids_at(set->ids, i)).part != part->number ||
            (i > 0 && rh_i_ids_at(set->positions, i) <= rh_i_ids_at(set->positions, i - 1)))
            return false;
    return true;
}

static bool keys_are_sound(const rh_i_part *part, const rh_type_info *type)
{
    const rh_i_part_type *nodes = &part->types[type->index];
    const rh_i_key_sizes *sizes = rh_i_schema_key_sizes(part->schema, part->number, type->index);
    return are_texts(&nodes->keys, sizes->text_bytes) &&
           are_texts(&nodes->key_index, sizes->index_text_bytes) &&
           all_below(part, nodes->key_index_ids, nodes->key_index.count, type->count);
}

const char *rh_i_check_part_type(const rh_i_part *part, int type, const rh_i_book *books)
{
    const rh_i_type *known = &part->schema->types[type];
    const rh_i_part_type *held = &part->types[type];
    if (known->info.kind == RH_EDGE)
        return runs_up_to(held->offsets, part->types[known->info.target].count, held->count)
                   ? NULL
                   : "its offsets do not rise from 0 to its count";
    if (!ids_match_book(part, type, &books[type]))
        return "its ids disagree with the book";
    for (int i = 0; i < known->info.set_count; i++)
        if (held->sets[i].ids.data &&
            !set_is_sound(part, &known->sets[i], &held->sets[i], &books[type]))
            return "a set has a wrong id or position";
    return !held->keys.offsets || keys_are_sound(part, &known->info) ? NULL
                                                                     : "its keys are malformed";
}

const char *rh_i_check_edges(const rh_i_part *part, int type)
{
    const rh_schema *schema = part->schema;
    const rh_type_info *info = &schema->types[type].info;
    const rh_i_part_type *edges = &part->types[type];
    if (!all_below(part, edges->sources, edges->count, schema->types[info->source].info.count))
        return "a source is out of range";
    if (!all_below(part, edges->ids, edges->count, info->count))
        return "an edge id is out of range";
    int64_t entries =
        edges->directory.entries.data ? rh_i_directory_count(schema, type, part->number) : 0;
    for (int64_t i = 0; i < entries; i++) {
        if (!rh_i_place_exists(schema, type, rh_i_book_find(&edges->directory, i)))
            return "its directory names a place that does not exist";
        rh_i_scan_step(part, (size_t)i);
    }
    return NULL;
}
