/* The folders of the TUDataset collection, whose files are NAME_A.txt, NAME_graph_indicator.txt and
 * so on. Ids count from 1 over all graphs. x, edge_attr and y are made as PyG makes them. */
#include "ingest/formats/tu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/cursor.h"
#include "array/spill.h"
#include "array/views.h"
#include "format/graphs.h"
#include "ingest/csv/table.h"
#include "ingest/formats/numbers.h"
#include "ingest/text/paths.h"

#define INDICATOR "_graph_indicator.txt"

/* In all the columns of one file of labels. More are surely measurements. */
enum { MOST_CLASSES = 1 << 16 };

typedef struct tu {
    rh_i_staging *staging;
    char *prefix; /* The folder and NAME. */
} tu;

/* The values of one file, in an element type. *out stays NULL if there is no such file. */
static rh_status read_table(const tu *self, const char *kind, const char *content, rh_dtype dtype,
                            rh_i_array **out)
{
    char *path = rh_i_format("%s_%s_%s.txt", self->prefix, kind, content);
    if (!path)
        return RH_ERR_NOMEM;
    bool exists = access(path, F_OK) == 0;
    rh_status status = exists ? rh_i_numbers_read(self->staging, path, content, NULL, out) : RH_OK;
    free(path);
    return status == RH_OK && exists ? rh_i_view_cast(out, dtype, NULL) : status;
}

static rh_status count_zeros(void *zeros, int64_t first, size_t count, void *rows)
{
    (void)first;
    for (size_t i = 0; i < count; i++)
        *(int64_t *)zeros += ((const int64_t *)rows)[i] == 0;
    return RH_OK;
}

/* The collection has no such graphs, so they may show a stray line among the labels. */
static rh_status report_empty_graphs(const rh_i_task *task, rh_i_array *sizes)
{
    int64_t empty = 0;
    rh_status status = rh_i_array_each(sizes, count_zeros, &empty);
    if (status != RH_OK || empty == 0)
        return status;
    return rh_i_task_notice(task,
                            "warning: %s gives no nodes to %" PRId64 " of the %" PRId64 " graphs",
                            rh_i_array_label(sizes), empty, sizes->rows);
}

/* Replace each node's graph with each graph's count of nodes. Graphs after the last that has a node
 * are known only from the least count. */
static rh_status count_nodes(const rh_i_task *task, int64_t least, rh_i_array **array)
{
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(*array)};
    rh_i_cursor graphs = {.array = *array, .task = task, .stage = "counting nodes"};
    rh_i_spill counts = {.task = task};
    int64_t rows = (*array)->rows, current = 1, count = 0;
    int64_t most = least > 0 ? least : 2 * rows;
    rh_status status = RH_OK;
    for (int64_t node = 0, graph = 0; status == RH_OK && node < rows; node++, count++) {
        rh_i_location place;
        status = rh_i_cursor_integer(&graphs, &graph);
        if (status == RH_OK && (graph < current || graph > most))
            status = rh_i_fail(RH_ERR_FORMAT,
                               "%s: %" PRId64 " cannot come here; graphs are numbered from 1 to at "
                               "most %" PRId64 ", and their nodes must be in that order",
                               rh_i_array_locate(*array, node, &place), graph, most);
        for (; status == RH_OK && current < graph; current++, count = 0)
            status = rh_i_spill_append(&counts, &count, sizeof count);
    }
    for (; status == RH_OK && (count > 0 || current <= least); current++, count = 0)
        status = rh_i_spill_append(&counts, &count, sizeof count);
    rh_i_cursor_free(&graphs);
    return rh_i_spill_finish(&counts, status, &head, array);
}

static rh_status add_edges(const tu *self)
{
    rh_i_file_spec spec = {.role = RH_I_ROLE_EDGES, .is_bare = true};
    size_t index = self->staging->items.size / sizeof(rh_i_input_item);
    char *path = rh_i_format("%s_A.txt", self->prefix);
    rh_status status = path ? rh_i_csv_read_file(self->staging, &spec, path) : RH_ERR_NOMEM;
    rh_i_input_item *edges = rh_i_staging_at(self->staging, index);
    for (int end = 0; status == RH_OK && end < 2; end++)
        status = edges->spellings[end].has_words
                     ? rh_i_fail(RH_ERR_FORMAT, "%s holds something other than ids", path)
                     : rh_i_view_from_first(&edges->ids[end], 1);
    free(path);
    return status;
}

