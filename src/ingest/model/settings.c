#include "ingest/model/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/stored.h"
#include "base/dtype.h"
#include "ingest/arrow/abi.h"
#include "ingest/text/value.h"

enum { MAX_DIGITS = 18 };

/* The form of a value is also its grammar: see split() and check_value(). */
static const rh_partition_option options[RH_I_PATH] = {
    [RH_I_EDGES] = {"edges", "[TYPE=]FILE",
                    "edges: a table, array or sparse matrix; TYPE is source__relation__target, "
                    "and FILE may be a list of shards, or - for standard input"},
    [RH_I_NODES] = {"nodes", "[TYPE=]FILE", "a table of nodes, joined by id"},
    [RH_I_NODE_ATTR] = {"node-attr", "[TYPE.]NAME=FILE", "an attribute with one row per node"},
    [RH_I_EDGE_ATTR] = {"edge-attr", "[TYPE.]NAME=FILE", "an attribute with one row per edge"},
    [RH_I_NODE_SET] = {"node-set", "[TYPE.]NAME=FILE", "a set of nodes, as ids or a boolean mask"},
    [RH_I_MAP] = {"map", "[TYPE=]FILE", "the part of each node, in place of a method"},
    [RH_I_NODE_COUNT] = {"node-count", "[TYPE=]N", "the number of nodes, where nothing else tells"},
    [RH_I_GRAPHS] = {"graphs", NULL,
                     "keep many small graphs whole: an OGB folder, a TUDataset folder, or arrays "
                     "with the offsets ptr and edge_ptr"},
    [RH_I_LINK_SPLITS] = {"link-splits", NULL,
                          "take the boolean edge attributes split-NAME-edges and split-NAME-links "
                          "for link splits"},
    [RH_I_KEYS] = {"keys", NULL, "number the ids densely, and keep them as keys"},
    [RH_I_DANGLING] = {"dangling", "error|drop",
                       "as --keys, and what becomes of an edge whose end is null, or has no row "
                       "in its table of nodes"},
    [RH_I_FIRST_ID] = {"first-id", "[TYPE=]N",
                       "the id of the first node, such as 1, in tables and arrays"},
    [RH_I_UNDIRECTED] = {"undirected", NULL, "append the reverse of each edge, self-loops aside"},
    [RH_I_MERGE_EDGES] = {"merge-edges", NULL, "keep only the first of edges with the same ends"},
    [RH_I_CAST] = {"cast", "[TYPE.]NAME=DTYPE",
                   "store an attribute as, say, int64, float16, float8_e4m3fn or qint8"},
    [RH_I_TIME_UNIT] = {"time-unit", "[TYPE.]NAME=Y|M|W|D|h|m|s|ms|us|ns",
                        "what an attribute of plain numbers counts from 1970, so that dates can be "
                        "compared with it"},
    [RH_I_FILL] = {"fill", "[TYPE.]NAME=NUMBER", "what replaces NaN or NaT in an attribute"},
    [RH_I_SOURCE] = {"source", "[TABLE=]COLUMN",
                     "the column of sources, by name or by number from 1; TABLE, a type or a "
                     "file's name, limits an option to that table"},
    [RH_I_TARGET] = {"target", "[TABLE=]COLUMN", "the column of targets"},
    [RH_I_ID] = {"id", "[TABLE=]COLUMN", "the column of a node table's ids, or none"},
    [RH_I_NODE_COLUMNS] =
        {"node-columns", "[TYPE.]NAME=COLUMNS",
         "take columns of a node table, such as 2-1434 or age,height, as one attribute"},
    [RH_I_EDGE_COLUMNS] = {"edge-columns", "[TYPE.]NAME=COLUMNS", "the same for a table of edges"},
    [RH_I_SKIP_COLUMNS] = {"skip-columns", "[TABLE=]COLUMNS", "columns to leave out"},
    [RH_I_TEXT_COLUMNS] = {"text-columns", "[TABLE=]COLUMNS",
                           "columns to turn into class numbers, whatever they hold"},
    [RH_I_LIST_COLUMNS] = {"list-columns", "[TABLE=]COLUMNS",
                           "columns whose cells are lists of numbers, and make vectors; or none"},
    [RH_I_SPLIT_TARGETS] = {"split-targets", "[TABLE=]CHAR",
                            "each target is a list divided by CHAR, and gives an edge per item"},
    [RH_I_HEADER] = {"header", "[TABLE=]yes|no", "whether a table's first row names its columns"},
    [RH_I_SKIP_LINES] = {"skip-lines", "[TABLE=]N", "the number of lines above a table"},
    [RH_I_TOTALS] = {"totals", "[TABLE=]yes|no",
                     "whether a table's last row holds totals, and is left out"},
    [RH_I_COMMENTS] = {"comments", "[TABLE=]yes|no",
                       "whether lines that open with # or % are comments"},
    [RH_I_ENCODING] = {"encoding", "[TABLE=]NAME",
                       "the encoding of a table, by a name that iconv -l lists"},
    [RH_I_SEPARATOR] = {"separator", "[TABLE=]comma|tab|semicolon|space|pipe",
                        "what divides a table's columns"},
    [RH_I_DECIMAL] = {"decimal", "[TABLE=]point|comma", "the decimal mark of a table's numbers"},
    [RH_I_DATE_ORDER] = {"date-order", "[TABLE=]dmy|mdy", "how to read a date such as 01/02/2024"},
    [RH_I_RAW] = {"raw", "FILE=DTYPE:SHAPE",
                  "read a file with no header as an array, such as float32:100x8; the first "
                  "extent may be -1"},
    [RH_I_OGB_SPLIT] = {"ogb-split", "NAME", "which folder under an OGB data set's split/ to take"},
    [RH_I_REPLACE] = {"replace", NULL, "let the input replace stored attributes, rows and sets"},
    [RH_I_DROP_ATTR] = {"drop-attr", "[TYPE.]NAME", "remove an attribute"},
    [RH_I_DROP_SET] = {"drop-set", "[TYPE.]NAME", "remove a set of nodes"},
    [RH_I_DIRECTED] = {"directed", NULL,
                       "add edges without their reverses, though the stored ones have theirs"},
};

