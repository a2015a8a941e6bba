/* Loading the books and parts of an open data set. */
#include <stdlib.h>

#include "format/checks.h"
#include "format/dataset.h"
#include "format/reader.h"

rh_status rh_i_dataset_fault(const rh_dataset *dataset, int part, int type, const char *fault)
{
    if (!fault)
        return RH_OK;
    char *path = rh_i_manifest_file(dataset->path, part);
    if (!path)
        return RH_ERR_NOMEM;
    rh_i_set_error("%s is damaged: in the type '%s', %s", path,
                   dataset->schema->types[type].info.name, fault);
    free(path);
    return RH_ERR_FORMAT;
}

static rh_status load_book(rh_i_reader *reader, rh_dataset *dataset, int type, unsigned flags,
                           rh_i_book *book)
{
    size_t index = rh_i_manifest_find(&dataset->meta_manifest, (rh_i_slot){type, RH_I_BOOK, 0});
    rh_i_stored array = rh_i_manifest_at(&dataset->meta_manifest, index, RH_I_META);
    *book = rh_i_book_form(dataset->schema, type);
    rh_status status = rh_i_reader_load(reader, index, &array,
                                        flags & RH_I_LOAD_MAPPED ? RH_I_MAP_CHECKED : RH_I_READ,
                                        &dataset->arena, &book->entries.data);
    if (status != RH_OK)
        return status;
    return rh_i_dataset_fault(dataset, RH_I_META, type,
                              rh_i_check_book(dataset->schema, type, book));
}

rh_status rh_i_dataset_load_books(rh_dataset *dataset, unsigned flags)
{
    if (dataset->books)
        return RH_OK;
    int count = dataset->schema->node_type_count;
    rh_i_book *books = rh_i_arena_alloc(&dataset->arena, (size_t)count, sizeof *books);
    if (!books)
        return RH_ERR_NOMEM;
    rh_i_reader reader;
    rh_status status = rh_i_reader_open(dataset->path, RH_I_META, dataset->id, &reader);
    for (int type = 0; status == RH_OK && type < count; type++)
        status = load_book(&reader, dataset, type, flags, &books[type]);
    rh_i_reader_close(&reader);
    if (status == RH_OK)
        dataset->books = books;
    return status;
}

static void install(rh_i_part *part, rh_i_slot slot, const void *data)
{
    rh_i_part_type *held = &part->types[slot.type];
    switch (slot.content) {
    case RH_I_IDS: held->ids.data = data; break;
    case RH_I_OFFSETS: held->offsets = data; break;
    case RH_I_SOURCES: held->sources.data = data; break;
    case RH_I_DIRECTORY: held->directory.entries.data = data; break;
    case RH_I_ATTR: held->attrs[slot.member] = data; break;
    case RH_I_SET_IDS: held->sets[slot.member].ids.data = data; break;
    case RH_I_SET_POSITIONS: held->sets[slot.member].positions.data = data; break;
    case RH_I_KEY_OFFSETS: held->keys.offsets = data; break;
    case RH_I_KEY_TEXT: held->keys.text = data; break;
    case RH_I_INDEX_OFFSETS: held->key_index.offsets = data; break;
    case RH_I_INDEX_TEXT: held->key_index.text = data; break;
    default: held->key_index_ids.data = data;
    }
}

static bool checks_everything(unsigned flags)
{
    return !(flags & RH_I_LOAD_MAPPED) || flags & RH_I_LOAD_CHECKED;
}

/* Mapping is meant to be quick, so it leaves the bulk unread: rows, and entries per edge. */
static rh_i_access access_to(const rh_schema *schema, rh_i_slot slot, unsigned flags)
{
    if (!(flags & RH_I_LOAD_MAPPED))
        return RH_I_READ;
    bool is_bulk = slot.content == RH_I_ATTR ||
                   (slot.type >= schema->node_type_count && slot.content != RH_I_OFFSETS);
    return is_bulk && !checks_everything(flags) ? RH_I_MAP_UNCHECKED : RH_I_MAP_CHECKED;
}

