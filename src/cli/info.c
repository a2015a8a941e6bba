/* rankhop info: a data set's schema, balance and memory, for people or as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/number.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "cli/totals.h"

enum { BAR_WIDTH = 6, COLUMN_WIDTH = 11 };

typedef struct report {
    const char *path;
    const char *seed_set_name;
    int ranks;
    bool json;
    rh_dataset *dataset;
    const rh_schema *schema;
    const rh_set_info *seed_set;
    bool has_graphs;
    int parts;
    int64_t *bytes_descending; /* Of each part. */
} report;

static const cli_option options[] = {
    {"ranks", "R", cli_parse_positive, offsetof(report, ranks),
     "give the memory that each of R ranks needs (default: one rank a part)"},
    {"seed-set", "NAME", cli_parse_text, offsetof(report, seed_set_name),
     "the node set whose balance is shown (default: train)"},
    {"json", NULL, cli_parse_switch, offsetof(report, json), "print one line of JSON"},
    {0},
};

/* The most that one of so many ranks holds, whichever parts fall to it. */
static int64_t rank_bytes(const report *info, int ranks)
{
    int64_t bytes = rh_dataset_describe(info->dataset)->book_bytes;
    for (int i = 0; i <= (info->parts - 1) / ranks; i++)
        bytes += info->bytes_descending[i];
    return bytes;
}

static bool is_graphs(const rh_schema *schema, const rh_type_info *type)
{
    const rh_attr_info *ranges = rh_schema_graph_ranges(schema);
    return ranges && ranges->type == type;
}

/* Of an attribute or a set that is rankhop's own. */
static bool is_reserved(const rh_schema *schema, const rh_type_info *type, const char *name)
{
    return is_graphs(schema, type) && strncmp(name, "__", 2) == 0;
}

static void print_attr(const rh_attr_info *attr)
{
    fputs("    ", stdout);
    cli_print_text(attr->name);
    printf(": %s", rh_dtype_name(attr->dtype));
    for (int axis = 0; axis < attr->ndim; axis++)
        printf("%s%" PRId64 "%s", axis == 0 ? "[" : ", ", attr->shape[axis],
               axis + 1 == attr->ndim ? "]" : "");
    if (attr->class_count > 0)
        printf(", %s named classes", cli_format_count(attr->class_count).text);
    if (attr->time_unit != RH_UNIT_NONE)
        printf(", times in '%s'", rh_time_unit_name(attr->time_unit));
    putchar('\n');
}

static void print_type(const rh_schema *schema, const rh_type_info *type)
{
    fputs("  ", stdout);
    cli_print_text(type->name);
    printf(": %s %s%s\n", cli_format_count(type->count).text,
           is_graphs(schema, type) ? "graphs"
           : type->kind == RH_NODE ? "nodes"
                                   : "edges",
           type->has_keys ? ", with keys" : "");
    for (int i = 0; i < type->attr_count; i++)
        if (!is_reserved(schema, type, rh_schema_attr(schema, type->index, i)->name))
            print_attr(rh_schema_attr(schema, type->index, i));
    for (int i = 0; i < type->set_count; i++) {
        const rh_set_info *set = rh_schema_node_set(schema, type->index, i);
        if (is_reserved(schema, type, set->name))
            continue;
        fputs("    ", stdout);
        cli_print_text(set->name);
        printf(": a set of %s\n", cli_format_count(set->count).text);
    }
}