rh_status rh_i_input_create(rh_i_input **out)
{
    *out = rh_i_alloc(1, sizeof **out);
    return *out ? RH_OK : RH_ERR_NOMEM;
}

static void free_setting(rh_i_setting setting)
{
    free(setting.scope);
    free(setting.value);
    rh_i_array_release(&setting.array);
    if (setting.stream)
        RH_I_ARROW_RELEASE(setting.stream);
    free(setting.stream);
}

void rh_i_input_destroy(rh_i_input **input)
{
    if (!*input)
        return;
    for (size_t i = 0; rh_i_setting_at(*input, i); i++)
        free_setting(*rh_i_setting_at(*input, i));
    rh_i_buffer_free(&(*input)->settings);
    free(*input);
    *input = NULL;
}

const rh_partition_option *rh_i_input_option_at(int index)
{
    return (size_t)index < RH_I_REPLACE ? &options[index] : NULL;
}

const rh_partition_option *rh_i_input_update_option_at(int index)
{
    const int own = RH_I_PATH - RH_I_REPLACE;
    if (index < own)
        return &options[RH_I_REPLACE + index];
    return rh_i_input_option_at(index - own + (index - own >= RH_I_GRAPHS));
}

const char *rh_i_input_update_option_given(const rh_i_input *input)
{
    for (rh_i_option option = RH_I_REPLACE; option < RH_I_PATH; option++)
        if (rh_i_input_has(input, option))
            return options[option].name;
    return NULL;
}

const char *rh_i_option_name(rh_i_option option)
{
    return options[option].name;
}

bool rh_i_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const rh_i_setting *rh_i_setting_at(const rh_i_input *input, size_t index)
{
    const rh_i_setting *settings = (const rh_i_setting *)input->settings.data;
    return index < input->settings.size / sizeof *settings ? &settings[index] : NULL;
}

