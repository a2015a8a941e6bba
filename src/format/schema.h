/* The schema: types, attributes and sets, and how many of each every part holds. */
#ifndef RH_FORMAT_SCHEMA_H
#define RH_FORMAT_SCHEMA_H

#include <rankhop/schema.h>

#include "base/buffer.h"

enum {
    RH_I_MAX_PARTS = 65536,
    RH_I_MAX_TYPES = 4096,
    RH_I_MAX_MEMBERS = 65536, /* Attributes, or sets, of one type. */
    RH_I_MAX_NAME = 1024      /* Bytes. */
};

/* The most nodes or edges of a type, and the most bytes in a row. */
#define RH_I_MAX_COUNT (INT64_C(1) << 46)
#define RH_I_MAX_ROW_BYTES (INT64_C(1) << 31)

#define RH_I_DEFAULT_NODE_TYPE "node"
#define RH_I_DEFAULT_EDGE_TYPE "node__to__node"

typedef struct rh_i_type {
    rh_type_info info;
    rh_attr_info *attrs; /* info.attr_count */
    rh_set_info *sets;   /* info.set_count */
    int first_set;       /* The place of its first set among the sets of all types. */
    int64_t first_id;    /* The --first-id with which its nodes were imported, or 0. */
} rh_i_type;

/* The lengths of a part's key tables for one type. */
typedef struct rh_i_key_sizes {
    int64_t text_bytes;
    int64_t index_count;
    int64_t index_text_bytes;
} rh_i_key_sizes;

struct rh_schema {
    int part_count;
    int type_count;
    int node_type_count; /* Node types come first. */
    int set_count;       /* Over all types. */
    /* Whether the names in splits.h, and in graphs.h, have their meaning. They have only where the
     * writer asked for it, since release 1.0 let users take any name. */
    bool reserves_splits, reserves_graphs;
    rh_i_type *types;
    int64_t *counts;           /* [part][type] */
    int64_t *set_counts;       /* [part][set] */
    rh_i_key_sizes *key_sizes; /* [part][type] */
};

/* A part's nodes or edges, by type. */
static inline int64_t *rh_i_schema_counts(const rh_schema *schema, int part)
{
    return schema->counts + (size_t)part * (size_t)schema->type_count;
}

/* A part's members of each set of a type. */
static inline int64_t *rh_i_schema_set_counts(const rh_schema *schema, int part, int type)
{
    return schema->set_counts + (size_t)part * (size_t)schema->set_count +
           schema->types[type].first_set;
}

static inline rh_i_key_sizes *rh_i_schema_key_sizes(const rh_schema *schema, int part, int type)
{
    return schema->key_sizes + (size_t)part * (size_t)schema->type_count + type;
}

/* To build a schema: create it, add node types and then edge types, add attributes and sets in any
 * order, finish it, and fill in each part's counts. Everything passed is copied. Pointers into
 * the schema last only once it is finished. A repeated name gives RH_ERR_EXISTS. */
rh_status rh_i_schema_create(rh_schema **out);
void rh_i_schema_destroy(rh_schema **schema);

/* Reads name, kind, count and has_keys, and for an edge type source and target. */
rh_status rh_i_schema_add_type(rh_schema *schema, const rh_type_info *type);

/* Reads name, dtype, ndim, shape, class_count, class_names, scales and time_unit. */
rh_status rh_i_schema_add_attr(rh_schema *schema, int type, const rh_attr_info *attr);

rh_status rh_i_schema_add_set(rh_schema *schema, int type, const char *name, int64_t count);

/* Every part's counts start at 0. */
rh_status rh_i_schema_finish(rh_schema *schema, int part_count);

/* Append a finished schema to out, as a multiple of 8 bytes. */
rh_status rh_i_schema_pack(const rh_schema *schema, rh_i_buffer *out);

/* The same for a file of some version. The reader of version 1 must clear reserves_splits and
 * reserves_graphs. */
rh_status rh_i_schema_pack_as(const rh_schema *schema, int version, rh_i_buffer *out);

/* Take a schema that fills some bytes, aligned or not. RH_ERR_FORMAT unless it is sound, with
 * the parts' counts adding up to those of the types and sets. */
rh_status rh_i_schema_unpack(rh_i_bytes *bytes, rh_schema **out);

/* Check the name, type and shape of an attribute, and give the size of its rows. */
rh_status rh_i_attr_check(const rh_attr_info *attr, size_t *row_bytes);

/* Whether a name that is not empty can stand at either end of an edge type's and be told apart. */
rh_status rh_i_node_type_check(const char *name);

/* The names of the source's and the target's type. The caller frees them, even after a failure. */
rh_status rh_i_edge_type_ends(const char *name, char *ends[2]);

/* Whether wanted is TYPE.NAME. */
bool rh_i_is_full_name(const char *wanted, const rh_type_info *type, const char *name);

#endif