static void print_bar(cli_text label, int64_t value, int64_t most)
{
    const int filled = most > 0 ? (int)((double)value / (double)most * BAR_WIDTH + 0.5) : 0;
    printf(" %*s ", COLUMN_WIDTH, label.text);
    for (int i = 0; i < BAR_WIDTH; i++)
        putchar(i < filled ? '#' : '.');
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void print_parts(const report *info)
{
    cli_totals most = {.bytes = info->bytes_descending[0]};
    for (int part = 0; part < info->parts; part++) {
        const cli_totals totals = cli_part_totals(info->dataset, part, info->seed_set);
        most.graphs = larger(most.graphs, totals.graphs);
        most.nodes = larger(most.nodes, totals.nodes);
        most.edges = larger(most.edges, totals.edges);
        most.seeds = larger(most.seeds, totals.seeds);
    }
    const int width = COLUMN_WIDTH + BAR_WIDTH + 2;
    printf("\npart%*s", COLUMN_WIDTH + 1, info->has_graphs ? "graphs" : "nodes");
    if (info->has_graphs)
        printf("%*s", width, "nodes");
    printf("%*s", width, "edges");
    if (info->seed_set)
        printf("%*s", width, "seeds");
    printf("%*s\n", width, "bytes");
    for (int part = 0; part < info->parts; part++) {
        const cli_totals totals = cli_part_totals(info->dataset, part, info->seed_set);
        printf("%4d", part);
        if (info->has_graphs)
            print_bar(cli_format_count(totals.graphs), totals.graphs, most.graphs);
        print_bar(cli_format_count(totals.nodes), totals.nodes, most.nodes);
        print_bar(cli_format_count(totals.edges), totals.edges, most.edges);
        if (info->seed_set)
            print_bar(cli_format_count(totals.seeds), totals.seeds, most.seeds);
        print_bar(cli_format_bytes((double)totals.bytes), totals.bytes, most.bytes);
        putchar('\n');
    }
}

static void print_memory(const report *info, int ranks)
{
    printf("  %s on %d rank%s\n", cli_format_bytes((double)rank_bytes(info, ranks)).text, ranks,
           ranks == 1 ? "" : "s");
}

static void print_report(const report *info)
{
    const rh_dataset_info *described = rh_dataset_describe(info->dataset);
    cli_print_headline(info->dataset, info->path);
    printf("Format version %d, id %s\n\nSchema:\n", described->format_version, described->id);
    for (int index = 0; index < rh_schema_type_count(info->schema); index++)
        print_type(info->schema, rh_schema_type(info->schema, index));
    print_parts(info);
    puts("\nMemory that a rank needs for its parts and the book, batches and caches aside:");
    for (int64_t ranks = 1; ranks < info->ranks && ranks < info->parts; ranks *= 2)
        print_memory(info, (int)ranks);
    print_memory(info, info->ranks);
}

static void write_attr(cli_json *json, const rh_attr_info *attr)
{
    cli_json_open(json, attr->name, '{');
    cli_json_string(json, "dtype", rh_dtype_name(attr->dtype));
    cli_json_integers(json, "shape", attr->shape, attr->ndim);
    if (attr->class_count > 0)
        cli_json_strings(json, "class_names", attr->class_names, attr->class_count);
    if (attr->time_unit != RH_UNIT_NONE)
        cli_json_string(json, "time_unit", rh_time_unit_name(attr->time_unit));
    if (attr->scales)
        cli_json_array(json, "scales", RH_FLOAT32, attr->ndim, attr->shape, attr->scales);
    cli_json_close(json, '}');
}

static void write_type(cli_json *json, const rh_schema *schema, const rh_type_info *type)
{
    cli_json_open(json, type->name, '{');
    cli_json_integer(json, "count", type->count);
    cli_json_open(json, "attributes", '{');
    for (int i = 0; i < type->attr_count; i++)
        if (!is_reserved(schema, type, rh_schema_attr(schema, type->index, i)->name))
            write_attr(json, rh_schema_attr(schema, type->index, i));
    cli_json_close(json, '}');
    if (type->kind == RH_EDGE) {
        cli_json_string(json, "source", rh_schema_type(schema, type->source)->name);
        cli_json_string(json, "target", rh_schema_type(schema, type->target)->name);
    } else {
        cli_json_array(json, "has_keys", RH_BOOL, 0, NULL, &type->has_keys);
        cli_json_open(json, "sets", '{');
        for (int i = 0; i < type->set_count; i++) {
            const rh_set_info *set = rh_schema_node_set(schema, type->index, i);
            if (!is_reserved(schema, type, set->name))
                cli_json_integer(json, set->name, set->count);
        }
        cli_json_close(json, '}');
    }
    cli_json_close(json, '}');
}

static void write_types(cli_json *json, const char *key, const rh_schema *schema, rh_kind kind)
{
    cli_json_open(json, key, '{');
    for (int index = 0; index < rh_schema_type_count(schema); index++)
        if (rh_schema_type(schema, index)->kind == kind)
            write_type(json, schema, rh_schema_type(schema, index));
    cli_json_close(json, '}');
}

static void write_totals(cli_json *json, const report *info, cli_totals totals)
{
    if (info->has_graphs)
        cli_json_integer(json, "graphs", totals.graphs);
    cli_json_integer(json, "nodes", totals.nodes);
    cli_json_integer(json, "edges", totals.edges);
    cli_json_integer(json, "bytes", totals.bytes);
}

static void write_report(const report *info)
{
    const rh_dataset_info *described = rh_dataset_describe(info->dataset);
    cli_json json = {0};
    cli_json_open(&json, NULL, '{');
    write_totals(&json, info, cli_dataset_totals(info->dataset));
    cli_json_integer(&json, "parts", info->parts);
    cli_json_real(&json, "edge_cut", cli_edge_cut(info->dataset));
    cli_json_integer(&json, "cut_edges", described->cut_edges);
    cli_json_integer(&json, "format_version", described->format_version);
    cli_json_string(&json, "id", described->id);
    cli_json_string(&json, "method", described->method);
    cli_json_integer(&json, "book_bytes", described->book_bytes);
    cli_json_integer(&json, "rank_bytes", rank_bytes(info, info->ranks));
    write_types(&json, "node_types", info->schema, RH_NODE);
    write_types(&json, "edge_types", info->schema, RH_EDGE);
    cli_json_open(&json, "per_part", '[');
    for (int part = 0; part < info->parts; part++) {
        const cli_totals totals = cli_part_totals(info->dataset, part, info->seed_set);
        cli_json_open(&json, NULL, '{');
        write_totals(&json, info, totals);
        if (info->seed_set)
            cli_json_integer(&json, "seeds", totals.seeds);
        cli_json_close(&json, '}');
    }
    cli_json_close(&json, ']');
    cli_json_close(&json, '}');
}

static int compare_descending(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a < b) - (a > b);
}

