#include "format/dataset.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "format/disk.h"
#include "format/reader.h"
#include "util/random.h"

/* Checking that loaded arrays are safe to follow, whoever wrote them. Each gives NULL, or a few
 * words for what is wrong. */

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

static const char *check_book(const rh_schema *schema, int type, const rh_i_book *book)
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

/* The arrays with an entry for each node, set member or key; those that are NULL are skipped. */
static const char *check_part_type(const rh_i_part *part, int type, const rh_i_book *books)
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

/* The arrays with an entry for each edge. */
static const char *check_edges(const rh_i_part *part, int type)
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

bool rh_i_is_dataset(const char *path)
{
    return rh_i_reader_recognises(path, RH_I_META) || rh_i_reader_recognises(path, 0);
}

/* An interrupted replacement can leave the only copy under another name. */
static rh_status no_folder(const char *path)
{
    rh_status status = rh_i_disk_fail("open the data set", path);
    char *old = rh_i_format("%s" RH_I_OLD_MARK, path);
    if (old && access(old, F_OK) == 0)
        rh_i_set_error("%s; an interrupted replacement left its last version in %s",
                       rh_last_error(), old);
    free(old);
    return status;
}

static rh_status check_folder(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return no_folder(path);
    if (!S_ISDIR(about.st_mode))
        return rh_i_fail(RH_ERR_IO, "%s is not a folder; a data set is one, with a meta.h5", path);
    return RH_OK;
}

static rh_status read_schema(rh_i_reader *reader, rh_dataset *dataset)
{
    rh_i_stored array = rh_i_stored_list(RH_I_SCHEMA_ARRAY, RH_UINT8, 0);
    const void *packed = NULL;
    rh_status status = rh_i_reader_length(reader, array.path, &array.rows);
    if (status == RH_OK)
        status = rh_i_reader_load(reader, 0, &array, RH_I_READ, &reader->arena, &packed);
    if (status != RH_OK)
        return status;
    status = rh_i_schema_unpack(&(rh_i_bytes){packed, (size_t)array.rows}, &dataset->schema);
    if (status == RH_ERR_FORMAT)
        return rh_i_fail(status, "%s: %s", reader->path, rh_last_error());
    return status;
}

static rh_status read_meta(rh_dataset *dataset)
{
    rh_i_reader reader;
    rh_status status = rh_i_reader_open(dataset->path, RH_I_META, NULL, &reader);
    if (status == RH_OK &&
        !(rh_i_h5_read_text(reader.file, RH_I_LABEL_ID, dataset->id, sizeof dataset->id) &&
          rh_i_h5_read_text(reader.file, RH_I_LABEL_METHOD, dataset->method,
                            sizeof dataset->method) &&
          rh_i_h5_read_number(reader.file, RH_I_LABEL_CUT, &dataset->info.cut_edges)))
        status = rh_i_reader_damaged(&reader, "cannot read its method and edge cut");
    if (status == RH_OK)
        status = read_schema(&reader, dataset);
    dataset->info.format_version = (int)reader.version;
    rh_i_reader_close(&reader);
    return status;
}

static rh_status describe(rh_dataset *dataset)
{
    const rh_schema *schema = dataset->schema;
    dataset->parts = rh_i_alloc((size_t)schema->part_count, sizeof *dataset->parts);
    rh_status status =
        dataset->parts ? rh_i_manifest_of_meta(schema, &dataset->meta_manifest) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_manifest_of_parts(schema, &dataset->part_manifest);
    if (status != RH_OK)
        return status;
    dataset->info.id = dataset->id;
    dataset->info.method = dataset->method;
    dataset->info.book_bytes = (int64_t)rh_i_manifest_bytes(&dataset->meta_manifest, RH_I_META);
    for (int part = 0; part < schema->part_count; part++)
        dataset->parts[part] = (rh_part_info){
            .bytes = (int64_t)rh_i_manifest_bytes(&dataset->part_manifest, part),
            .counts = rh_i_schema_counts(schema, part),
            .set_counts = schema->set_counts + (size_t)part * (size_t)schema->set_count};
    return RH_OK;
}

rh_status rh_dataset_open(const char *path, rh_dataset **out)
{
    if (out)
        *out = NULL;
    if (!path || !out)
        return rh_i_fail(RH_ERR_ARGUMENT, "opening a data set needs a path and a result");
    rh_dataset *dataset = rh_i_alloc(1, sizeof *dataset);
    if (!dataset)
        return RH_ERR_NOMEM;
    dataset->path = rh_i_disk_trim(path);
    rh_status status = dataset->path ? check_folder(dataset->path) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = read_meta(dataset);
    if (status == RH_OK)
        status = describe(dataset);
    if (status != RH_OK)
        rh_dataset_close(&dataset);
    *out = dataset;
    return status;
}

