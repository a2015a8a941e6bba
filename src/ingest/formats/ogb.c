/* The raw folders of the Open Graph Benchmark. One that holds many graphs becomes their disjoint
 * union, in which each node takes the label and the split of its graph, unless --graphs keeps them
 * whole. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/cursor.h"
#include "array/repeat.h"
#include "array/scatter.h"
#include "array/views.h"
#include "format/graphs.h"
#include "ingest/csv/table.h"
#include "ingest/formats/input_file.h"
#include "ingest/formats/numbers.h"
#include "ingest/formats/ogb.h"
#include "ingest/model/graph_ids.h"
#include "ingest/text/paths.h"
#include "ingest/text/text.h"

typedef struct ogb {
    rh_i_staging *staging;
    char *raw;
    bool has_types;
    bool keeps_graphs;
    /* For a folder without types. */
    rh_i_array *edges, *node_counts, *edge_counts;
    int64_t node_total;
    int64_t blank_labels[2]; /* Rows of bare commas above and below the graphs' labels. */
    rh_i_named_list arrays;  /* Attributes, under OGB's names. */
} ogb;

typedef rh_status (*entry_fn)(ogb *self, const char *type, const char *path);

static bool has_entry(const char *folder, const char *name)
{
    char *path = rh_i_format("%s/%s", folder, name);
    bool exists = path && access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* Visit the entries of folder/name, if there is such a folder. */
static rh_status each_entry(ogb *self, const char *folder, const char *name, const char *type,
                            entry_fn visit)
{
    rh_i_paths paths = {0};
    char *path = rh_i_format("%s%s%s", folder, *name ? "/" : "", name);
    rh_status status = !path                  ? RH_ERR_NOMEM
                       : rh_i_is_folder(path) ? rh_i_paths_add_folder(&paths, path)
                                              : RH_OK;
    for (size_t i = 0; status == RH_OK && i < paths.count; i++)
        status = visit(self, type, paths.items[i]);
    rh_i_paths_free(&paths);
    free(path);
    return status;
}

/* The stem of a table's name, as a length, or 0 for another kind of file. */
static size_t table_stem(const char *path)
{
    const char *name = rh_i_base_name(path);
    return rh_i_stem_length(name, ".csv.gz") + rh_i_stem_length(name, ".csv");
}

static rh_status skip_file(const ogb *self, const char *path)
{
    return rh_i_task_notice(self->staging->task, "skipped %s", path);
}

static bool is_named(const char *name, const char *wanted)
{
    for (; *name && (*name == *wanted || (*name == '_' && *wanted == '-')); name++)
        wanted++;
    return !*name && !*wanted;
}

static rh_status read_table(ogb *self, const char *path, char **stem, rh_i_array **out)
{
    *stem = rh_i_format("%.*s", (int)table_stem(path), rh_i_base_name(path));
    if (*stem && self->keeps_graphs)
        return rh_i_numbers_read(self->staging, path, *stem,
                                 is_named(*stem, "graph-label") ? self->blank_labels : NULL, out);
    rh_i_file_spec spec = {.role = RH_I_ROLE_EDGE_ATTR, .name = *stem, .is_bare = true};
    rh_status status = *stem ? rh_i_csv_read_file(self->staging, &spec, path) : RH_ERR_NOMEM;
    *out = status == RH_OK ? rh_i_staging_take_values(self->staging) : NULL;
    return status;
}

static bool joins_graphs(const ogb *self)
{
    return !self->keeps_graphs && self->node_counts && self->node_counts->rows > 1;
}

/* OGB's own reader narrows features to float32, and the text was written from that. */
static rh_status narrow_features(const ogb *self, const char *type, const char *name,
                                 rh_i_array **array)
{
    if ((*array)->dtype != RH_FLOAT64 || !(*array)->base ||
        rh_i_staging_attr_setting(self->staging, RH_I_CAST, type, name))
        return RH_OK;
    rh_status status = rh_i_view_cast(array, RH_FLOAT32, NULL);
    return status == RH_OK
               ? rh_i_task_notice(self->staging->task,
                                  "%s: stored '%s' as float32, as OGB does (see --cast)",
                                  rh_i_array_label(*array), name)
               : status;
}

/* Those rows are graphs with no label for any task, if the count of graphs says so. */
static rh_status add_blank_labels(const ogb *self, rh_i_array **labels)
{
    const int64_t *blanks = self->blank_labels;
    int64_t lacking = self->node_counts ? self->node_counts->rows - (*labels)->rows : 0;
    if (lacking == 0 || lacking != blanks[0] + blanks[1])
        return RH_OK;
    rh_status status = rh_i_view_cast(labels, RH_FLOAT64, NULL);
    return status == RH_OK ? rh_i_view_padded(labels, NAN, blanks) : status;
}

/* Add an attribute under the name that PyG gives it. */
static rh_status add_attr(const ogb *self, const char *type, const char *name, rh_i_array **array)
{
    rh_i_role role = strncmp(name, "edge", 4) == 0 ? RH_I_ROLE_EDGE_ATTR : RH_I_ROLE_NODE_ATTR;
    rh_status status = RH_OK;
    if (is_named(name, "graph-label") && self->keeps_graphs) {
        type = RH_I_GRAPH_TYPE;
        name = "y";
        status = add_blank_labels(self, array);
        if (status == RH_OK)
            status = narrow_features(self, type, name, array);
    } else if (is_named(name, "graph-label") && self->node_counts) {
        name = "graph_label";
        status = rh_i_repeat(self->staging->task, self->node_counts, self->node_total, array);
    } else if (is_named(name, "node-feat") || is_named(name, "edge-feat")) {
        name = role == RH_I_ROLE_EDGE_ATTR ? "edge_attr" : "x";
        status = narrow_features(self, type, name, array);
    } else if (is_named(name, "node-label")) {
        name = "y";
    } else if (is_named(name, "species")) { /* As ogbn-proteins ships it, and as OGB renames it. */
        name = "node_species";
    } else if (strncmp(name, "node", 4) != 0 && role == RH_I_ROLE_NODE_ATTR) {
        return skip_file(self, rh_i_array_label(*array));
    }
    if (status == RH_OK && self->keeps_graphs) /* As OGB's own loader shapes it. */
        status = rh_i_view_matrix(array);
    else if (status == RH_OK && (*array)->ndim == 1 && (*array)->shape[0] == 1 &&
             strcmp(name, "x") != 0)
        status = rh_i_view_flat(array);
    return status == RH_OK ? rh_i_staging_add_array(self->staging, role, type, name, *array)
                           : status;
}

static rh_status take_counts(rh_i_array *array, rh_i_array **counts)
{
    rh_i_array_replace(counts, rh_i_array_share(array));
    rh_status status = rh_i_view_flat(counts);
    return status == RH_OK ? rh_i_view_cast(counts, RH_INT64, NULL) : status;
}

static rh_status keep_array(ogb *self, const char *name, rh_i_array *array)
{
    if (is_named(name, "edge") || is_named(name, "edge-index"))
        return rh_i_array_replace(&self->edges, rh_i_array_share(array));
    if (is_named(name, "num-node-list") || is_named(name, "num-nodes-list"))
        return take_counts(array, &self->node_counts);
    if (is_named(name, "num-edge-list") || is_named(name, "num-edges-list"))
        return take_counts(array, &self->edge_counts);
    return rh_i_error_prefix(rh_i_named_add(&self->arrays, name, array), rh_i_array_label(array));
}

static rh_status keep_archive(ogb *self, const char *path)
{
    rh_i_input_file source;
    rh_status status = rh_i_input_file_open(self->staging->task, path, &source);
    for (int i = 0; status == RH_OK && i < source.arrays.count; i++)
        status = keep_array(self, source.arrays.items[i].name, source.arrays.items[i].array);
    rh_i_input_file_close(&source);
    return status;
}

/* A table of edges is E x 2 even where E is 2, unlike an array. */
static rh_status read_edges(ogb *self, const char *type, const char *path)
{
    rh_i_file_spec spec = {.role = RH_I_ROLE_EDGES, .type = type, .is_bare = true};
    return rh_i_csv_read_file(self->staging, &spec, path);
}

static rh_status read_raw_file(ogb *self, const char *type, const char *path)
{
    const char *name = rh_i_base_name(path);
    if (!type && rh_i_stem_length(path, ".npz"))
        return keep_archive(self, path);
    if (!table_stem(path))
        return skip_file(self, path);
    if (strncmp(name, "edge.", 5) == 0)
        return read_edges(self, type, path);
    if (type && strncmp(name, "num-", 4) == 0)
        return RH_OK;
    char *stem = NULL;
    rh_i_array *array = NULL;
    rh_status status = read_table(self, path, &stem, &array);
    if (status == RH_OK)
        status = type ? add_attr(self, type, stem, &array) : keep_array(self, stem, array);
    rh_i_array_release(&array);
    free(stem);
    return status;
}

static rh_status shift_ids(const ogb *self, rh_i_input_item *edges)
{
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2; end++)
        status = rh_i_graph_ids_join(self->staging->task, self->node_counts, self->edge_counts,
                                     &edges->ids[end]);
    return status;
}

