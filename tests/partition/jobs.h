/* Running partitioning jobs, and comparing what they write with a plain graph. */
#ifndef TESTS_PARTITION_JOBS_H
#define TESTS_PARTITION_JOBS_H

#include "format/dataset.h"
#include "support/plain_graph.h"

/* The notices of the latest job that ran without a callback of its own, one a line. */
extern char job_notices[4096];
bool keep_notice(void *user, const rh_partition_event *event);

/* A job with one path as input. */
rh_partition *job_of_path(const char *path);

/* Set options, written as "parts=3 force", up to the first failure. */
rh_status set_options(rh_partition *job, const char *options);

/* Set options, run the job and destroy it. */
rh_status run_job(rh_partition *job, const char *out, const char *options);

/* A data set with all its parts. */
typedef struct loaded {
    rh_dataset *dataset;
    const rh_schema *schema;
    rh_i_part **parts;
} loaded;

/* The caller unloads out, also after a failure. */
rh_status load_all(const char *path, unsigned flags, loaded *out);
void unload(loaded *data);

enum { MOST_SUMMARY_NODES = 4800 };

/* How a data set with one type of nodes and of edges, and one set, was cut. */
typedef struct cut_summary {
    char method[RH_I_LABEL_SIZE];
    double cut;
    double spread[3]; /* The farthest that a part's nodes, edges or seeds lie from the mean. */
    int owners[MOST_SUMMARY_NODES];
} cut_summary;

cut_summary summarize_cut(const char *path, int nodes, int seeds);

/* Every id, edge, row and set member must be the graph's. */
void assert_same_graph(const loaded *data, const plain_graph *graph);

/* The same for a data set that is read, mapped and verified. */
void assert_holds(const char *path, const plain_graph *graph);

/* The names in a folder, . and .. aside. */
int count_entries(const char *folder);

/* A limit on the size of files stands in for a full disk. The caller puts the usual one back. */
bool limit_file_size(void);

void write_file(const char *path, const void *data, size_t size);

/* To be freed. */
char *read_file(const char *path, size_t *size);

#endif
