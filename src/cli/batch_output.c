#include "cli/batch_output.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/common/json.h"
#include "cli/common/number.h"
#include "cli/common/text.h"

typedef enum field {
    N_ID,
    BATCH,
    NODES_BY_HOP,
    PPR_INDEX,
    PPR_SCORE,
    EDGE_INDEX,
    E_ID,
    EDGES_BY_HOP,
    FIELD_COUNT
} field;

static const char *const field_names[FIELD_COUNT] = {
    "n_id",       "batch", "num_sampled_nodes", "ppr_index", "ppr_score",
    "edge_index", "e_id",  "num_sampled_edges"};

static const rh_batch_nodes *nodes_of(const rh_batch *batch, const rh_type_info *type)
{
    const rh_batch_nodes *nodes = NULL;
    rh_batch_get_nodes(batch, type->name, &nodes);
    return nodes;
}

static const rh_batch_edges *edges_of(const rh_batch *batch, const rh_type_info *type)
{
    const rh_batch_edges *edges = NULL;
    rh_batch_get_edges(batch, type->name, &edges);
    return edges;
}

static int64_t count_of(const rh_batch *batch, const rh_type_info *type)
{
    return type->kind == RH_NODE ? nodes_of(batch, type)->count : edges_of(batch, type)->count;
}

static bool is_homogeneous(const rh_schema *schema)
{
    const rh_type_info *second = rh_schema_type(schema, 1);
    return rh_schema_type_count(schema) <= 2 &&
           strcmp(rh_schema_type(schema, 0)->name, "node") == 0 &&
           (!second || strcmp(second->name, "node__to__node") == 0);
}

static bool has_field(field which, const rh_type_info *type)
{
    return (which < EDGE_INDEX) == (type->kind == RH_NODE);
}

/* Whether the sampler's options leave the field out. */
static bool is_null(field which, const rh_schema *schema, const rh_batch *batch)
{
    const rh_type_info *last = rh_schema_type(schema, rh_schema_type_count(schema) - 1);
    if (which == BATCH)
        return !nodes_of(batch, rh_schema_type(schema, 0))->batch;
    if (which >= EDGE_INDEX && last->kind != RH_EDGE)
        return true;
    return which == EDGES_BY_HOP && !edges_of(batch, last)->num_sampled;
}

static void write_pairs(cli_json *json, const char *key, const int64_t *index, int64_t count)
{
    cli_json_array(json, key, RH_INT64, 2, (int64_t[]){2, count}, index);
}

static void write_values(cli_json *json, const char *key, field which, const rh_batch *batch,
                         const rh_type_info *type)
{
    const int64_t count = count_of(batch, type);
    const int hops = rh_batch_describe(batch)->hops;
    switch (which) {
    case N_ID: cli_json_integers(json, key, nodes_of(batch, type)->n_id, count); break;
    case BATCH: cli_json_integers(json, key, nodes_of(batch, type)->batch, count); break;
    case NODES_BY_HOP:
        cli_json_integers(json, key, nodes_of(batch, type)->num_sampled, hops + 1);
        break;
    case PPR_INDEX:
        write_pairs(json, key, nodes_of(batch, type)->ppr_index, nodes_of(batch, type)->ppr_count);
        break;
    case PPR_SCORE:
        cli_json_array(json, key, RH_FLOAT32, 1, &nodes_of(batch, type)->ppr_count,
                       nodes_of(batch, type)->ppr_score);
        break;
    case EDGE_INDEX: write_pairs(json, key, edges_of(batch, type)->edge_index, count); break;
    case E_ID: cli_json_integers(json, key, edges_of(batch, type)->e_id, count); break;
    default: cli_json_integers(json, key, edges_of(batch, type)->num_sampled, hops); break;
    }
}

static void write_field(cli_json *json, field which, const rh_schema *schema, const rh_batch *batch)
{
    const char *key = field_names[which];
    if (is_null(which, schema, batch)) {
        cli_json_string(json, key, NULL);
    } else if (is_homogeneous(schema)) {
        write_values(json, key, which, batch, rh_schema_type(schema, which >= EDGE_INDEX));
    } else {
        cli_json_open(json, key, '{');
        for (int index = 0; index < rh_schema_type_count(schema); index++) {
            const rh_type_info *type = rh_schema_type(schema, index);
            if (has_field(which, type))
                write_values(json, type->name, which, batch, type);
        }
        cli_json_close(json, '}');
    }
}