static rh_status keep_graphs(const ogb *self, rh_i_input_item *edges)
{
    rh_i_staging *staging = self->staging;
    rh_status status = rh_i_staging_check_no_graphs(staging, self->raw);
    if (status != RH_OK)
        return status;
    staging->graph_sizes = rh_i_array_share(self->node_counts);
    status = shift_ids(self, edges);
    if (status != RH_OK || rh_i_input_has(staging->input, RH_I_UNDIRECTED))
        return status;
    return rh_i_task_notice(staging->task,
                            "%s: kept the edges as they are listed; OGB's own loader adds the "
                            "reverses of molecules' bonds, as --undirected does",
                            self->raw);
}

static rh_status join_graphs(const ogb *self, rh_i_input_item *edges)
{
    rh_i_array *graphs = rh_i_row_numbers(self->raw, self->node_counts->rows);
    rh_status status = graphs ? shift_ids(self, edges) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_repeat(self->staging->task, self->node_counts, self->node_total, &graphs);
    if (status == RH_OK)
        status = rh_i_staging_add_array(self->staging, RH_I_ROLE_NODE_ATTR, NULL, "graph", graphs);
    rh_i_array_release(&graphs);
    return status == RH_OK ? rh_i_task_notice(self->staging->task,
                                              "%s: joined %" PRId64 " graphs into one; a node has "
                                              "the number, label and split of its graph",
                                              self->raw, self->node_counts->rows)
                           : status;
}