/* Edges and node tables add up, and of most other options the last counts. These do neither. */
static rh_status check_single(const rh_i_input *input, const rh_i_setting *setting)
{
    if (setting->option < RH_I_NODE_ATTR || setting->option > RH_I_NODE_COUNT)
        return RH_OK;
    const rh_i_setting *other = NULL;
    for (size_t i = 0; (other = rh_i_setting_at(input, i)); i++)
        if (other->option == setting->option && rh_i_same_text(other->scope, setting->scope))
            return rh_i_fail(RH_ERR_ARGUMENT, "--%s%s%s is given twice",
                             options[setting->option].name, setting->scope ? " " : "",
                             setting->scope ? setting->scope : "");
    return RH_OK;
}

bool rh_i_input_has(const rh_i_input *input, rh_i_option option)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(input, i)); i++)
        if (setting->option == option)
            return true;
    return false;
}

bool rh_i_input_has_map(const rh_i_input *input)
{
    return rh_i_input_has(input, RH_I_MAP);
}

/* Keep a setting, or free it if status or keeping it fails. */
static rh_status add(rh_i_input *input, rh_status status, rh_i_setting setting)
{
    if (status == RH_OK)
        status = check_single(input, &setting);
    if (status == RH_OK)
        status = rh_i_buffer_append(&input->settings, &setting, sizeof setting);
    if (status != RH_OK)
        free_setting(setting);
    return status;
}

