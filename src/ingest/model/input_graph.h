/* A whole graph, not yet cut, described by arrays that stay where they are. */
#ifndef RH_INGEST_MODEL_INPUT_GRAPH_H
#define RH_INGEST_MODEL_INPUT_GRAPH_H

#include <rankhop/schema.h>

#include "array/array.h"

enum { RH_I_MAX_ITEMS = 4096 }; /* Types of a kind, or attributes or sets of a type. */

/* An attribute or a node set. */
typedef struct rh_i_named {
    char *name;
    rh_i_array *array;
    int64_t class_count; /* For labels that were text, how many; else 0. */
    char **class_names;  /* The list and each name are released with free(). */
    float *scales;       /* For RH_QINT8, one for each element of a row; released likewise. */
} rh_i_named;

typedef struct rh_i_named_list {
    int count;
    rh_i_named *items;
} rh_i_named_list;

/* A type owns its names and one reference to each array. Arrays of ids hold one RH_INT64 a row, and
 * reading them fails with RH_ERR_RANGE sooner than give an id outside its type. */
typedef struct rh_i_input_type {
    char *name;
    int64_t count;         /* -1 until known. */
    rh_i_named_list attrs; /* count rows each. */

    /* In an update: whether the data set has the type, and with how many nodes or edges. */
    bool is_stored;
    int64_t stored_count;

    /* Node types only. */
    rh_i_named_list sets; /* Ids, as given. */
    rh_i_array *keys;     /* NULL, or count distinct texts: RH_UINT8 rows, padded with zeros. */
    rh_i_array *map;      /* NULL, or count RH_INT64 part numbers, as given. */
    int64_t first_id;     /* The --first-id with which it was first read, or 0. */

    /* Edge types only. */
    int source, target;            /* Indexes among the node types. */
    rh_i_array *sources, *targets; /* count ids each. */
} rh_i_input_type;

/* Zeroed means empty. Both lists are indexed by rh_kind. */
typedef struct rh_i_input_graph {
    int type_count[2];
    rh_i_input_type **types[2];
    bool reserves_splits, reserves_graphs; /* As in a schema. */
} rh_i_input_graph;

/* The index of a type, or -1. */
int rh_i_input_graph_find(const rh_i_input_graph *graph, rh_kind kind, const char *name);

/* The type of that name, added if new. A new edge type adds the node types that its name gives. */
rh_status rh_i_input_graph_type(rh_i_input_graph *graph, rh_kind kind, const char *name,
                                rh_i_input_type **out);

/* The item of that name, or NULL. */
rh_i_named *rh_i_named_find(const rh_i_named_list *list, const char *name);

/* Append an item, which takes a reference of its own to array. RH_ERR_EXISTS if the name is
 * taken. */
rh_status rh_i_named_add(rh_i_named_list *list, const char *name, rh_i_array *array);

/* Later items move up. */
void rh_i_named_remove(rh_i_named_list *list, int index);

/* Give an item that has no classes a copy of count names. */
rh_status rh_i_named_copy_classes(rh_i_named *item, const char *const *names, int64_t count);

/* Likewise of the scales, unless they are NULL. */
rh_status rh_i_named_copy_scales(rh_i_named *item, const float *scales);

void rh_i_texts_free(char **texts, int64_t count);
void rh_i_named_free(rh_i_named_list *list);
void rh_i_input_graph_free(rh_i_input_graph *graph);

#endif
