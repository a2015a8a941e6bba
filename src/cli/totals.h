/* A data set in a few figures. */
#ifndef CLI_TOTALS_H
#define CLI_TOTALS_H

#include <rankhop.h>

typedef struct cli_totals {
    int64_t graphs; /* In a data set of whole graphs, where they do not count as nodes. */
    int64_t nodes;
    int64_t edges;
    int64_t seeds;
    int64_t bytes;
} cli_totals;

/* seeds counts the members of seed_set, which may be NULL. */
cli_totals cli_part_totals(const rh_dataset *dataset, int part, const rh_set_info *seed_set);
cli_totals cli_dataset_totals(const rh_dataset *dataset);

/* The fraction of edges whose ends are in different parts. */
double cli_edge_cut(const rh_dataset *dataset);

/* One line on standard output: path, nodes, edges, parts, method and edge cut. */
void cli_print_headline(const rh_dataset *dataset, const char *path);

#endif
