/* What the scenes of the sweeps read. */
#ifndef TESTS_FAULTS_INPUTS_H
#define TESTS_FAULTS_INPUTS_H

enum { RANKS = 3 };

/* A data set of one graph, and one of whole graphs. */
extern const char *graph_path;
extern char graphs_path[4096];

/* Those, a table in the folder "shards", and the empty folder "saved". Collective. */
void write_inputs(void);

#endif
