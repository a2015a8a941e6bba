/* What was put into a builder, and the catalog of what all ranks put. */
#ifndef RH_STORE_STAGED_H
#define RH_STORE_STAGED_H

#include <rankhop/builder.h>

#include "format/schema.h"
#include "world/coll/channel.h"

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

/* An array, in a list in the order first put. */
typedef struct rh_i_put {
    struct rh_i_put *next;
    rh_i_put_kind what;
    rh_type_info type; /* Its name and kind. */
    rh_attr_info info; /* Its name, and for an attribute all the rest. */
    int64_t shape[RH_MAX_ROW_DIMS];
    size_t count;    /* In a catalog, over all ranks. */
    void *data;      /* In a builder. Edges are their sources and then their targets. */
    int64_t *counts; /* In a catalog, by rank. */
} rh_i_put;

struct rh_builder {
    rh_world *world;
    rh_i_put *puts;
};

/* Free a list. */
void rh_i_puts_free(rh_i_put *first);

/* An array of a type of the finished graph, or NULL. */
const rh_i_put *rh_i_puts_find(rh_i_put *first, rh_i_put_kind what, const rh_type_info *type,
                               const char *name);

/* Give every rank the bytes of each rank in turn, a bounded amount at a time.
 * Collective over the ranks that store. Takes the status so far, and returns a shared one. */
rh_status rh_i_take_turns(rh_world *world, rh_i_bytes own, rh_i_take_fn *take, void *user,
                          rh_status status);

/* List what any rank put. Collective as above. Free *out even after a failure. */
rh_status rh_i_catalog_gather(const rh_builder *builder, rh_status status, rh_i_put **out);

/* The schema of a catalog, but for the sets' counts by part, which are left at 0. Local. Free *out
 * even after a failure. */
rh_status rh_i_catalog_schema(rh_i_put *puts, int ranks, rh_schema **out);

/* Give a new graph its schema, books and part. Collective as above. */
rh_status rh_i_builder_assemble(const rh_builder *builder, rh_graph *graph, rh_status status);

#endif