static rh_status gather_facts(report *info)
{
    info->schema = rh_dataset_schema(info->dataset);
    info->has_graphs = rh_schema_graph_ranges(info->schema) != NULL;
    info->parts = rh_schema_part_count(info->schema);
    if (info->ranks == 0)
        info->ranks = info->parts;
    const char *named = info->seed_set_name;
    const rh_status found =
        rh_schema_find_set(info->schema, named ? named : "train", &info->seed_set);
    if (found != RH_OK && named)
        return found;
    info->bytes_descending = calloc((size_t)info->parts, sizeof *info->bytes_descending);
    if (!info->bytes_descending)
        return cli_no_memory();
    for (int part = 0; part < info->parts; part++)
        info->bytes_descending[part] = rh_dataset_part(info->dataset, part)->bytes;
    qsort(info->bytes_descending, (size_t)info->parts, sizeof(int64_t), compare_descending);
    return RH_OK;
}

int cli_info(int argc, char **argv)
{
    report info = {0};
    const cli_command command = {
        .name = "rankhop info",
        .synopsis = "DIR [OPTION]...",
        .summary = "Describe a data set and its balance.\n\n"
                   "It shows the schema, each part's nodes, edges, seeds and bytes, the edge cut,\n"
                   "and the memory that a rank will need. It reads no part file.",
        .groups = {{"Options", options, &info}},
        .operands = &info.path,
    };
    rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK)
        status = rh_dataset_open(info.path, &info.dataset);
    if (status == RH_OK)
        status = gather_facts(&info);
    if (status == RH_OK)
        (info.json ? write_report : print_report)(&info);
    cli_hold(status);
    free(info.bytes_descending);
    rh_dataset_close(&info.dataset);
    return cli_report(status);
}
