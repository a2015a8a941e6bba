/* A schema as bytes, for files and messages. docs/format.md gives the encoding. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/graphs.h"
#include "format/schema.h"

enum { WORD = sizeof(int64_t) };
enum { PLAIN_SPLITS = 1, PLAIN_GRAPHS = 2 };

/* Packers and unpackers keep their first failure, and do nothing after it. */
typedef struct packer {
    rh_i_buffer *out;
    rh_status status;
} packer;

typedef struct unpacker {
    rh_i_bytes *bytes;
    rh_status status;
} unpacker;

static size_t table_cells(const rh_schema *schema, int columns)
{
    return (size_t)schema->part_count * (size_t)columns;
}

static void put_bytes(packer *p, const void *data, size_t bytes)
{
    if (p->status == RH_OK && bytes > 0)
        p->status = rh_i_buffer_append(p->out, data, bytes);
}

static void put_word(packer *p, int64_t word)
{
    put_bytes(p, &word, WORD);
}

static void put_text(packer *p, const char *text)
{
    static const char zeros[WORD];
    size_t length = strlen(text);
    put_word(p, (int64_t)length);
    put_bytes(p, text, length);
    put_bytes(p, zeros, WORD - length % WORD);
}

static void put_attr(packer *p, const rh_attr_info *attr)
{
    put_text(p, attr->name);
    put_word(p, attr->dtype);
    put_word(p, attr->ndim);
    put_bytes(p, attr->shape, (size_t)attr->ndim * WORD);
    put_word(p, attr->class_count);
    for (int64_t i = 0; i < attr->class_count; i++)
        put_text(p, attr->class_names[i]);
    if (attr->dtype != RH_QINT8)
        return;
    put_bytes(p, attr->scales, attr->row_bytes * sizeof(float));
    put_bytes(p, &(float){0}, attr->row_bytes % 2 * sizeof(float));
}

static void put_type(packer *p, const rh_i_type *type)
{
    put_text(p, type->info.name);
    put_word(p, type->info.kind);
    put_word(p, type->info.count);
    put_word(p, type->info.source);
    put_word(p, type->info.target);
    put_word(p, type->info.has_keys);
    put_word(p, type->info.attr_count);
    for (int i = 0; i < type->info.attr_count; i++)
        put_attr(p, &type->attrs[i]);
    put_word(p, type->info.set_count);
    for (int i = 0; i < type->info.set_count; i++) {
        put_text(p, type->sets[i].name);
        put_word(p, type->sets[i].count);
    }
}

/* The kinds of reserved name that a schema has, but as ordinary ones. */
static int64_t plain_names(const rh_schema *schema)
{
    rh_schema reserving = *schema;
    reserving.reserves_splits = reserving.reserves_graphs = true;
    return (!schema->reserves_splits && rh_schema_has_splits(&reserving) ? PLAIN_SPLITS : 0) |
           (!schema->reserves_graphs && rh_i_schema_has_graphs(&reserving) ? PLAIN_GRAPHS : 0);
}

static void reserve_all_but(rh_schema *schema, int64_t plain)
{
    schema->reserves_splits = !(plain & PLAIN_SPLITS);
    schema->reserves_graphs = !(plain & PLAIN_GRAPHS);
    /* Or else an attribute that is added later would gain a meaning unasked. */
    schema->reserves_splits = rh_schema_has_splits(schema);
    schema->reserves_graphs = rh_i_schema_has_graphs(schema);
}

/* These come last, where the first release does not look. A list of zeros is left out, unless
 * another follows it. */
static void put_optional_lists(packer *p, const rh_schema *schema, int64_t plain)
{
    size_t end = p->out->size;
    bool has_units = false, has_first_ids = false;
    for (const rh_i_type *type = schema->types; type < schema->types + schema->type_count; type++) {
        for (int i = 0; i < type->info.attr_count; i++) {
            put_word(p, type->attrs[i].time_unit);
            has_units |= type->attrs[i].time_unit != RH_UNIT_NONE;
        }
    }
    end = has_units ? p->out->size : end;
    for (int type = 0; type < schema->node_type_count; type++) {
        put_word(p, schema->types[type].first_id);
        has_first_ids |= schema->types[type].first_id != 0;
    }
    if (plain != 0)
        put_word(p, plain);
    else if (!has_first_ids)
        p->out->size = end;
}

