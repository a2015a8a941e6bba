#include "format/manifest.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/h5.h"

#define META_FILE "meta.h5"
#define PART_PATTERN "part-[0-9][0-9][0-9][0-9][0-9]"
#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define ID_PATTERN FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS

/* The path of each content within its type's group; a member's name goes between the two. */
static const struct {
    const char *before, *after;
} paths[] = {
    [RH_I_BOOK] = {"book", ""},
    [RH_I_IDS] = {"ids", ""},
    [RH_I_OFFSETS] = {"offsets", ""},
    [RH_I_SOURCES] = {"sources", ""},
    [RH_I_DIRECTORY] = {"directory", ""},
    [RH_I_ATTR] = {"attrs/", ""},
    [RH_I_SET_IDS] = {"sets/", "/ids"},
    [RH_I_SET_POSITIONS] = {"sets/", "/positions"},
    [RH_I_KEY_OFFSETS] = {"keys/offsets", ""},
    [RH_I_KEY_TEXT] = {"keys/text", ""},
    [RH_I_INDEX_OFFSETS] = {"key_index/offsets", ""},
    [RH_I_INDEX_TEXT] = {"key_index/text", ""},
    [RH_I_INDEX_IDS] = {"key_index/ids", ""},
};

static char *path_of(const rh_i_type *type, rh_i_content content, const char *member)
{
    char *group = rh_i_h5_escape(type->info.name);
    char *name = group ? rh_i_h5_escape(member) : NULL;
    char *path = name ? rh_i_format("%s/%s/%s%s%s", type->info.kind == RH_NODE ? "nodes" : "edges",
                                    group, paths[content].before, name, paths[content].after)
                      : NULL;
    free(group);
    free(name);
    return path;
}

static rh_dtype dtype_below(int64_t count)
{
    return rh_i_id_dtype(rh_i_is_wide(count));
}

static rh_dtype dtype_of(const rh_schema *schema, rh_i_slot slot)
{
    const rh_i_type *type = &schema->types[slot.type];
    switch (slot.content) {
    case RH_I_BOOK:
    case RH_I_DIRECTORY: return rh_i_id_dtype(rh_i_book_form(schema, slot.type).entries.wide);
    case RH_I_IDS:
    case RH_I_SET_IDS:
    case RH_I_INDEX_IDS: return dtype_below(type->info.count);
    case RH_I_SOURCES: return dtype_below(schema->types[type->info.source].info.count);
    case RH_I_SET_POSITIONS: return dtype_below(type->sets[slot.member].count);
    case RH_I_ATTR: return type->attrs[slot.member].dtype;
    case RH_I_KEY_TEXT:
    case RH_I_INDEX_TEXT: return RH_UINT8;
    default: return RH_INT64;
    }
}

static int64_t rows_of(const rh_i_manifest *manifest, rh_i_slot slot, int part)
{
    const rh_schema *schema = manifest->schema;
    if (part == RH_I_META)
        return slot.content == RH_I_BOOK ? schema->types[slot.type].info.count
                                         : (int64_t)manifest->schema_bytes;
    const int64_t *counts = rh_i_schema_counts(schema, part);
    const rh_i_key_sizes *keys = rh_i_schema_key_sizes(schema, part, slot.type);
    switch (slot.content) {
    case RH_I_OFFSETS: return counts[schema->types[slot.type].info.target] + 1;
    case RH_I_DIRECTORY: return rh_i_directory_count(schema, slot.type, part);
    case RH_I_SET_IDS:
    case RH_I_SET_POSITIONS: return rh_i_schema_set_counts(schema, part, slot.type)[slot.member];
    case RH_I_KEY_OFFSETS: return counts[slot.type] + 1;
    case RH_I_KEY_TEXT: return keys->text_bytes;
    case RH_I_INDEX_OFFSETS: return keys->index_count + 1;
    case RH_I_INDEX_TEXT: return keys->index_text_bytes;
    case RH_I_INDEX_IDS: return keys->index_count;
    default: return counts[slot.type];
    }
}

/* How many arrays of some content a type has in a part. */
static int members_of(const rh_type_info *type, rh_i_content content)
{
    switch (content) {
    case RH_I_IDS: return 1;
    case RH_I_OFFSETS:
    case RH_I_SOURCES:
    case RH_I_DIRECTORY: return type->kind == RH_EDGE;
    case RH_I_ATTR: return type->attr_count;
    case RH_I_SET_IDS:
    case RH_I_SET_POSITIONS: return type->set_count;
    default: return type->has_keys;
    }
}

static rh_status add(rh_i_manifest *manifest, rh_i_slot slot)
{
    const rh_i_type *type = &manifest->schema->types[slot.type];
    rh_i_stored array = rh_i_stored_list(NULL, dtype_of(manifest->schema, slot), 0);
    const char *member = "";
    if (slot.content == RH_I_ATTR) {
        const rh_attr_info *attr = &type->attrs[slot.member];
        member = attr->name;
        array.ndim = attr->ndim;
        array.shape = attr->shape;
        array.row_bytes = attr->row_bytes;
    } else if (slot.content == RH_I_SET_IDS || slot.content == RH_I_SET_POSITIONS) {
        member = type->sets[slot.member].name;
    }
    array.slot = slot;
    array.path = path_of(type, slot.content, member);
    manifest->arrays[manifest->count++] = array;
    return array.path ? RH_OK : RH_ERR_NOMEM;
}

