/* What was put into a builder, and the catalog of what all ranks put. */
#ifndef RH_STORE_STAGED_H
#define RH_STORE_STAGED_H

#include <rankhop/builder.h>

#include "format/schema.h"
#include "store/build/transfer.h"

typedef enum rh_i_put_kind {
    RH_I_PUT_IDS,
    RH_I_PUT_EDGES,
    RH_I_PUT_ATTR,
    RH_I_PUT_SET
} rh_i_put_kind;

/* Which array is meant. */
typedef struct rh_i_put_label {
    rh_i_put_kind what;
    rh_kind kind;
    const char *type;
    const char *name; /* Of an attribute or set; else "". */
} rh_i_put_label;

/* An array. The keys of nodes stand in for their ids. */
typedef struct rh_i_put {
    struct rh_i_put *next, *previous;
    rh_i_put_kind what;
    rh_type_info type;  /* Its name, kind and has_keys. */
    rh_dtype key_dtype; /* RH_DTYPE_NONE if the keys are the same signed or unsigned. */
    rh_attr_info info;  /* Its name, and for an attribute all the rest. */
    int64_t shape[RH_MAX_ROW_DIMS];
    size_t count;    /* In a catalog, over all ranks. */
    void *data;      /* In a builder. Edges are their sources and then their targets. */
    int64_t *counts; /* In a catalog, by rank. */
} rh_i_put;

/* An array with no rows yet. form gives an attribute's dtype and shape, and is otherwise NULL. */
rh_status rh_i_put_create(rh_i_put_label label, const rh_attr_info *form, rh_i_put **out);
void rh_i_put_free(rh_i_put *put);

/* Arrays in the order first put. Zeroed means empty. */
typedef struct rh_i_puts {
    rh_i_put *first, *last;
    void *index; /* A tsearch() tree of them. */
} rh_i_puts;

/* Hand an array over, also on failure. It takes the place of any with the same label. */
rh_status rh_i_puts_add(rh_i_puts *puts, rh_i_put *put);
void rh_i_puts_remove(rh_i_puts *puts, rh_i_put *put);
void rh_i_puts_free(rh_i_puts *puts);

/* NULL if there is none. */
rh_i_put *rh_i_puts_get(const rh_i_puts *puts, rh_i_put_label label);

static inline const rh_i_put *rh_i_puts_find(const rh_i_puts *puts, rh_i_put_kind what,
                                             const rh_type_info *type, const char *name)
{
    return rh_i_puts_get(puts, (rh_i_put_label){what, type->kind, type->name, name});
}

struct rh_builder {
    rh_world *world;
    rh_i_puts puts;
};

/* List what any rank put. Collective, as a transfer is. Free out even after a failure. */
rh_status rh_i_catalog_gather(const rh_i_peers *peers, rh_status status, const rh_i_puts *own,
                              rh_i_puts *out);

/* The schema of a catalog. Of the counts by part only those of nodes are final. Local. Free *out
 * even after a failure. */
rh_status rh_i_catalog_schema(rh_i_puts *puts, int ranks, rh_schema **out);

/* Give a new graph its schema, books and part. Collective as above. */
rh_status rh_i_builder_assemble(const rh_builder *builder, rh_graph *graph, rh_status status);

#endif