/* As in PyG, a width of 1 makes a vector. */
static void write_table(cli_json *json, const char *key, rh_dtype dtype, const void *values,
                        int64_t rows, int64_t width)
{
    cli_json_array(json, key, dtype, width == 1 ? 1 : 2, (int64_t[]){rows, width}, values);
}

static void write_links(cli_json *json, const rh_batch_links *links, int64_t seed_count)
{
    if (links->src_index) {
        cli_json_integers(json, "src_index", links->src_index, seed_count);
        cli_json_integers(json, "dst_pos_index", links->dst_pos_index, seed_count);
        write_table(json, "dst_neg_index", RH_INT64, links->dst_neg_index, seed_count,
                    links->negatives_per_seed);
    } else {
        write_pairs(json, "edge_label_index", links->edge_label_index, links->count);
    }
    if (links->edge_label)
        write_table(json, "edge_label", links->label_dtype, links->edge_label,
                    links->src_index ? seed_count : links->count, links->label_width);
    if (links->edge_label_type)
        cli_json_integers(json, "edge_label_type", links->edge_label_type,
                          links->src_index ? seed_count : links->count);
}

/* Anchors' labels, by edge type. */
static void write_labels(cli_json *json, const rh_schema *schema, const rh_batch *batch)
{
    bool is_open = false;
    for (int index = 0; index < rh_schema_type_count(schema); index++) {
        const rh_type_info *type = rh_schema_type(schema, index);
        const rh_batch_edges *edges = type->kind == RH_EDGE ? edges_of(batch, type) : NULL;
        if (!edges || !edges->edge_label_index)
            continue;
        if (!is_open)
            cli_json_open(json, "labels", '{');
        is_open = true;
        cli_json_open(json, type->name, '{');
        write_pairs(json, "edge_label_index", edges->edge_label_index, edges->label_count);
        cli_json_integers(json, "label_id", edges->label_id, edges->label_count);
        cli_json_close(json, '}');
    }
    if (is_open)
        cli_json_close(json, '}');
}

static void write_attrs(cli_json *json, const rh_schema *schema, const rh_batch *batch,
                        const rh_attr *const *attrs, size_t attr_count)
{
    cli_json_open(json, "attributes", '{');
    for (int index = 0; index < rh_schema_type_count(schema); index++) {
        const rh_type_info *type = rh_schema_type(schema, index);
        cli_json_open(json, type->name, '{');
        for (size_t i = 0; i < attr_count; i++) {
            const rh_attr_info *attr = rh_attr_describe(attrs[i]);
            if (attr->type->index == index)
                cli_json_rows(json, attr->name, attr, rh_batch_rows(batch, i),
                              count_of(batch, type));
        }
        cli_json_close(json, '}');
    }
    cli_json_close(json, '}');
}

void cli_write_batch(const rh_schema *schema, const rh_batch *batch, const rh_attr *const *attrs,
                     size_t attr_count)
{
    const rh_batch_info *info = rh_batch_describe(batch);
    cli_json json = {0};
    cli_json_open(&json, NULL, '{');
    const bool has_scores = nodes_of(batch, rh_schema_type(schema, 0))->ppr_index != NULL;
    for (field which = N_ID; which < FIELD_COUNT; which++)
        if (has_scores || (which != PPR_INDEX && which != PPR_SCORE))
            write_field(&json, which, schema, batch);
    write_labels(&json, schema, batch);
    if (info->links)
        write_links(&json, info->links, info->seed_count);
    if (info->seed_time)
        write_table(&json, "seed_time", info->time_dtype, info->seed_time,
                    info->links && info->links->count > 0 ? info->links->count : info->seed_count,
                    1);
    if (attr_count > 0)
        write_attrs(&json, schema, batch, attrs, attr_count);
    cli_json_close(&json, '}');
}

