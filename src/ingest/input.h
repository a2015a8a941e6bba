/* The files, arrays and options that a user gives, and the graph that they describe. */
#ifndef RH_INGEST_INPUT_H
#define RH_INGEST_INPUT_H

#include "array/task.h"
#include "ingest/model/input_graph.h"

typedef struct rh_i_input rh_i_input;

rh_status rh_i_input_create(rh_i_input **out);
void rh_i_input_destroy(rh_i_input **input);

/* These are as their namesakes in rankhop/partition.h, for the options that concern input.
 * They read no file. */
const rh_partition_option *rh_i_input_option_at(int index);
rh_status rh_i_input_set(rh_i_input *input, const char *option, const char *value);
rh_status rh_i_input_add_path(rh_i_input *input, const char *path);
rh_status rh_i_input_add_array(rh_i_input *input, const char *name, rh_dtype dtype, int ndim,
                               const int64_t *shape, const void *data);
rh_status rh_i_input_add_times(rh_i_input *input, const char *name, rh_time_unit unit, int ndim,
                               const int64_t *shape, const int64_t *times);
rh_status rh_i_input_add_map(rh_i_input *input, const char *type, const int64_t *parts,
                             size_t count);
rh_status rh_i_input_add_table(rh_i_input *input, const char *name,
                               struct ArrowArrayStream *stream);
void rh_i_input_set_opener(rh_i_input *input, rh_partition_open_fn open_table, void *user);

bool rh_i_input_has_map(const rh_i_input *input);

/* The options that concern the input of an update, and the name of one that is given and that only
 * an update takes, or NULL. */
const rh_partition_option *rh_i_input_update_option_at(int index);
const char *rh_i_input_update_option_given(const rh_i_input *input);

/* Read the input and add it to graph, which is empty or holds a complete graph, such as that of a
 * data set. On success there is a node type, every count is known and every length agrees with it;
 * either every node type has a map, or none. The arrays outlive input and task, and hold no more
 * than a block of memory each. The caller frees graph, also after a failure. */
rh_status rh_i_input_resolve(const rh_i_input *input, const rh_i_task *task,
                             rh_i_input_graph *graph);

/* Read the input as changes to graph, which is that of a data set. See ingest/update/update.h. */
rh_status rh_i_input_update(const rh_i_input *input, const rh_i_task *task,
                            rh_i_input_graph *graph);

#endif
