#include "ingest/streams.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 12, OFFSET = 3, VIEW_BYTES = 16, INLINE_BYTES = 12 };

int unreleased;

/* A run of texts, of which NULL and "_" are nulls. */
typedef struct cells {
    size_t count;
    char **texts;
} cells;

typedef struct block {
    struct block *next;
    void *data;
} block;

typedef struct source {
    block *blocks;
    int references, batch_rows;
    int64_t rows, done;
    bool fails;
    struct ArrowSchema schema, *fields[MAX_COLUMNS];
    struct ArrowArray *columns[MAX_COLUMNS];
} source;

/* Each buffer is an allocation of its own, so that a sanitizer sees a read past it. */
static void *take(source *self, size_t bytes)
{
    block *added = malloc(sizeof *added);
    *added = (block){self->blocks, calloc(bytes + !bytes, 1)};
    self->blocks = added;
    return added->data;
}

static bool is_null(const char *text)
{
    return !text || strcmp(text, "_") == 0;
}

static size_t count_items(const char *text, char divider)
{
    size_t count = *text != 0;
    for (; *text; text++)
        count += *text == divider;
    return count;
}

static void split(char *text, const char *divider, cells *out)
{
    for (text = *text ? text : NULL; text;)
        out->texts[out->count++] = strsep(&text, divider);
}

static void put_integer(void *buffer, size_t size, size_t at, uint64_t value)
{
    switch (size) {
    case 1: ((uint8_t *)buffer)[at] = (uint8_t)value; break;
    case 2: ((uint16_t *)buffer)[at] = (uint16_t)value; break;
    case 4: ((uint32_t *)buffer)[at] = (uint32_t)value; break;
    default: ((uint64_t *)buffer)[at] = value;
    }
}

static size_t element_size(const char *format)
{
    return strchr("cC", *format)                                   ? 1
           : strchr("sS", *format)                                 ? 2
           : strchr("iIfu", *format) || strcmp(format, "tdD") == 0 ? 4
                                                                   : 8;
}

static void fill_numbers(source *self, const char *format, cells rows, struct ArrowArray *array)
{
    char *data = take(self, (OFFSET + rows.count) * element_size(format));
    array->buffers[1] = data;
    for (size_t i = 0, at = OFFSET; i < rows.count; i++, at++) {
        const char *text = is_null(rows.texts[i]) ? "77" : rows.texts[i];
        if (*format == 'b')
            data[at / 8] = (char)(data[at / 8] | (*text != '0') << at % 8);
        else if (*format == 'f')
            ((float *)data)[at] = strtof(text, NULL);
        else if (*format == 'g')
            ((double *)data)[at] = strtod(text, NULL);
        else
            put_integer(data, element_size(format), at, strtoull(text, NULL, 10));
    }
}

static void fill_texts(source *self, const char *format, cells rows, struct ArrowArray *array)
{
    size_t total = 0;
    for (size_t i = 0; i < rows.count; i++)
        total += rows.texts[i] ? strlen(rows.texts[i]) : 0;
    bool is_view = *format == 'v';
    char *places = take(self, (OFFSET + rows.count + 1) * VIEW_BYTES);
    char *bytes = take(self, total);
    array->buffers[1] = places;
    array->buffers[is_view ? 3 : 2] = bytes;
    for (size_t i = 0, end = 0; i < rows.count; i++) {
        size_t size = rows.texts[i] ? strlen(rows.texts[i]) : 0;
        int32_t view[] = {(int32_t)size, 0, 1, (int32_t)end};
        if (size > 0) {
            memcpy(bytes + end, rows.texts[i], size);
            memcpy(view + 1, rows.texts[i], size <= INLINE_BYTES ? size : sizeof *view);
        }
        end += size;
        if (is_view)
            memcpy(places + (OFFSET + i) * VIEW_BYTES, view, sizeof view);
        else
            put_integer(places, element_size(format), OFFSET + i + 1, end);
    }
}

static struct ArrowArray *make_array(source *self, char *format, cells rows,
                                     struct ArrowSchema **schema);

static void fill_lists(source *self, char *item_format, cells rows, struct ArrowSchema *schema,
                       struct ArrowArray *array)
{
    size_t length = schema->format[1] == 'w' ? strtoul(schema->format + 3, NULL, 10) : 0;
    size_t most = (OFFSET + rows.count) * length;
    for (size_t i = 0; i < rows.count; i++)
        most += count_items(rows.texts[i], ';');
    cells items = {OFFSET * length, take(self, most * sizeof(char *))};
    void *offsets = take(self, (OFFSET + rows.count + 1) * sizeof(int64_t));
    for (size_t i = 0; i < rows.count; i++) {
        if (is_null(rows.texts[i]))
            items.count += length;
        else
            split(rows.texts[i], ";", &items);
        put_integer(offsets, schema->format[1] == 'l' ? 4 : 8, OFFSET + i + 1, items.count);
    }
    array->buffers[1] = length ? NULL : offsets;
    array->n_children = schema->n_children = 1;
    schema->children = take(self, sizeof(void *));
    array->children = take(self, sizeof(void *));
    *array->children = make_array(self, item_format, items, schema->children);
}

