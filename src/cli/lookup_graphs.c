#include "cli/lookup_graphs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/common/graphs.h"
#include "cli/common/job.h"
#include "cli/common/json.h"
#include "cli/common/number.h"
#include "cli/common/text.h"

typedef struct answer {
    rh_sampler_options options;
    const rh_type_info *graph_type;
    rh_batch *batch;
    const rh_batch_nodes *graphs, *nodes;
    const rh_batch_edges *edges; /* NULL if there is no edge type. */
} answer;

typedef struct span {
    int64_t first, count;
} span;

static span span_in(const int64_t *ptr, int64_t place)
{
    return (span){ptr[place], ptr[place + 1] - ptr[place]};
}

static span edges_of(const answer *self, int64_t place)
{
    return self->edges ? span_in(self->edges->ptr, place) : (span){0, 0};
}

/* One graph's rows of an attribute. */
static const char *rows_of(const answer *self, size_t index, int64_t place, int64_t *count)
{
    const rh_attr_info *attr = rh_attr_describe(self->options.attrs[index]);
    const span rows = attr->type->index == self->graph_type->index ? (span){place, 1}
                      : attr->type->kind == RH_NODE ? span_in(self->nodes->ptr, place)
                                                    : edges_of(self, place);
    *count = rows.count;
    return (const char *)rh_batch_rows(self->batch, index) + (size_t)rows.first * attr->row_bytes;
}

/* An end of one of a graph's edges, counted from its first node. */
static int64_t end_of(const answer *self, int64_t place, int end, int64_t edge)
{
    const int64_t at = end * self->edges->count + self->edges->ptr[place] + edge;
    return self->edges->edge_index[at] - self->nodes->ptr[place];
}

static void print_graph(const answer *self, int64_t place)
{
    const span edges = edges_of(self, place);
    printf("graph %" PRId64 ": %" PRId64 " nodes, %" PRId64 " edges\n", self->graphs->n_id[place],
           span_in(self->nodes->ptr, place).count, edges.count);
    for (int64_t edge = 0; edge < edges.count; edge++)
        printf("edge_index\t%" PRId64 "\t%" PRId64 " %" PRId64 "\n", edge,
               end_of(self, place, 0, edge), end_of(self, place, 1, edge));
    for (size_t index = 0; index < self->options.attr_count; index++) {
        const rh_attr_info *attr = rh_attr_describe(self->options.attrs[index]);
        int64_t count = 0;
        const char *rows = rows_of(self, index, place, &count);
        for (int64_t row = 0; row < count; row++, rows += attr->row_bytes) {
            cli_print_text(attr->name);
            printf("\t%" PRId64, row);
            for (size_t at = 0; at < attr->row_bytes; at += rh_dtype_size(attr->dtype))
                printf("%c%s", at == 0 ? '\t' : ' ',
                       cli_format_element(attr->dtype, rows + at).text);
            putchar('\n');
        }
    }
}

static void write_attrs(cli_json *json, const char *key, const answer *self, int64_t place,
                        rh_kind kind, bool of_graph)
{
    cli_json_open(json, key, '{');
    for (size_t index = 0; index < self->options.attr_count; index++) {
        const rh_attr_info *attr = rh_attr_describe(self->options.attrs[index]);
        if (attr->type->kind != kind || (attr->type->index == self->graph_type->index) != of_graph)
            continue;
        int64_t count = 0;
        const char *rows = rows_of(self, index, place, &count);
        cli_json_rows(json, attr->name, attr, rows, count);
    }
    cli_json_close(json, '}');
}

static void write_graph(cli_json *json, const answer *self, int64_t place)
{
    cli_json_open(json, NULL, '{');
    cli_json_integer(json, "id", self->graphs->n_id[place]);
    cli_json_integer(json, "num_nodes", span_in(self->nodes->ptr, place).count);
    cli_json_open(json, "edge_index", '[');
    for (int end = 0; end < 2; end++) {
        cli_json_open(json, NULL, '[');
        for (int64_t edge = 0; edge < edges_of(self, place).count; edge++)
            cli_json_integer(json, NULL, end_of(self, place, end, edge));
        cli_json_close(json, ']');
    }
    cli_json_close(json, ']');
    write_attrs(json, "graph_attrs", self, place, RH_NODE, true);
    write_attrs(json, "node_attrs", self, place, RH_NODE, false);
    write_attrs(json, "edge_attrs", self, place, RH_EDGE, false);
    cli_json_close(json, '}');
}

static void write_graphs(const answer *self)
{
    cli_json json = {0};
    cli_json_open(&json, NULL, '{');
    cli_json_open(&json, "graphs", '[');
    for (int64_t place = 0; place < self->graphs->count; place++)
        write_graph(&json, self, place);
    cli_json_close(&json, ']');
    cli_json_close(&json, '}');
}

static rh_status fetch(rh_graph *graph, answer *self, const rh_id *ids, size_t count)
{
    rh_seeds seeds;
    rh_seeds_init(&seeds, sizeof seeds);
    seeds.ids = ids;
    seeds.count = count;
    rh_sampler *sampler = NULL;
    rh_status status = rh_sampler_create(graph, &self->options, &sampler);
    if (status == RH_OK)
        status = rh_sample(sampler, &seeds, 0, &self->batch);
    rh_sampler_destroy(&sampler);
    if (status == RH_OK)
        status = rh_batch_get_nodes(self->batch, "graph", &self->graphs);
    if (status == RH_OK)
        status = rh_batch_get_nodes(self->batch, "node", &self->nodes);
    if (status == RH_OK && rh_schema_type_count(rh_graph_schema(graph)) > 2)
        status = rh_batch_get_edges(self->batch, NULL, &self->edges);
    return status;
}

rh_status cli_lookup_graphs(rh_graph *graph, const rh_attr *attr, const rh_id *ids, size_t count,
                            bool json)
{
    const rh_attr_info *ranges = rh_schema_graph_ranges(rh_graph_schema(graph));
    if (!ranges)
        return cli_fail(RH_ERR_NOT_FOUND,
                        "--graphs needs a data set that was written with --graphs");
    const bool speaks = cli_is_speaker(graph);
    const rh_attr **all = NULL;
    answer self = {.graph_type = ranges->type};
    rh_sampler_options_init(&self.options, sizeof self.options);
    self.options.whole_graphs = true;
    self.options.attr_count = 1;
    rh_status status = attr ? RH_OK : cli_graph_attrs(graph, &all, &self.options.attr_count);
    self.options.attrs = attr ? &attr : all;
    if (status == RH_OK)
        status = fetch(graph, &self, ids, speaks ? count : 0);
    if (status == RH_OK && speaks && json)
        write_graphs(&self);
    for (int64_t place = 0; status == RH_OK && !json && place < self.graphs->count; place++)
        print_graph(&self, place);
    rh_batch_release(&self.batch);
    free(all);
    return status;
}
