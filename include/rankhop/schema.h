/** @file
 *  What a graph holds: its types, attributes and node sets. Every call is Local. */
#ifndef RANKHOP_SCHEMA_H
#define RANKHOP_SCHEMA_H

#include <rankhop/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Owned by a graph or data set, as is everything reached through it. */
typedef struct rh_schema rh_schema;

typedef enum rh_kind { RH_NODE = 0, RH_EDGE = 1 } rh_kind;

/** A node type, or an edge type named source__relation__target. */
typedef struct rh_type_info {
    const char *name;
    rh_kind kind;
    int index;      /**< Its place among all types; node types come first. */
    int64_t count;  /**< Ids run from 0 to count - 1. */
    int source;     /**< For an edge type, the index of its sources' type; else -1. */
    int target;     /**< Likewise for its targets. */
    int attr_count; /**< Stored attributes. */
    int set_count;
    bool has_keys; /**< Whether the input named these nodes by keys. */
} rh_type_info;

/** An array with one row for each node or edge of a type. */
typedef struct rh_attr_info {
    const char *name;
    const rh_type_info *type;
    rh_dtype dtype;
    int ndim;             /**< Dimensions of one row; 0 for a single value. */
    const int64_t *shape; /**< ndim extents of one row. */
    size_t row_bytes;
    int64_t class_count;            /**< For labels that were text, how many; else 0. */
    const char *const *class_names; /**< The text of each class number. */
    const float *scales;    /**< If stored as RH_QINT8, one for each element of a row; else NULL. */
    rh_time_unit time_unit; /**< What the values count, if they are times and that is known. */
} rh_attr_info;

/** A named list of nodes, such as "train". */
typedef struct rh_set_info {
    const char *name;
    const rh_type_info *type;
    int64_t count;
} rh_set_info;

/** The number of parts that the graph is cut into. */
RH_API int rh_schema_part_count(const rh_schema *schema);

/** The number of types, node and edge types together. */
RH_API int rh_schema_type_count(const rh_schema *schema);

/** A type by index, or NULL past the end. */
RH_API const rh_type_info *rh_schema_type(const rh_schema *schema, int index);

/** A type's stored attribute by index, or NULL past the end. */
RH_API const rh_attr_info *rh_schema_attr(const rh_schema *schema, int type, int index);

/** A node type's set by index, or NULL past the end. */
RH_API const rh_set_info *rh_schema_node_set(const rh_schema *schema, int type, int index);

/** A type by name.
 *  @return RH_ERR_NOT_FOUND, listing the types, also if name is NULL and there are several. */
RH_API rh_status rh_schema_find_type(const rh_schema *schema, rh_kind kind, const char *name,
                                     const rh_type_info **out);

/** A node set by NAME, or by TYPE.NAME where several types have it. */
RH_API rh_status rh_schema_find_set(const rh_schema *schema, const char *name,
                                    const rh_set_info **out);

/** In a data set of whole graphs, the attribute that says what each graph holds; else NULL. Its
 *  type, "graph", has a node for each graph. A row is 4 int64_t: the graph's first node, its count
 *  of nodes, its first edge and its count of edges. */
RH_API const rh_attr_info *rh_schema_graph_ranges(const rh_schema *schema);

/** Whether the data set has link splits. If not, a name such as split-train-edges means nothing. */
RH_API bool rh_schema_has_splits(const rh_schema *schema);

#ifdef __cplusplus
}
#endif

#endif
