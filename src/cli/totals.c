#include "cli/totals.h"

#include <stdio.h>

#include "cli/common/number.h"

cli_totals cli_part_totals(const rh_dataset *dataset, int part, const rh_set_info *seed_set)
{
    const rh_schema *schema = rh_dataset_schema(dataset);
    const rh_part_info *info = rh_dataset_part(dataset, part);
    cli_totals totals = {.bytes = info->bytes};
    size_t sets_before = 0;
    for (int index = 0; index < rh_schema_type_count(schema); index++) {
        const rh_type_info *type = rh_schema_type(schema, index);
        *(type->kind == RH_NODE ? &totals.nodes : &totals.edges) += info->counts[index];
        for (int set = 0; set < type->set_count; set++, sets_before++)
            if (rh_schema_node_set(schema, index, set) == seed_set)
                totals.seeds = info->set_counts[sets_before];
    }
    const rh_attr_info *ranges = rh_schema_graph_ranges(schema);
    totals.graphs = ranges ? info->counts[ranges->type->index] : 0;
    totals.nodes -= totals.graphs;
    return totals;
}

cli_totals cli_dataset_totals(const rh_dataset *dataset)
{
    cli_totals sum = {0};
    for (int part = 0; rh_dataset_part(dataset, part); part++) {
        const cli_totals totals = cli_part_totals(dataset, part, NULL);
        sum.graphs += totals.graphs;
        sum.nodes += totals.nodes;
        sum.edges += totals.edges;
        sum.bytes += totals.bytes;
    }
    return sum;
}

double cli_edge_cut(const rh_dataset *dataset)
{
    const int64_t edges = cli_dataset_totals(dataset).edges;
    return edges > 0 ? (double)rh_dataset_describe(dataset)->cut_edges / (double)edges : 0;
}

void cli_print_headline(const rh_dataset *dataset, const char *path)
{
    const cli_totals totals = cli_dataset_totals(dataset);
    const int parts = rh_schema_part_count(rh_dataset_schema(dataset));
    printf("%s: ", path);
    if (rh_schema_graph_ranges(rh_dataset_schema(dataset)))
        printf("%s graphs, ", cli_format_count(totals.graphs).text);
    printf("%s nodes, %s edges, %s in %d part%s (%s); edge cut %.1f%%\n",
           cli_format_count(totals.nodes).text, cli_format_count(totals.edges).text,
           cli_format_bytes((double)totals.bytes).text, parts, parts == 1 ? "" : "s",
           rh_dataset_describe(dataset)->method, 100 * cli_edge_cut(dataset));
}
