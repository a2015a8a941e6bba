/* The steps that fit the staged items into their graph. */
#ifndef RH_INGEST_RESOLVE_RESOLVE_H
#define RH_INGEST_RESOLVE_RESOLVE_H

#include "ingest/model/staging.h"

/* Give each item its owner, adding types to the graph. */
rh_status rh_i_staging_place(rh_i_staging *staging);

/* Settle each type's count, check every length against it, and add the items to their owners.
 * Ids are row numbers by now. */
rh_status rh_i_staging_assemble(rh_i_staging *staging);

/* The ids at which a mask is not zero. Its first row is that of first_id. */
rh_status rh_i_mask_members(const rh_i_task *task, rh_i_array *mask, int64_t first_id,
                            rh_i_array **ids);

/* For each node type that needs keys: number its ids, those of node tables first; set its keys
 * and count; and put the numbers in the items. */
rh_status rh_i_keys_number(rh_i_staging *staging);

/* Leave out the edges for which numbering found no node, with their attributes. */
rh_status rh_i_dangling_drop(const rh_i_staging *staging);

/* Rows of bare separators at the start and end of an attribute's table are missing values, or else
 * what a spreadsheet leaves around its data. Add those that are rows to an item's values. count is
 * that of its owner, or -1 if unknown. */
rh_status rh_i_blank_rows_add(const rh_i_staging *staging, rh_i_input_item *item, int64_t count);

/* Reorder every item that follows a node table, whose type's count is known. A repeated node is
 * refused. So is a node that is in use and has no row, unless --fill covers all the attributes. */
rh_status rh_i_join(const rh_i_staging *staging, rh_i_input_item *table);

/* Refuse a table of an edge attribute whose first two values are the ends of the edges, which
 * nothing had named as such. Ids are still as they were written. */
rh_status rh_i_edge_join_check(const rh_i_staging *staging);

/* Put an attribute that has ends in the order of its type's edges. Each edge needs one row and each
 * row an edge; rows with the same ends must come in the order of the edges. */
rh_status rh_i_edge_join(const rh_i_staging *staging, rh_i_input_item *item);

/* Append the reverse of each edge but self-loops, with its attributes. Between two node types,
 * the reverses make a new type whose relation opens with "rev_". */
rh_status rh_i_edges_reverse(const rh_i_task *task, rh_i_input_graph *graph);

/* The first of those for one type, whose stored edges get none. */
rh_status rh_i_edges_append_reverses(const rh_i_task *task, rh_i_input_type *type);

/* The name of the second. To be freed; NULL for RH_ERR_NOMEM. */
char *rh_i_edges_reverse_name(const rh_i_input_graph *graph, const rh_i_input_type *type);

/* Apply --time-unit, --cast and --fill to an attribute of a type. */
rh_status rh_i_attr_cast(const rh_i_staging *staging, const char *type, rh_i_named *attr);

/* Of edges with the same source and target, keep the first, and any that are stored. */
rh_status rh_i_edges_merge(const rh_i_task *task, rh_i_input_type *type);

#endif