rh_status rh_i_schema_pack_as(const rh_schema *schema, int version, rh_i_buffer *out)
{
    packer p = {out, RH_OK};
    size_t cells = table_cells(schema, schema->type_count);
    put_word(&p, schema->part_count);
    put_word(&p, schema->type_count);
    for (int i = 0; i < schema->type_count; i++)
        put_type(&p, &schema->types[i]);
    put_bytes(&p, schema->counts, cells * WORD);
    put_bytes(&p, schema->set_counts, table_cells(schema, schema->set_count) * WORD);
    put_bytes(&p, schema->key_sizes, cells * sizeof *schema->key_sizes);
    put_optional_lists(&p, schema, version == 1 ? 0 : plain_names(schema));
    return p.status;
}

rh_status rh_i_schema_pack(const rh_schema *schema, rh_i_buffer *out)
{
    return rh_i_schema_pack_as(schema, 2, out);
}

static void require(unpacker *u, bool condition, const char *otherwise)
{
    if (u->status == RH_OK && !condition)
        u->status = rh_i_fail(RH_ERR_FORMAT, "%s", otherwise);
}

static const char *take_bytes(unpacker *u, size_t bytes)
{
    require(u, bytes <= u->bytes->size, "it ends early");
    return u->status == RH_OK ? rh_i_bytes_take(u->bytes, bytes, 1) : NULL;
}

static void copy_bytes(unpacker *u, void *out, size_t bytes)
{
    const char *data = take_bytes(u, bytes);
    if (data)
        memcpy(out, data, bytes);
}

/* Gives least after a failure. */
static int64_t take_word(unpacker *u, int64_t least, int64_t most)
{
    int64_t word = least;
    copy_bytes(u, &word, WORD);
    require(u, word >= least && word <= most, "a number is out of range");
    return u->status == RH_OK ? word : least;
}

static const char *take_text(unpacker *u)
{
    size_t length = (size_t)take_word(u, 0, (int64_t)u->bytes->size);
    const char *text = take_bytes(u, length + WORD - length % WORD);
    require(u, text && strnlen(text, length + 1) == length, "a name has the wrong length");
    return text;
}

/* To be freed. */
static float *take_scales(unpacker *u, rh_attr_info attr)
{
    size_t count = 0;
    attr.dtype = RH_INT8;
    if (u->status == RH_OK)
        u->status = rh_i_attr_check(&attr, &count);
    const char *data = take_bytes(u, rh_i_round_up(count * sizeof(float), WORD));
    float *scales = data ? rh_i_copy(data, count, sizeof *scales) : NULL;
    if (data && !scales)
        u->status = RH_ERR_NOMEM;
    for (size_t i = 0; scales && i < count; i++)
        require(u, isnormal(scales[i]) && scales[i] > 0, "a scale is out of range");
    return scales;
}

static void take_attr(unpacker *u, rh_schema *schema, int type)
{
    int64_t shape[RH_MAX_ROW_DIMS];
    rh_attr_info attr = {.name = take_text(u), .shape = shape};
    attr.dtype = (rh_dtype)take_word(u, RH_BOOL, RH_QINT8);
    attr.ndim = (int)take_word(u, 0, RH_MAX_ROW_DIMS);
    copy_bytes(u, shape, (size_t)attr.ndim * WORD);
    attr.class_count = take_word(u, 0, (int64_t)(u->bytes->size / WORD));
    if (u->status != RH_OK)
        return;
    const char **names = rh_i_alloc((size_t)attr.class_count, sizeof *names);
    if (!names)
        u->status = RH_ERR_NOMEM;
    for (int64_t i = 0; u->status == RH_OK && i < attr.class_count; i++)
        names[i] = take_text(u);
    attr.class_names = names;
    float *scales = attr.dtype == RH_QINT8 ? take_scales(u, attr) : NULL;
    attr.scales = scales;
    if (u->status == RH_OK)
        u->status = rh_i_schema_add_attr(schema, type, &attr);
    free(scales);
    free(names);
}

static void take_set(unpacker *u, rh_schema *schema, int type)
{
    const char *name = take_text(u);
    int64_t count = take_word(u, 0, RH_I_MAX_COUNT);
    if (u->status == RH_OK)
        u->status = rh_i_schema_add_set(schema, type, name, count);
}

static void take_type(unpacker *u, rh_schema *schema)
{
    int index = schema->type_count;
    rh_type_info type = {.name = take_text(u)};
    type.kind = (rh_kind)take_word(u, RH_NODE, RH_EDGE);
    type.count = take_word(u, 0, RH_I_MAX_COUNT);
    type.source = (int)take_word(u, -1, RH_I_MAX_TYPES);
    type.target = (int)take_word(u, -1, RH_I_MAX_TYPES);
    type.has_keys = take_word(u, 0, 1);
    if (u->status == RH_OK)
        u->status = rh_i_schema_add_type(schema, &type);
    for (int64_t left = take_word(u, 0, RH_I_MAX_MEMBERS); u->status == RH_OK && left > 0; left--)
        take_attr(u, schema, index);
    for (int64_t left = take_word(u, 0, RH_I_MAX_MEMBERS); u->status == RH_OK && left > 0; left--)
        take_set(u, schema, index);
}