static bool is_wanted(const rh_dataset *dataset, size_t index, unsigned flags)
{
    return !(flags & RH_I_LOAD_STRUCTURE) ||
           dataset->part_manifest.arrays[index].slot.content <= RH_I_SOURCES;
}

static rh_status open_file(const rh_dataset *dataset, int part, uint64_t file, rh_i_reader *out)
{
    return file == RH_I_OWN_FILE ? rh_i_reader_open(dataset->path, part, dataset->parts_id, out)
                                 : rh_i_reader_open_added(dataset->path, part, file, out);
}

/* Load the arrays that are in the same file as the one at first, and mark them. */
static rh_status load_file(const rh_dataset *dataset, size_t first, unsigned flags, bool *is_loaded,
                           rh_i_part *part)
{
    const rh_i_manifest *manifest = &dataset->part_manifest;
    const uint64_t file = rh_i_dataset_origin(dataset, first).file;
    rh_i_reader reader;
    rh_status status = open_file(dataset, part->number, file, &reader);
    for (size_t i = first; status == RH_OK && i < manifest->count; i++) {
        const rh_i_origin origin = rh_i_dataset_origin(dataset, i);
        if (origin.file != file || !is_wanted(dataset, i, flags))
            continue;
        rh_i_stored array = rh_i_manifest_at(manifest, i, part->number);
        const void *data = NULL;
        status = rh_i_reader_load(&reader, origin.index, &array,
                                  access_to(part->schema, array.slot, flags), &part->arena, &data);
        install(part, array.slot, data);
        is_loaded[i] = true;
    }
    part->mapped |= reader.mapping != NULL;
    rh_i_reader_close(&reader);
    return status;
}

static rh_status load_arrays(const rh_dataset *dataset, unsigned flags, rh_i_part *part)
{
    bool *is_loaded = rh_i_alloc(dataset->part_manifest.count, sizeof *is_loaded);
    rh_status status = is_loaded ? RH_OK : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < dataset->part_manifest.count; i++)
        if (!is_loaded[i] && is_wanted(dataset, i, flags))
            status = load_file(dataset, i, flags, is_loaded, part);
    free(is_loaded);
    return status;
}

rh_status rh_i_dataset_load_part(const rh_dataset *dataset, int number, unsigned flags,
                                 rh_i_part **out)
{
    const rh_schema *schema = dataset->schema;
    rh_status status = rh_i_part_create(schema, number, out);
    if (status != RH_OK)
        return status;
    status = load_arrays(dataset, flags, *out);
    bool checks_edges = checks_everything(flags) || !(*out)->mapped;
    for (int type = 0; status == RH_OK && type < schema->type_count; type++) {
        const char *fault = rh_i_check_part_type(*out, type, dataset->books);
        if (!fault && checks_edges && type >= schema->node_type_count)
            fault = rh_i_check_edges(*out, type);
        status = rh_i_dataset_fault(dataset, number, type, fault);
    }
    if (status != RH_OK)
        rh_i_part_destroy(out);
    return status;
}

rh_status rh_i_dataset_map_array(const rh_dataset *dataset, int part, rh_i_slot slot,
                                 rh_i_arena **arena, const void **out)
{
    const size_t index = rh_i_manifest_find(&dataset->part_manifest, slot);
    const rh_i_origin origin = rh_i_dataset_origin(dataset, index);
    const rh_i_stored array = rh_i_manifest_at(&dataset->part_manifest, index, part);
    rh_i_reader reader;
    rh_status status = open_file(dataset, part, origin.file, &reader);
    if (status == RH_OK)
        status = rh_i_reader_load(&reader, origin.index, &array, RH_I_MAP_CHECKED, arena, out);
    rh_i_reader_close(&reader);
    return status;
}