static rh_status check_counts(ogb *self, const rh_i_input_item *edges)
{
    if (!edges || !self->node_counts || !self->edge_counts ||
        self->node_counts->rows != self->edge_counts->rows)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s lacks its edges, or counts of nodes and edges for each graph",
                         self->raw);
    int64_t edge_total = 0;
    rh_status status = rh_i_counts_sum(self->node_counts, &self->node_total);
    if (status == RH_OK)
        status = rh_i_counts_sum(self->edge_counts, &edge_total);
    if (status == RH_OK && edge_total != edges->ids[0]->rows)
        return rh_i_fail(RH_ERR_FORMAT, "%s has %" PRId64 " edges, but %s counts %" PRId64,
                         rh_i_array_label(edges->ids[0]), edges->ids[0]->rows,
                         rh_i_array_label(self->edge_counts), edge_total);
    return rh_i_error_prefix(status, self->raw);
}

static rh_status read_plain(ogb *self)
{
    rh_i_staging *staging = self->staging;
    size_t edges = staging->items.size / sizeof(rh_i_input_item);
    rh_status status = each_entry(self, self->raw, "", NULL, read_raw_file);
    if (status == RH_OK && self->edges)
        status = rh_i_staging_add_array(staging, RH_I_ROLE_EDGES, NULL, NULL, self->edges);
    if (status == RH_OK)
        status = check_counts(self, rh_i_staging_at(staging, edges));
    if (status == RH_OK && self->keeps_graphs)
        status = keep_graphs(self, rh_i_staging_at(staging, edges));
    if (status == RH_OK && joins_graphs(self))
        status = join_graphs(self, rh_i_staging_at(staging, edges));
    if (status == RH_OK)
        status = rh_i_staging_add(
            staging, (rh_i_input_item){.role = RH_I_ROLE_COUNT, .count = self->node_total});
    for (int i = 0; status == RH_OK && i < self->arrays.count; i++)
        status = add_attr(self, NULL, self->arrays.items[i].name, &self->arrays.items[i].array);
    return status;
}