static void take_tables(unpacker *u, rh_schema *schema, int part_count)
{
    size_t part_bytes = (size_t)schema->type_count * (WORD + sizeof *schema->key_sizes) +
                        (size_t)schema->set_count * WORD;
    require(u, (size_t)part_count * part_bytes <= u->bytes->size, "it ends early");
    if (u->status == RH_OK)
        u->status = rh_i_schema_finish(schema, part_count);
    size_t cells = table_cells(schema, schema->type_count);
    copy_bytes(u, schema->counts, cells * WORD);
    copy_bytes(u, schema->set_counts, table_cells(schema, schema->set_count) * WORD);
    copy_bytes(u, schema->key_sizes, cells * sizeof *schema->key_sizes);
}

static void take_time_units(unpacker *u, rh_schema *schema)
{
    for (rh_i_type *type = schema->types; type < schema->types + schema->type_count; type++)
        for (int i = 0; i < type->info.attr_count; i++)
            type->attrs[i].time_unit = (rh_time_unit)take_word(u, 0, RH_UNIT_NANOSECONDS);
}

static void take_first_ids(unpacker *u, rh_schema *schema)
{
    for (int type = 0; type < schema->node_type_count; type++)
        schema->types[type].first_id = take_word(u, 0, INT64_MAX);
}

static bool is_count(int64_t value)
{
    return value >= 0 && value <= RH_I_MAX_COUNT;
}

/* Whether a column of a table with a row for each part adds up to total. */
static bool adds_up(const rh_schema *schema, const int64_t *column, int columns, int64_t total)
{
    for (int part = 0; part < schema->part_count; part++) {
        int64_t count = column[(size_t)part * (size_t)columns];
        if (!is_count(count))
            return false;
        total -= count;
    }
    return total == 0;
}

static bool keys_add_up(const rh_schema *schema, const rh_type_info *type)
{
    int64_t indexed = 0;
    for (int part = 0; part < schema->part_count; part++) {
        const rh_i_key_sizes *sizes = rh_i_schema_key_sizes(schema, part, type->index);
        if (!is_count(sizes->text_bytes) || !is_count(sizes->index_count) ||
            !is_count(sizes->index_text_bytes))
            return false;
        indexed += sizes->index_count;
    }
    return indexed == (type->has_keys ? type->count : 0);
}

static bool type_adds_up(const rh_schema *schema, const rh_i_type *type)
{
    const int64_t *set_counts = rh_i_schema_set_counts(schema, 0, type->info.index);
    for (int i = 0; i < type->info.set_count; i++)
        if (!adds_up(schema, set_counts + i, schema->set_count, type->sets[i].count))
            return false;
    return keys_add_up(schema, &type->info) &&
           adds_up(schema, schema->counts + type->info.index, schema->type_count, type->info.count);
}

rh_status rh_i_schema_unpack(rh_i_bytes *bytes, rh_schema **out)
{
    unpacker u = {bytes, rh_i_schema_create(out)};
    if (u.status != RH_OK)
        return u.status;
    int part_count = (int)take_word(&u, 1, RH_I_MAX_PARTS);
    for (int64_t left = take_word(&u, 0, RH_I_MAX_TYPES); u.status == RH_OK && left > 0; left--)
        take_type(&u, *out);
    take_tables(&u, *out, part_count);
    if (bytes->size > 0)
        take_time_units(&u, *out);
    if (bytes->size > 0)
        take_first_ids(&u, *out);
    int64_t plain = bytes->size > 0 ? take_word(&u, 0, PLAIN_SPLITS | PLAIN_GRAPHS) : 0;
    if (u.status == RH_OK)
        reserve_all_but(*out, plain);
    for (int i = 0; u.status == RH_OK && i < (*out)->type_count; i++)
        require(&u, type_adds_up(*out, &(*out)->types[i]), "the parts' counts do not add up");
    if (u.status == RH_OK)
        return RH_OK;
    rh_i_schema_destroy(out);
    if (u.status == RH_ERR_NOMEM)
        return u.status;
    return rh_i_fail(RH_ERR_FORMAT, "the schema is damaged: %s", rh_last_error());
}