void rh_dataset_close(rh_dataset **dataset)
{
    if (!dataset || !*dataset)
        return;
    rh_dataset *gone = *dataset;
    rh_i_arena_free(&gone->arena);
    rh_i_manifest_free(&gone->meta_manifest);
    rh_i_manifest_free(&gone->part_manifest);
    rh_i_schema_destroy(&gone->schema);
    free(gone->parts);
    free(gone->path);
    free(gone);
    *dataset = NULL;
}

const rh_dataset_info *rh_dataset_describe(const rh_dataset *dataset)
{
    return dataset ? &dataset->info : NULL;
}

const rh_schema *rh_dataset_schema(const rh_dataset *dataset)
{
    return dataset ? dataset->schema : NULL;
}

const rh_part_info *rh_dataset_part(const rh_dataset *dataset, int part)
{
    return dataset && part >= 0 && part < dataset->schema->part_count ? &dataset->parts[part]
                                                                      : NULL;
}

static rh_status fail_if_damaged(const rh_i_reader *reader, const rh_schema *schema, int type,
                                 const char *fault)
{
    if (!fault)
        return RH_OK;
    return rh_i_reader_damaged(reader, "in the type '%s', %s", schema->types[type].info.name,
                               fault);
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
    return fail_if_damaged(reader, dataset->schema, type, check_book(dataset->schema, type, book));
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

static rh_status load_arrays(rh_i_reader *reader, const rh_i_manifest *manifest, unsigned flags,
                             rh_i_part *part)
{
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < manifest->count; i++) {
        rh_i_stored array = rh_i_manifest_at(manifest, i, part->number);
        if (flags & RH_I_LOAD_STRUCTURE && array.slot.content > RH_I_SOURCES)
            continue;
        const void *data = NULL;
        status = rh_i_reader_load(reader, i, &array, access_to(part->schema, array.slot, flags),
                                  &part->arena, &data);
        install(part, array.slot, data);
    }
    part->mapped = reader->mapping != NULL;
    return status;
}

rh_status rh_i_dataset_load_part(const rh_dataset *dataset, int number, unsigned flags,
                                 rh_i_part **out)
{
    const rh_schema *schema = dataset->schema;
    rh_status status = rh_i_part_create(schema, number, out);
    if (status != RH_OK)
        return status;
    rh_i_reader reader;
    status = rh_i_reader_open(dataset->path, number, dataset->id, &reader);
    if (status == RH_OK)
        status = load_arrays(&reader, &dataset->part_manifest, flags, *out);
    bool checks_edges = checks_everything(flags) || !(*out)->mapped;
    for (int type = 0; status == RH_OK && type < schema->type_count; type++) {
        const char *fault = check_part_type(*out, type, dataset->books);
        if (!fault && checks_edges && type >= schema->node_type_count)
            fault = check_edges(*out, type);
        status = fail_if_damaged(&reader, schema, type, fault);
    }
    rh_i_reader_close(&reader);
    if (status != RH_OK)
        rh_i_part_destroy(out);
    return status;
}

/* Verifying a data set, one mapped part at a time.
 *
 * Loading checks each part alone. Facts that span parts, such as "the directory leads to each edge"
 * are stated twice, once by each side, and the sums of the two sides' hashes must be equal. */

/* One side adds and the other subtracts, so each of these ends at 0. */
typedef struct type_balance {
    uint64_t directory, set_positions, keys;
} type_balance;

typedef struct verify_state {
    const rh_dataset *dataset;
    type_balance *balances; /* By type. */
    int64_t cut_edges;
} verify_state;

static const char *verify_edges(verify_state *totals, const rh_i_part *part,
                                const rh_type_info *type)
{
    const rh_i_part_type *edges = &part->types[type->index];
    const rh_i_book *source_book = &totals->dataset->books[type->source];
    uint64_t *balance = &totals->balances[type->index].directory;
    for (int64_t row = 0; row < part->types[type->target].count; row++) {
        for (int64_t at = edges->offsets[row]; at < edges->offsets[row + 1]; at++) {
            uint64_t id = rh_i_ids_at(edges->ids, (size_t)at);
            rh_id source = (rh_id)rh_i_ids_at(edges->sources, (size_t)at);
            if (at > edges->offsets[row] && id <= rh_i_ids_at(edges->ids, (size_t)at - 1))
                return "a node's edges are not in order of id";
            *balance += rh_i_subkey(id, rh_i_book_entry(&edges->directory, part->number, at));
            totals->cut_edges += rh_i_book_find(source_book, source).part != part->number;
            rh_i_scan_step(part, (size_t)at);
        }
    }
    uint64_t first = (uint64_t)(rh_i_directory_slice(part->schema, type->index) * part->number);
    size_t entries = (size_t)rh_i_directory_count(part->schema, type->index, part->number);
    for (size_t i = 0; i < entries; i++) {
        *balance -= rh_i_subkey(first + i, rh_i_ids_at(edges->directory.entries, i));
        rh_i_scan_step(part, i);
    }
    return NULL;
}