/* The folder of an edge type has three underscores where its name has two. */
static rh_status read_type_folder(ogb *self, const char *unused, const char *path)
{
    (void)unused;
    char *type = rh_i_copy_text(rh_i_base_name(path));
    for (char *at = type; at && (at = strstr(at, "___")); at += 2)
        memmove(at, at + 1, strlen(at));
    rh_status status = type ? each_entry(self, path, "", type, read_raw_file) : RH_ERR_NOMEM;
    free(type);
    return status;
}

/* A header of node types over one row of counts. */
static rh_status read_type_counts(ogb *self, rh_i_text *text)
{
    const rh_i_record *row = &text->record;
    rh_i_paths types = {0};
    text->separator = ',';
    rh_status status = rh_i_text_next(text);
    for (size_t i = 0; status == RH_OK && i < row->count; i++)
        status = rh_i_paths_add(
            &types, rh_i_format("%.*s", (int)row->fields[i].text.size, row->fields[i].text.data));
    if (status == RH_OK)
        status = rh_i_text_next(text);
    for (size_t i = 0; status == RH_OK && i < types.count; i++)
        status = row->count == types.count && row->fields[i].integer >= 0
                     ? rh_i_staging_add(self->staging,
                                        (rh_i_input_item){.role = RH_I_ROLE_COUNT,
                                                          .type = types.items[i],
                                                          .count = row->fields[i].integer})
                     : rh_i_text_fail(text, RH_ERR_FORMAT, "each node type needs a count");
    rh_i_paths_free(&types);
    if (status == RH_OK)
        status = rh_i_text_next(text);
    if (status == RH_OK && row->count > 0)
        return rh_i_text_fail(text, RH_ERR_UNSUPPORTED,
                              "a folder with types may hold one graph only");
    return status;
}

static rh_status read_typed(ogb *self)
{
    static const char *const folders[] = {"node-feat", "node-label", "relations"};
    rh_i_stream stream = {0};
    rh_i_text text = {0};
    char *path = rh_i_format("%s/num-node-dict.csv%s", self->raw,
                             has_entry(self->raw, "num-node-dict.csv") ? "" : ".gz");
    rh_status status = path ? rh_i_stream_open(self->staging->task, path, &stream) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_text_open(&stream, &text);
    if (status == RH_OK)
        status = read_type_counts(self, &text);
    rh_i_text_close(&text);
    rh_i_stream_close(&stream);
    free(path);
    for (size_t i = 0; status == RH_OK && i < RH_I_COUNT_OF(folders); i++)
        status = each_entry(self, self->raw, folders[i], NULL, read_type_folder);
    return status;
}

