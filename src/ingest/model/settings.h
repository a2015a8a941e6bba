/* What a user has said about the input. */
#ifndef RH_INGEST_MODEL_SETTINGS_H
#define RH_INGEST_MODEL_SETTINGS_H

#include "base/buffer.h"
#include "ingest/input.h"

typedef enum rh_i_option {
    RH_I_EDGES,
    RH_I_NODES,
    RH_I_NODE_ATTR,
    RH_I_EDGE_ATTR,
    RH_I_NODE_SET,
    RH_I_MAP,
    RH_I_NODE_COUNT,
    RH_I_GRAPHS,
    RH_I_LINK_SPLITS,
    RH_I_KEYS,
    RH_I_DANGLING,
    RH_I_FIRST_ID,
    RH_I_UNDIRECTED,
    RH_I_MERGE_EDGES,
    RH_I_CAST,
    RH_I_TIME_UNIT,
    RH_I_FILL,
    RH_I_SOURCE,
    RH_I_TARGET,
    RH_I_ID,
    RH_I_NODE_COLUMNS,
    RH_I_EDGE_COLUMNS,
    RH_I_SKIP_COLUMNS,
    RH_I_TEXT_COLUMNS,
    RH_I_LIST_COLUMNS,
    RH_I_SPLIT_TARGETS,
    RH_I_HEADER,
    RH_I_SKIP_LINES,
    RH_I_TOTALS,
    RH_I_COMMENTS,
    RH_I_ENCODING,
    RH_I_SEPARATOR,
    RH_I_DECIMAL,
    RH_I_DATE_ORDER,
    RH_I_RAW,
    RH_I_OGB_SPLIT,
    /* Only an update takes these. */
    RH_I_REPLACE,
    RH_I_DROP_ATTR,
    RH_I_DROP_SET,
    RH_I_DIRECTED,
    /* These come from calls, and have no names. */
    RH_I_PATH,
    RH_I_ARRAY,
    RH_I_TABLE
} rh_i_option;

typedef struct rh_i_setting {
    rh_i_option option;
    char *scope;                     /* What stood before '=', or NULL. */
    char *value;                     /* NULL for a switch, or for an array from memory. */
    rh_i_array *array;               /* From memory. */
    struct ArrowArrayStream *stream; /* Of a table from memory; released once it is read. */
} rh_i_setting;

struct rh_i_input {
    rh_i_buffer settings;
    rh_partition_open_fn open_table; /* May be NULL. */
    void *open_user;
};

/* The settings in the order given, or NULL past the end. */
const rh_i_setting *rh_i_setting_at(const rh_i_input *input, size_t index);

/* Whether an option is given, with any scope. */
bool rh_i_input_has(const rh_i_input *input, rh_i_option option);

/* The stream of the table from memory that has this name, or NULL. */
struct ArrowArrayStream *rh_i_input_table(const rh_i_input *input, const char *name);

const char *rh_i_option_name(rh_i_option option);

/* Whether two texts are equal, or both NULL. */
bool rh_i_same_text(const char *a, const char *b);

#endif