/* The dictionary lists the rows backwards. */
static void fill_indices(source *self, char *value_format, cells rows, struct ArrowSchema *schema,
                         struct ArrowArray *array)
{
    cells values = {rows.count, take(self, rows.count * sizeof(char *))};
    void *indices = take(self, (OFFSET + rows.count) * element_size(schema->format));
    for (size_t i = 0; i < rows.count; i++) {
        values.texts[rows.count - 1 - i] = rows.texts[i];
        put_integer(indices, element_size(schema->format), OFFSET + i, rows.count - 1 - i);
    }
    array->buffers[1] = indices;
    array->dictionary = make_array(self, value_format, values, &schema->dictionary);
}

static struct ArrowArray *make_array(source *self, char *format, cells rows,
                                     struct ArrowSchema **schema)
{
    struct ArrowArray *array = take(self, sizeof *array);
    *array = (struct ArrowArray){.length = (int64_t)rows.count, .offset = OFFSET};
    *schema = take(self, sizeof **schema);
    (*schema)->format = strsep(&format, "/>");
    const char *own = (*schema)->format;
    if (*own == 'n')
        return array;
    uint8_t *valid = take(self, (OFFSET + rows.count + 7) / 8);
    for (size_t i = 0; i < rows.count; i++) {
        valid[(OFFSET + i) / 8] |= (uint8_t)(!is_null(rows.texts[i]) << (OFFSET + i) % 8);
        array->null_count = is_null(rows.texts[i]) ? -1 : array->null_count;
    }
    array->buffers = take(self, 4 * sizeof(void *));
    array->buffers[0] = array->null_count ? valid : NULL;
    if (format)
        (*own == '+' ? fill_lists : fill_indices)(self, format, rows, *schema, array);
    else
        (strchr("uUv", *own) ? fill_texts : fill_numbers)(self, own, rows, array);
    return array;
}

static source *share(source *self)
{
    unreleased++;
    self->references++;
    return self;
}

static void drop(source *self)
{
    unreleased--;
    if (--self->references > 0)
        return;
    for (block *next = NULL; self->blocks; self->blocks = next) {
        next = self->blocks->next;
        free(self->blocks->data);
        free(self->blocks);
    }
    free(self);
}

#define DEFINE_RELEASE(name, type)                                                                 \
    static void name(struct type *object)                                                          \
    {                                                                                              \
        drop(object->private_data);                                                                \
        object->release = NULL;                                                                    \
    }
DEFINE_RELEASE(release_schema, ArrowSchema)
DEFINE_RELEASE(release_batch, ArrowArray)
DEFINE_RELEASE(release_stream, ArrowArrayStream)

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    source *self = share(stream->private_data);
    *out = self->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    source *self = stream->private_data;
    int64_t left = self->rows - self->done;
    out->release = NULL;
    if (self->fails && self->done > 0)
        return EIO;
    if (left == 0)
        return 0;
    *out = (struct ArrowArray){.length = left < self->batch_rows ? left : self->batch_rows,
                               .offset = self->done,
                               .n_children = self->schema.n_children,
                               .children = self->columns,
                               .release = release_batch,
                               .private_data = share(self)};
    self->done += out->length;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "a page is damaged";
}

struct ArrowArrayStream make_stream(const char *table, int batch_rows)
{
    source *self = calloc(1, sizeof *self);
    self->batch_rows = batch_rows;
    self->schema = (struct ArrowSchema){
        .format = "+s", .children = self->fields, .release = release_schema, .private_data = self};
    for (char *rest = memcpy(take(self, strlen(table) + 1), table, strlen(table) + 1); rest;) {
        const char *name = strsep(&rest, "=");
        char *format = strsep(&rest, "=");
        char *values = strsep(&rest, " ");
        cells rows = {0, take(self, count_items(values, ',') * sizeof(char *))};
        int64_t c = self->schema.n_children++;
        split(values, ",", &rows);
        self->columns[c] = make_array(self, format, rows, &self->fields[c]);
        self->fields[c]->name = name;
        self->fails |= strcmp(name, "fails") == 0;
        self->rows = (int64_t)rows.count;
    }
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream,
                                     share(self)};
}