static bool is_choice(const char *choices, const char *value)
{
    for (const char *at = choices; *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        if (strlen(value) == length && strncmp(at, value, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool check_value(const char *form, const char *value)
{
    if (strchr(form, '|'))
        return is_choice(form, value);
    if (strcmp(form, "N") == 0)
        return *value && !value[strspn(value, "0123456789")] && strlen(value) <= MAX_DIGITS;
    if (strcmp(form, "DTYPE") == 0)
        return rh_i_dtype_named(value) != RH_DTYPE_NONE;
    if (strcmp(form, "NUMBER") == 0) {
        rh_i_bytes text = {value, strlen(value)};
        return rh_i_bytes_are(text, "nan") ||
               rh_i_value_read(text, &(rh_i_style){.mark = '.'}).kind == RH_I_NUMBER;
    }
    return strcmp(form, "CHAR") == 0 ? strlen(value) == 1 : *value != 0;
}

static rh_status split(const rh_partition_option *option, const char *text, rh_i_setting *setting)
{
    const char *form = strchr(option->value, '=');
    bool needs_scope = form && form[1] != ']';
    const char *sign = form ? strchr(text, '=') : NULL;
    form = !form ? option->value : form + (needs_scope ? 1 : 2);
    /* Paths may hold the sign, as in year=2024/edges.csv. */
    if (sign && !needs_scope && strcmp(form, "FILE") == 0 &&
        (memchr(text, '/', (size_t)(sign - text)) || access(text, F_OK) == 0))
        sign = NULL;
    if (setting->option == RH_I_RAW)
        sign = strrchr(text, '=');
    const char *value = sign ? sign + 1 : text;
    if (sign == text || (needs_scope && !sign) || !check_value(form, value))
        return rh_i_fail(RH_ERR_ARGUMENT, "--%s takes %s, not '%s'", option->name, option->value,
                         text);
    setting->value = rh_i_copy_text(value);
    setting->scope = sign ? rh_i_format("%.*s", (int)(sign - text), text) : NULL;
    return setting->value && (!sign || setting->scope) ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_input_set(rh_i_input *input, const char *option, const char *value)
{
    rh_i_setting setting = {0};
    while (setting.option < RH_I_PATH && !rh_i_same_text(options[setting.option].name, option))
        setting.option++;
    if (setting.option == RH_I_PATH)
        return rh_i_fail(RH_ERR_NOT_FOUND, "there is no option '%s'", option ? option : "");
    const rh_partition_option *known = &options[setting.option];
    if (!known->value != !value)
        return rh_i_fail(RH_ERR_ARGUMENT, "--%s takes %s", option,
                         known->value ? known->value : "no value");
    rh_status status = value ? split(known, value, &setting) : RH_OK;
    return add(input, status, setting);
}

rh_status rh_i_input_add_path(rh_i_input *input, const char *path)
{
    if (!path || !*path)
        return rh_i_fail(RH_ERR_ARGUMENT, "the input's path is empty");
    rh_i_setting setting = {.option = RH_I_PATH, .value = rh_i_copy_text(path)};
    return add(input, setting.value ? RH_OK : RH_ERR_NOMEM, setting);
}

static rh_status add_memory(rh_i_input *input, rh_i_option option, const char *scope,
                            const rh_i_storage *storage, const void *data)
{
    const char *label = option == RH_I_MAP ? "the map" : scope;
    int64_t size = 0;
    rh_status status = rh_i_error_prefix(rh_i_storage_bytes(storage, &size), label);
    if (status != RH_OK)
        return status;
    if (!data && size > 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "the data of %s is NULL", label);
    rh_i_setting setting = {.option = option, .scope = scope ? rh_i_copy_text(scope) : NULL};
    rh_i_array *bytes = rh_i_memory_bytes(label, data, size);
    status = bytes && (!scope || setting.scope)
                 ? rh_i_stored_open(bytes, 0, storage, NULL, &setting.array)
                 : RH_ERR_NOMEM;
    rh_i_array_release(&bytes);
    return add(input, status, setting);
}

rh_status rh_i_input_add_array(rh_i_input *input, const char *name, rh_dtype dtype, int ndim,
                               const int64_t *shape, const void *data)
{
    if (!name || !*name || !rh_dtype_size(dtype) || ndim < 0 || (ndim > 0 && !shape))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the array '%s' needs a name, an element type and a shape",
                         name ? name : "");
    if (rh_i_dtype_is_narrow(dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "the array '%s' cannot be given as %s; --cast makes that",
                         name, rh_dtype_name(dtype));
    if (ndim > RH_MAX_ROW_DIMS + 1)
        return rh_i_fail(RH_ERR_LIMIT, "the array '%s' passes the limit of %d dimensions", name,
                         RH_MAX_ROW_DIMS + 1);
    rh_i_storage storage = {.dtype = dtype, .ndim = ndim};
    for (int i = 0; i < ndim; i++)
        storage.shape[i] = shape[i];
    return add_memory(input, RH_I_ARRAY, name, &storage, data);
}

rh_status rh_i_input_add_times(rh_i_input *input, const char *name, rh_time_unit unit, int ndim,
                               const int64_t *shape, const int64_t *times)
{
    if (!rh_time_unit_name(unit))
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has the unknown unit of time %d", name, (int)unit);
    size_t index = input->settings.size / sizeof(rh_i_setting);
    rh_status status = rh_i_input_add_array(input, name, RH_INT64, ndim, shape, times);
    if (status == RH_OK)
        rh_i_setting_at(input, index)->array->time_unit = unit;
    return status;
}

rh_status rh_i_input_add_map(rh_i_input *input, const char *type, const int64_t *parts,
                             size_t count)
{
    rh_i_storage storage = {.dtype = RH_INT64, .ndim = 1, .shape = {(int64_t)count}};
    return add_memory(input, RH_I_MAP, type, &storage, parts);
}

struct ArrowArrayStream *rh_i_input_table(const rh_i_input *input, const char *name)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(input, i)); i++)
        if (setting->option == RH_I_TABLE && strcmp(setting->scope, name) == 0)
            return setting->stream;
    return NULL;
}

rh_status rh_i_input_add_table(rh_i_input *input, const char *name, struct ArrowArrayStream *stream)
{
    if (!stream || !stream->release)
        return rh_i_fail(RH_ERR_ARGUMENT, "the stream of the table '%s' is NULL or released", name);
    if (rh_i_input_table(input, name))
        return rh_i_fail(RH_ERR_ARGUMENT, "the table '%s' is given twice", name);
    rh_i_setting setting = {.option = RH_I_TABLE,
                            .scope = rh_i_copy_text(name),
                            .stream = rh_i_alloc(1, sizeof *stream)};
    rh_status status = add(input, setting.scope && setting.stream ? RH_OK : RH_ERR_NOMEM, setting);
    if (status == RH_OK) {
        *rh_i_input_table(input, name) = *stream;
        stream->release = NULL;
    }
    return status;
}

void rh_i_input_set_opener(rh_i_input *input, rh_partition_open_fn open_table, void *user)
{
    input->open_table = open_table;
    input->open_user = user;
}