static const char *verify_nodes(verify_state *totals, const rh_i_part *part,
                                const rh_type_info *type)
{
    const rh_i_part_type *nodes = &part->types[type->index];
    type_balance *balance = &totals->balances[type->index];
    for (int set = 0; set < type->set_count; set++)
        for (size_t i = 0; i < (size_t)nodes->sets[set].count; i++)
            balance->set_positions +=
                rh_i_subkey((uint64_t)set, rh_i_ids_at(nodes->sets[set].positions, i));
    for (int64_t row = 0; row < nodes->keys.count; row++)
        balance->keys +=
            rh_i_hash_text(rh_i_ids_at(nodes->ids, (size_t)row), rh_i_texts_at(&nodes->keys, row));
    for (int64_t i = 0; i < nodes->key_index.count; i++) {
        const char *key = rh_i_texts_at(&nodes->key_index, i);
        if (rh_i_key_part(key, part->schema->part_count) != part->number ||
            (i > 0 && strcmp(rh_i_texts_at(&nodes->key_index, i - 1), key) >= 0))
            return "a key is out of place in its index";
        balance->keys -= rh_i_hash_text(rh_i_ids_at(nodes->key_index_ids, (size_t)i), key);
    }
    return NULL;
}

static rh_status at_fault(const rh_dataset *dataset, int part, int type, const char *fault)
{
    char *path = rh_i_manifest_file(dataset->path, part);
    if (!path)
        return RH_ERR_NOMEM;
    rh_i_set_error("%s is damaged: in the type '%s', %s", path,
                   dataset->schema->types[type].info.name, fault);
    free(path);
    return RH_ERR_FORMAT;
}

static rh_status verify_part(verify_state *totals, int number)
{
    const rh_schema *schema = totals->dataset->schema;
    rh_i_part *part = NULL;
    rh_status status = rh_i_dataset_load_part(totals->dataset, number,
                                              RH_I_LOAD_MAPPED | RH_I_LOAD_CHECKED, &part);
    for (int i = 0; status == RH_OK && i < schema->type_count; i++) {
        const rh_type_info *type = &schema->types[i].info;
        const char *fault = type->kind == RH_NODE ? verify_nodes(totals, part, type)
                                                  : verify_edges(totals, part, type);
        if (fault)
            status = at_fault(totals->dataset, number, i, fault);
    }
    rh_i_part_destroy(&part);
    return status;
}

static const char *unbalanced(const rh_i_type *type, type_balance balance)
{
    for (int set = 0; set < type->info.set_count; set++)
        for (int64_t position = 0; position < type->sets[set].count; position++)
            balance.set_positions -= rh_i_subkey((uint64_t)set, (uint64_t)position);
    if (balance.directory != 0)
        return "the directory and the edge ids";
    if (balance.set_positions != 0)
        return "the positions in a set";
    return balance.keys != 0 ? "the keys and their index" : NULL;
}

static rh_status check_totals(const verify_state *totals)
{
    const rh_dataset *dataset = totals->dataset;
    for (int i = 0; i < dataset->schema->type_count; i++) {
        const rh_i_type *type = &dataset->schema->types[i];
        const char *what = unbalanced(type, totals->balances[i]);
        if (what)
            return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: its parts disagree on %s of '%s'",
                             dataset->path, what, type->info.name);
    }
    if (totals->cut_edges != dataset->info.cut_edges)
        return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: meta.h5 gives the wrong edge cut",
                         dataset->path);
    return RH_OK;
}

rh_status rh_i_dataset_verify(const rh_dataset *dataset, rh_i_verified_fn verified, void *user)
{
    const rh_schema *schema = dataset->schema;
    verify_state totals = {dataset, rh_i_alloc((size_t)schema->type_count, sizeof *totals.balances),
                           0};
    rh_status status = totals.balances ? RH_OK : RH_ERR_NOMEM;
    for (int part = 0; status == RH_OK && part < schema->part_count; part++) {
        status = verify_part(&totals, part);
        if (status == RH_OK && verified)
            status = verified(user, part + 1, schema->part_count);
    }
    if (status == RH_OK)
        status = check_totals(&totals);
    free(totals.balances);
    return status;
}

rh_status rh_dataset_verify(const rh_dataset *dataset)
{
    if (!dataset)
        return rh_i_fail(RH_ERR_ARGUMENT, "verifying needs a data set");
    rh_dataset *fresh = NULL;
    rh_status status = rh_dataset_open(dataset->path, &fresh);
    if (status == RH_OK)
        status = rh_i_dataset_load_books(fresh, RH_I_LOAD_MAPPED);
    if (status == RH_OK)
        status = rh_i_dataset_verify(fresh, NULL, NULL);
    rh_dataset_close(&fresh);
    return status;
}