/* The values that one column of labels runs through. */
typedef struct span {
    int64_t least, most;
} span;

typedef struct one_hot {
    rh_i_array *labels; /* May be NULL. */
    size_t columns;
    span *spans;
    size_t width;
} one_hot;

static rh_status widen_spans(void *user, int64_t first, size_t count, void *rows)
{
    const one_hot *hot = user;
    const int64_t *values = rows;
    for (size_t i = 0; i < count * hot->columns; i++) {
        span *column = &hot->spans[i % hot->columns];
        bool is_first = first == 0 && i < hot->columns;
        column->least = is_first || values[i] < column->least ? values[i] : column->least;
        column->most = is_first || values[i] > column->most ? values[i] : column->most;
    }
    return RH_OK;
}

static rh_status measure_labels(one_hot *hot)
{
    hot->columns = rh_i_array_width(hot->labels);
    hot->spans = rh_i_alloc(hot->columns, sizeof *hot->spans);
    rh_status status = hot->spans ? rh_i_array_each(hot->labels, widen_spans, hot) : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < hot->columns; i++) {
        uint64_t steps = (uint64_t)hot->spans[i].most - (uint64_t)hot->spans[i].least;
        if (steps >= MOST_CLASSES - hot->width)
            return rh_i_fail(RH_ERR_LIMIT, "the labels in %s would take over %d one-hot columns",
                             rh_i_array_label(hot->labels), MOST_CLASSES);
        hot->width += steps + 1;
    }
    return status;
}

static void encode(const one_hot *hot, const int64_t *labels, float *out)
{
    memset(out, 0, hot->width * sizeof *out);
    for (size_t i = 0; i < hot->columns; i++) {
        out[labels[i] - hot->spans[i].least] = 1;
        out += hot->spans[i].most - hot->spans[i].least + 1;
    }
}

/* Replace *numbers, which may be NULL, with its columns and then the one-hot ones. */
static rh_status append_one_hot(const rh_i_task *task, const one_hot *hot, rh_i_array **numbers)
{
    rh_i_array head = {.dtype = RH_FLOAT32, .ndim = 1, .label = rh_i_array_label(hot->labels)};
    if (*numbers && (*numbers)->rows != hot->labels->rows)
        return rh_i_fail(RH_ERR_FORMAT, "%s has %" PRId64 " rows, and %s has %" PRId64, head.label,
                         hot->labels->rows, rh_i_array_label(*numbers), (*numbers)->rows);
    head.shape[0] = (int64_t)(hot->width + (*numbers ? rh_i_array_width(*numbers) : 0));
    rh_i_cursor plain = {.array = *numbers};
    rh_i_cursor labels = {.array = hot->labels, .task = task, .stage = "encoding labels"};
    rh_i_spill spill = {.task = task};
    float *encoded = rh_i_alloc(hot->width, sizeof *encoded);
    rh_status status = encoded ? RH_OK : RH_ERR_NOMEM;
    for (int64_t i = 0; status == RH_OK && i < hot->labels->rows; i++) {
        const void *row = NULL;
        if (*numbers)
            status = rh_i_cursor_next(&plain, &row);
        if (*numbers && status == RH_OK)
            status = rh_i_spill_append(&spill, row, (*numbers)->row_bytes);
        if (status == RH_OK)
            status = rh_i_cursor_next(&labels, &row);
        if (status == RH_OK) {
            encode(hot, row, encoded);
            status = rh_i_spill_append(&spill, encoded, hot->width * sizeof *encoded);
        }
    }
    free(encoded);
    rh_i_cursor_free(&plain);
    rh_i_cursor_free(&labels);
    return rh_i_spill_finish(&spill, status, &head, numbers);
}