static rh_status start(const rh_schema *schema, size_t capacity, rh_i_manifest *out)
{
    *out = (rh_i_manifest){.schema = schema, .arrays = rh_i_alloc(capacity, sizeof *out->arrays)};
    return out->arrays ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_manifest_of_meta(const rh_schema *schema, rh_i_manifest *out)
{
    rh_status status = start(schema, (size_t)schema->node_type_count + 2, out);
    if (status != RH_OK)
        return status;
    out->arrays[out->count++] = rh_i_stored_list(rh_i_copy_text(RH_I_SCHEMA_ARRAY), RH_UINT8, 0);
    status = out->arrays[0].path ? RH_OK : RH_ERR_NOMEM;
    for (int type = 0; status == RH_OK && type < schema->node_type_count; type++)
        status = add(out, (rh_i_slot){type, RH_I_BOOK, 0});
    return status;
}

rh_i_stored rh_i_stored_origins(const rh_schema *schema, size_t count)
{
    static const int64_t shape[] = {2};
    return (rh_i_stored){.path = "origins",
                         .dtype = RH_UINT64,
                         .rows = (int64_t)count,
                         .ndim = 1,
                         .shape = shape,
                         .row_bytes = sizeof(rh_i_origin),
                         .slot = {schema->type_count, RH_I_ORIGINS, 0}};
}

rh_status rh_i_manifest_add_origins(rh_i_manifest *meta, size_t count)
{
    rh_i_stored array = rh_i_stored_origins(meta->schema, count);
    array.path = rh_i_copy_text(array.path);
    meta->arrays[meta->count++] = array;
    return array.path ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_manifest_of_parts(const rh_schema *schema, rh_i_manifest *out)
{
    size_t capacity = 0;
    for (int type = 0; type < schema->type_count; type++)
        for (rh_i_content content = RH_I_IDS; content <= RH_I_INDEX_IDS; content++)
            capacity += (size_t)members_of(&schema->types[type].info, content);
    rh_status status = start(schema, capacity, out);
    for (int type = 0; type < schema->type_count; type++) {
        for (rh_i_content content = RH_I_IDS; content <= RH_I_INDEX_IDS; content++) {
            int members = members_of(&schema->types[type].info, content);
            for (int i = 0; status == RH_OK && i < members; i++)
                status = add(out, (rh_i_slot){type, content, i});
        }
    }
    return status;
}

void rh_i_manifest_free(rh_i_manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++)
        free((void *)manifest->arrays[i].path);
    free(manifest->arrays);
    *manifest = (rh_i_manifest){0};
}

static int compare_slot(const void *wanted, const void *array)
{
    const rh_i_slot *a = wanted;
    const rh_i_slot *b = &((const rh_i_stored *)array)->slot;
    if (a->type != b->type)
        return a->type - b->type;
    return a->content != b->content ? (int)a->content - (int)b->content : a->member - b->member;
}

size_t rh_i_manifest_find(const rh_i_manifest *manifest, rh_i_slot slot)
{
    const rh_i_stored *found =
        bsearch(&slot, manifest->arrays, manifest->count, sizeof *manifest->arrays, compare_slot);
    return (size_t)(found - manifest->arrays);
}

rh_i_stored rh_i_manifest_at(const rh_i_manifest *manifest, size_t index, int part)
{
    rh_i_stored array = manifest->arrays[index];
    if (array.slot.content != RH_I_ORIGINS)
        array.rows = rows_of(manifest, array.slot, part);
    return array;
}

size_t rh_i_manifest_bytes(const rh_i_manifest *manifest, int part)
{
    size_t bytes = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        rh_i_stored array = rh_i_manifest_at(manifest, i, part);
        bytes += rh_i_stored_bytes(&array);
    }
    return bytes;
}

char *rh_i_manifest_file(const char *folder, int part)
{
    if (part == RH_I_META)
        return rh_i_format("%s/" META_FILE, folder);
    return rh_i_format("%s/part-%05d.h5", folder, part);
}

char *rh_i_manifest_origin_file(const char *folder, int part, uint64_t file)
{
    return file == RH_I_OWN_FILE
               ? rh_i_manifest_file(folder, part)
               : rh_i_format("%s/part-%05d-%016" PRIx64 ".h5", folder, part, file);
}

bool rh_i_is_dataset_file(const char *name)
{
    return strcmp(name, META_FILE) == 0 || fnmatch(PART_PATTERN ".h5", name, 0) == 0 ||
           fnmatch(PART_PATTERN "-" ID_PATTERN ".h5", name, 0) == 0;
}