static void print_nodes(const rh_batch_nodes *nodes, int hops)
{
    int64_t at = 0;
    for (int hop = 0; hop <= hops; hop++) {
        if (nodes->num_sampled[hop] == 0)
            continue;
        printf(hop == 0 ? "  seeds:" : "  hop %d:", hop);
        for (const int64_t end = at + nodes->num_sampled[hop]; at < end; at++) {
            printf(" %" PRId64, nodes->n_id[at]);
            if (nodes->batch)
                printf("/%" PRId64, nodes->batch[at]);
        }
        putchar('\n');
    }
    const int64_t *roots = nodes->ppr_index ? nodes->ppr_index + nodes->ppr_count : NULL;
    for (int64_t i = 0; roots && i < nodes->ppr_count; i++) {
        if (i == 0 || roots[i] != roots[i - 1])
            printf("  scores of root %" PRId64 ":", roots[i]);
        printf(" %" PRId64 "=%.4g", nodes->n_id[nodes->ppr_index[i]], (double)nodes->ppr_score[i]);
        if (i + 1 == nodes->ppr_count || roots[i] != roots[i + 1])
            putchar('\n');
    }
}

/* The ids that positions in a batch stand for, at the two ends of an edge type. */
typedef struct ends {
    const rh_id *sources;
    const rh_id *targets;
} ends;

static ends ends_of(const rh_schema *schema, const rh_batch *batch, const rh_type_info *type)
{
    return (ends){nodes_of(batch, rh_schema_type(schema, type->source))->n_id,
                  nodes_of(batch, rh_schema_type(schema, type->target))->n_id};
}

static void print_pair(ends ids, int64_t source, int64_t target)
{
    printf(" %" PRId64 ":%" PRId64, ids.sources[source], ids.targets[target]);
}

static void print_edges(const rh_batch_edges *edges, ends ids)
{
    for (int64_t hop = 0, at = 0; at < edges->count; hop++) {
        const int64_t end = edges->num_sampled ? at + edges->num_sampled[hop] : edges->count;
        if (end == at)
            continue;
        printf(edges->num_sampled ? "  hop %d:" : "  all:", (int)hop + 1);
        for (; at < end; at++)
            print_pair(ids, edges->edge_index[at], edges->edge_index[edges->count + at]);
        putchar('\n');
    }
    if (!edges->edge_label_index)
        return;
    fputs("  labels:", stdout);
    for (int64_t i = 0; i < edges->label_count; i++)
        print_pair(ids, edges->edge_label_index[i],
                   edges->edge_label_index[edges->label_count + i]);
    putchar('\n');
}

static void print_links(const rh_batch_links *links, int64_t seed_count, ends ids)
{
    const bool triplets = links->src_index != NULL;
    const int64_t *sources = triplets ? links->src_index : links->edge_label_index;
    const int64_t *targets = triplets ? links->dst_pos_index : sources + links->count;
    fputs("links:", stdout);
    for (int64_t i = 0; i < seed_count; i++)
        print_pair(ids, sources[i], targets[i]);
    const int64_t negatives =
        triplets ? seed_count * links->negatives_per_seed : links->count - seed_count;
    if (negatives > 0)
        fputs("\nnegatives:", stdout);
    for (int64_t i = 0; i < negatives; i++) {
        if (triplets)
            print_pair(ids, sources[i / links->negatives_per_seed], links->dst_neg_index[i]);
        else
            print_pair(ids, sources[seed_count + i], targets[seed_count + i]);
    }
    putchar('\n');
}

void cli_print_batch(const rh_schema *schema, const rh_batch *batch)
{
    const rh_batch_info *info = rh_batch_describe(batch);
    for (int index = 0; index < rh_schema_type_count(schema); index++) {
        const rh_type_info *type = rh_schema_type(schema, index);
        cli_print_text(type->name);
        printf(": %s %s\n", cli_format_count(count_of(batch, type)).text,
               type->kind == RH_NODE ? "nodes" : "edges");
        if (type->kind == RH_NODE)
            print_nodes(nodes_of(batch, type), info->hops);
        else
            print_edges(edges_of(batch, type), ends_of(schema, batch, type));
    }
    const rh_type_info *linked = NULL;
    if (info->links && info->seed_count > 0 &&
        rh_schema_find_type(schema, RH_EDGE, info->seed_type, &linked) == RH_OK)
        print_links(info->links, info->seed_count, ends_of(schema, batch, linked));
}
