/* The items that the readers find, before they are fitted into a graph. */
#ifndef RH_INGEST_MODEL_STAGING_H
#define RH_INGEST_MODEL_STAGING_H

#include "ingest/model/dictionary.h"
#include "ingest/model/settings.h"

typedef enum rh_i_role {
    RH_I_ROLE_EDGES,      /* ids[0] and ids[1] are sources and targets. */
    RH_I_ROLE_EDGE_ATTR,  /* values, and ids if it is joined on its ends. */
    RH_I_ROLE_NODE_TABLE, /* ids[0] lists the nodes. */
    RH_I_ROLE_NODE_ATTR,  /* values. */
    RH_I_ROLE_SET,        /* ids[0], or else values is a mask. */
    RH_I_ROLE_MAP,        /* As a node attribute. */
    RH_I_ROLE_COUNT       /* count nodes. */
} rh_i_role;

/* What to read a file as. */
typedef struct rh_i_file_spec {
    rh_i_role role;
    const char *type; /* NULL for the only one. */
    const char *name;
    bool is_bare; /* Plain CSV with no header, which the options for tables pass by. */
} rh_i_file_spec;

/* How a column of ids was written. */
typedef struct rh_i_spelling {
    bool has_words;  /* Some are not row numbers. */
    bool lost_zeros; /* Some had leading zeros, and were read as numbers. */
} rh_i_spelling;

typedef struct rh_i_input_item {
    rh_i_role role;
    const char *type; /* NULL for the only one. */
    const char *name;
    rh_i_array *values;
    rh_i_array *ids[2];
    rh_i_array *order; /* Shared by a node table and the items that follow its rows. */
    rh_i_role
        given_as; /* Of a node table: that role, or that of the attribute or map with its ids. */
    bool is_named_idx;     /* A set only because its array is called NAME_idx. */
    bool has_tokens;       /* ids hold tokens (see tokens.h), and not just integers. */
    bool has_dangling;     /* Of edges: some ids are -1, as --dangling drop found no node. */
    bool has_header;       /* It came from a table that has one. */
    bool may_hold_ends;    /* A table of an edge attribute, whose ends nothing has named. */
    int64_t blank_rows[2]; /* See rh_i_blank_rows_add(); above and below values. */
    rh_i_spelling spellings[2];
    int64_t extents[2]; /* The least count of nodes at each end of edges. */
    int64_t count;
    int64_t class_count;
    char **class_names;
    rh_i_input_type *owner; /* Found once all items are in. */
} rh_i_input_item;

typedef struct rh_i_staging {
    const rh_i_input *input;
    const rh_i_task *task;
    rh_i_input_graph *graph;
    rh_i_buffer items;
    rh_i_dictionary words;                 /* Ids that are not plain integers. */
    size_t unstored_words, unstored_bytes; /* Mentions of those that did not fit in memory. */
    bool *used;                            /* For each setting, whether anything has used it. */
    /* For whole graphs, the nodes in each, as RH_INT64. Edges then have ids in the whole. */
    rh_i_array *graph_sizes;
    bool has_stored_keys; /* In an update, all the stored node types have keys. */
} rh_i_staging;

/* Add an item. Its texts are copied and its arrays shared; its class names are handed over, also
 * on failure. */
rh_status rh_i_staging_add(rh_i_staging *staging, rh_i_input_item item);

/* The items in the order added, or NULL past the end. Adding one moves them. */
rh_i_input_item *rh_i_staging_at(const rh_i_staging *staging, size_t index);

/* Later items move up. */
void rh_i_staging_remove(rh_i_staging *staging, size_t index);

/* For a reader that is about to set graph_sizes from a path: fail if another has. */
rh_status rh_i_staging_check_no_graphs(const rh_i_staging *staging, const char *path);

/* Remove the last item, and hand over its values. */
rh_i_array *rh_i_staging_take_values(rh_i_staging *staging);

/* The last setting of an option with that scope, which may be NULL; or NULL. */
const rh_i_setting *rh_i_staging_setting(const rh_i_staging *staging, rh_i_option option,
                                         const char *scope);

/* Whether --keys is given, or --dangling, which implies it; and whether that says drop. */
bool rh_i_staging_has_keys(const rh_i_staging *staging);
bool rh_i_staging_drops_dangling(const rh_i_staging *staging);

/* The value of an option for an attribute, set as TYPE.NAME or else as NAME; or NULL. */
const char *rh_i_staging_attr_setting(const rh_i_staging *staging, rh_i_option option,
                                      const char *type, const char *name);

/* Whether --fill gives a value for an attribute, and which. */
bool rh_i_staging_fill(const rh_i_staging *staging, const char *type, const char *name,
                       double *fill);

/* Add an array in a role: edges are 2 x E or E x 2, a set is ids or a mask, a count is one value.
 */
rh_status rh_i_staging_add_array(rh_i_staging *staging, rh_i_role role, const char *type,
                                 const char *name, rh_i_array *array);

/* Add an array in the role that its name gives it, as in "user.train_idx". */
rh_status rh_i_staging_add_named(rh_i_staging *staging, const char *name, rh_i_array *array);

/* Pass on a status from reading NAME_idx as the set NAME, with how else to read it after the
 * message of a failure. */
rh_status rh_i_error_idx_hint(rh_status status, const char *type, const char *name);

#define RH_I_IDX_OPTION "--node-attr %s%s%s_idx=FILE"
#define RH_I_IDX_NAME(type, name) (type) ? (type) : "", (type) ? "." : "", (name)

/* The node type that one of a placed item's arrays of ids refers to. */
rh_i_input_type *rh_i_staging_end(const rh_i_staging *staging, const rh_i_input_item *item,
                                  int end);

/* The first attribute or mask of a node type whose rows come without ids, or NULL. */
const rh_i_input_item *rh_i_staging_without_ids(const rh_i_staging *staging,
                                                const rh_i_input_type *type);

void rh_i_staging_free(rh_i_staging *staging);

/* Divide TYPE.NAME. *type is NULL if there is no dot, and is otherwise released with free(). */
rh_status rh_i_split_name(const char *full, char **type, const char **name);

/* The length of text before ending, or 0 if it does not end so. */
size_t rh_i_stem_length(const char *text, const char *ending);

#endif