/* Replace a list of graphs with a mask of their nodes. */
static rh_status mask_nodes(const ogb *self, rh_i_array **array)
{
    static const uint8_t chosen = 1;
    rh_status status = rh_i_view_flat(array);
    if (status == RH_OK)
        status = rh_i_view_ids(array, "graph", self->node_counts->rows);
    if (status != RH_OK)
        return status;
    rh_i_array head = {
        .dtype = RH_BOOL, .rows = self->node_counts->rows, .label = rh_i_array_label(*array)};
    rh_i_cursor graphs = {.array = *array};
    rh_i_scatter mask;
    status = rh_i_scatter_begin(self->staging->task, &head, &mask);
    for (int64_t i = 0, graph = 0; status == RH_OK && i < graphs.array->rows; i++) {
        status = rh_i_cursor_integer(&graphs, &graph);
        if (status == RH_OK)
            status = rh_i_scatter_put(&mask, graph, &chosen);
    }
    rh_i_cursor_free(&graphs);
    status = rh_i_scatter_finish(&mask, status, array);
    return status == RH_OK
               ? rh_i_repeat(self->staging->task, self->node_counts, self->node_total, array)
               : status;
}

static rh_status read_set(ogb *self, const char *type, const char *path)
{
    if (self->has_types && !type)
        return each_entry(self, path, "", rh_i_base_name(path), read_set);
    if (!table_stem(path))
        return skip_file(self, path);
    char *stem = NULL;
    rh_i_array *array = NULL;
    rh_status status = read_table(self, path, &stem, &array);
    if (status == RH_OK && joins_graphs(self))
        status = mask_nodes(self, &array);
    if (status == RH_OK)
        status = rh_i_staging_add_array(self->staging, RH_I_ROLE_SET, type, stem, array);
    rh_i_array_release(&array);
    free(stem);
    return status;
}

static rh_status read_split(ogb *self, const char *folder)
{
    const rh_i_setting *wanted = rh_i_staging_setting(self->staging, RH_I_OGB_SPLIT, NULL);
    rh_i_paths splits = {0};
    rh_status status = rh_i_is_folder(folder) ? rh_i_paths_add_folder(&splits, folder) : RH_OK;
    if (status == RH_OK && (wanted ? !has_entry(folder, wanted->value) : splits.count > 1))
        status =
            rh_i_fail(RH_ERR_ARGUMENT, "--ogb-split must name one of the folders in %s", folder);
    if (status == RH_OK && splits.count > 0)
        status = each_entry(self, folder, wanted ? wanted->value : rh_i_base_name(splits.items[0]),
                            NULL, read_set);
    rh_i_paths_free(&splits);
    return status;
}

static bool is_raw_folder(const char *folder, bool may_be_binary)
{
    return has_entry(folder, "num-node-list.csv.gz") || has_entry(folder, "num-node-list.csv") ||
           has_entry(folder, "relations") || (may_be_binary && has_entry(folder, "data.npz"));
}

rh_status rh_i_ogb_read(rh_i_staging *staging, const char *folder, bool *is_ogb)
{
    bool is_raw = is_raw_folder(folder, has_entry(folder, "node-label.npz"));
    ogb self = {.staging = staging, .raw = rh_i_format("%s%s", folder, is_raw ? "" : "/raw")};
    char *splits = self.raw ? rh_i_format("%s%s/split", folder, is_raw ? "/.." : "") : NULL;
    rh_status status = splits ? RH_OK : RH_ERR_NOMEM;
    *is_ogb = splits && is_raw_folder(self.raw, true);
    if (*is_ogb) {
        self.keeps_graphs = rh_i_input_has(staging->input, RH_I_GRAPHS);
        self.has_types = has_entry(self.raw, "relations");
        status = self.has_types ? read_typed(&self) : read_plain(&self);
    }
    if (*is_ogb && status == RH_OK)
        status = read_split(&self, splits);
    rh_i_array_release(&self.edges);
    rh_i_array_release(&self.node_counts);
    rh_i_array_release(&self.edge_counts);
    rh_i_named_free(&self.arrays);
    free(self.raw);
    free(splits);
    return status;
}
