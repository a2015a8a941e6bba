/* The handles of a graph's attributes, stored and created. They last as long as the graph. */
#ifndef RH_STORE_ATTRS_H
#define RH_STORE_ATTRS_H

#include "store/graph/graph.h"

/* Set graph->attrs from its schema. */
rh_status rh_i_attrs_create(rh_graph *graph);
void rh_i_attrs_destroy(struct rh_i_attrs *attrs);

/* The handle of an attribute to be created, which cannot be used or found until it is set alive.
 * Reads name, type, dtype, ndim and shape. One thread at a time. */
rh_status rh_i_attrs_add(rh_graph *graph, const rh_attr_info *info, const rh_attr **out);

void rh_i_attr_set_alive(const rh_attr *attr, bool alive);

/* The puts to an attribute that have succeeded on this rank. */
atomic_uint_least64_t *rh_i_attr_puts(const rh_attr *attr);

/* RH_ERR_STATE once an attribute is dropped. */
rh_status rh_i_attr_check_alive(const rh_attr *attr);

/* The attribute as it is held, whichever type attr delivers. */
const rh_attr *rh_i_attr_as_stored(const rh_attr *attr);

#endif