static rh_status add_features(const tu *self, const char *kind, rh_i_role role, const char *name)
{
    rh_i_array *rows = NULL;
    one_hot hot = {0};
    rh_status status = read_table(self, kind, "attributes", RH_FLOAT32, &rows);
    if (status == RH_OK)
        status = read_table(self, kind, "labels", RH_INT64, &hot.labels);
    if (status == RH_OK && hot.labels)
        status = measure_labels(&hot);
    if (status == RH_OK && hot.labels)
        status = append_one_hot(self->staging->task, &hot, &rows);
    if (status == RH_OK && rows)
        status = rh_i_view_matrix(&rows);
    if (status == RH_OK && rows)
        status = rh_i_staging_add_array(self->staging, role, NULL, name, rows);
    rh_i_array_release(&rows);
    rh_i_array_release(&hot.labels);
    free(hot.spans);
    return status;
}

/* The distinct labels of graphs, rising, and the place of each graph's among them. */
typedef struct classes {
    rh_i_buffer values;
    int64_t count;
    rh_i_spill numbers;
} classes;

static int64_t find_class(const classes *known, int64_t label)
{
    const int64_t *values = (const int64_t *)known->values.data;
    int64_t low = 0, high = known->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (values[middle] < label)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static rh_status gather_classes(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    classes *known = user;
    for (const int64_t *label = rows; label < (int64_t *)rows + count; label++) {
        int64_t place = find_class(known, *label);
        if (place < known->count && ((const int64_t *)known->values.data)[place] == *label)
            continue;
        if (known->count == MOST_CLASSES)
            return rh_i_fail(RH_ERR_LIMIT, "the graphs have over %d distinct labels", MOST_CLASSES);
        if (!rh_i_buffer_extend(&known->values, 1, sizeof *label))
            return RH_ERR_NOMEM;
        int64_t *at = (int64_t *)known->values.data + place;
        memmove(at + 1, at, (size_t)(known->count++ - place) * sizeof *at);
        *at = *label;
    }
    return RH_OK;
}

static rh_status number_classes(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    classes *known = user;
    int64_t *labels = rows;
    for (size_t i = 0; i < count; i++)
        labels[i] = find_class(known, labels[i]);
    return rh_i_spill_append(&known->numbers, labels, count * sizeof *labels);
}

/* Labels such as -1 and 1 become class numbers, and what they were is kept as the classes' names.
 */
static rh_status add_classes(const tu *self, const char *name, rh_i_array **labels)
{
    classes known = {.numbers = {.task = self->staging->task}};
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(*labels)};
    rh_status status = rh_i_view_flat(labels);
    if (status == RH_OK)
        status = rh_i_array_each(*labels, gather_classes, &known);
    if (status == RH_OK)
        status = rh_i_array_each(*labels, number_classes, &known);
    status = rh_i_spill_finish(&known.numbers, status, &head, labels);
    rh_i_input_item item = {
        .role = RH_I_ROLE_NODE_ATTR, .type = RH_I_GRAPH_TYPE, .name = name, .values = *labels};
    if (status == RH_OK && !(item.class_names = rh_i_alloc((size_t)known.count, sizeof(char *))))
        status = RH_ERR_NOMEM;
    for (const int64_t *value = (const int64_t *)known.values.data;
         status == RH_OK && item.class_count < known.count; value++)
        if (!(item.class_names[item.class_count++] = rh_i_format("%" PRId64, *value)))
            status = RH_ERR_NOMEM;
    rh_i_buffer_free(&known.values);
    if (status == RH_OK)
        return rh_i_staging_add(self->staging, item);
    rh_i_texts_free(item.class_names, item.class_count);
    return status;
}

