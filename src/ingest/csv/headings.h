/* The names that people give to columns of ids. */
#ifndef RH_INGEST_CSV_HEADINGS_H
#define RH_INGEST_CSV_HEADINGS_H

#include "base/buffer.h"

enum { RH_I_NO_COLUMN = -1 };

/* Whether two names differ only in letter case and punctuation. */
bool rh_i_same_heading(const char *a, const char *b);

/* Whether a column is an index that pandas or R wrote without a name. */
bool rh_i_is_unnamed(const char *name);

/* Whether a column holds the numbers of the edges themselves, as edge_id does. */
bool rh_i_numbers_edges(char *name);

/* Whether the names of sources and targets are those of different things, as user and item. */
bool rh_i_are_two_types(char *source, char *target);

/* Find the columns of sources and targets among count names: by a usual pair of names, or by the
 * names of the node types, which may be NULL. Returns whether both were found; if not, one still
 * may be. */
bool rh_i_find_ends(char *const *names, int count, const char *const types[2], int ends[2]);

/* The column of a node table's ids, or RH_I_NO_COLUMN. type may be NULL. */
int rh_i_find_id(char *const *names, int count, const char *type);

/* Whether a name ends as in user_id or userId. */
bool rh_i_ends_in_id(const char *name);

/* Whether two names differ only as those of a source and a target do, as in gene1 and gene2. */
bool rh_i_are_paired(const char *a, const char *b);

/* Whether two names differ only in one character, which is the next in b: p and q, or n0 and n1. */
bool rh_i_are_successive(const char *a, const char *b);

/* Whether the names of two ends, as LDBC and Neo4j write them, are of different types of node. */
bool rh_i_names_two_spaces(const char *source, const char *target);

/* Whether a header opens with a usual name for each part of a triple. */
bool rh_i_names_triple(char *const *names, int count);

/* What a name says of its column. */
bool rh_i_names_direction(const char *name);
bool rh_i_names_relation(char *name);
bool rh_i_names_edge_value(char *name);
bool rh_i_names_node_value(char *name);

/* Put a name such as WEIGHT or Weight in lower case. One such as imdbId is left alone. */
void rh_i_fold_heading(char *name);

#endif