/* *count gets the number of graphs, if they have any. */
static rh_status add_targets(const tu *self, int64_t *count)
{
    rh_i_array *numbers = NULL, *labels = NULL;
    rh_status status = read_table(self, "graph", "attributes", RH_FLOAT32, &numbers);
    if (status == RH_OK && numbers && rh_i_array_width(numbers) == 1)
        status = rh_i_view_flat(&numbers);
    if (status == RH_OK && numbers)
        status = rh_i_staging_add_array(self->staging, RH_I_ROLE_NODE_ATTR, RH_I_GRAPH_TYPE, "y",
                                        numbers);
    if (status == RH_OK)
        status = read_table(self, "graph", "labels", RH_INT64, &labels);
    if (status == RH_OK && labels)
        status = add_classes(self, numbers ? "graph_label" : "y", &labels);
    *count = numbers ? numbers->rows : labels ? labels->rows : 0;
    rh_i_array_release(&numbers);
    rh_i_array_release(&labels);
    return status;
}

static rh_status read_files(const tu *self)
{
    rh_i_staging *staging = self->staging;
    int64_t graphs = 0;
    rh_status status = rh_i_staging_check_no_graphs(staging, self->prefix);
    if (status == RH_OK)
        status = add_targets(self, &graphs);
    if (status == RH_OK)
        status = read_table(self, "graph", "indicator", RH_INT64, &staging->graph_sizes);
    if (status == RH_OK && !staging->graph_sizes)
        status = rh_i_fail(RH_ERR_IO, "cannot open %s" INDICATOR, self->prefix);
    if (status == RH_OK)
        status = rh_i_view_flat(&staging->graph_sizes);
    if (status == RH_OK)
        status = count_nodes(staging->task, graphs, &staging->graph_sizes);
    if (status == RH_OK)
        status = report_empty_graphs(staging->task, staging->graph_sizes);
    if (status == RH_OK)
        status = add_edges(self);
    if (status == RH_OK)
        status = add_features(self, "node", RH_I_ROLE_NODE_ATTR, "x");
    return status == RH_OK ? add_features(self, "edge", RH_I_ROLE_EDGE_ATTR, "edge_attr") : status;
}

/* Whether a file has the data set's name, but is none that is read. */
static bool is_skipped(const tu *self, const char *path)
{
    static const char *const read[] = {"_A.txt",
                                       INDICATOR,
                                       "_node_attributes.txt",
                                       "_node_labels.txt",
                                       "_edge_attributes.txt",
                                       "_edge_labels.txt",
                                       "_graph_attributes.txt",
                                       "_graph_labels.txt"};
    size_t length = strlen(self->prefix);
    bool skipped = strncmp(path, self->prefix, length) == 0 && path[length] == '_';
    for (size_t i = 0; skipped && i < RH_I_COUNT_OF(read); i++)
        skipped = strcmp(path + length, read[i]) != 0;
    return skipped;
}

/* Set the prefix, if a folder has an indicator. */
static rh_status find_prefix(tu *self, const char *folder)
{
    rh_i_paths paths = {0};
    rh_status status = rh_i_is_folder(folder) ? rh_i_paths_add_folder(&paths, folder) : RH_OK;
    for (size_t i = 0; status == RH_OK && i < paths.count; i++) {
        int length = (int)rh_i_stem_length(paths.items[i], INDICATOR);
        if (length > 0 && self->prefix)
            status = rh_i_fail(RH_ERR_FORMAT, "%s holds several data sets, such as %s and %.*s",
                               folder, self->prefix, length, paths.items[i]);
        else if (length > 0 && !(self->prefix = rh_i_format("%.*s", length, paths.items[i])))
            status = RH_ERR_NOMEM;
    }
    for (size_t i = 0; status == RH_OK && self->prefix && i < paths.count; i++)
        if (is_skipped(self, paths.items[i]))
            status = rh_i_task_notice(self->staging->task, "skipped %s", paths.items[i]);
    rh_i_paths_free(&paths);
    return status;
}

rh_status rh_i_tu_read(rh_i_staging *staging, const char *folder, bool *is_tu)
{
    tu self = {.staging = staging};
    char *raw = rh_i_format("%s/raw", folder);
    rh_status status = raw ? find_prefix(&self, folder) : RH_ERR_NOMEM;
    if (status == RH_OK && !self.prefix)
        status = find_prefix(&self, raw);
    *is_tu = self.prefix != NULL;
    if (status == RH_OK && *is_tu)
        status = read_files(&self);
    free(self.prefix);
    free(raw);
    return status;
}
