/* Comparing an open graph with the plain one that it was made from. Each function is collective,
 * and every rank draws ids of its own. */
#ifndef TESTS_STORE_COMPARE_H
#define TESTS_STORE_COMPARE_H

#include <stdlib.h>

#include "base/memory.h"
#include "support/plain_graph.h"
#include "util/random.h"

/* Zeroed memory; never NULL. */
void *must_alloc(size_t count, size_t size);

/* count ids below bound, with repeats. Free the result. */
rh_id *draw_ids(rh_i_random *random, int64_t bound, size_t count);

/* The rank and size within this rank's role. */
int rank_of(const rh_graph *graph);
int size_of(const rh_graph *graph);

const rh_attr *attr_named(rh_graph *graph, const char *name);

/* The plain attribute that an open one stands for. */
const plain_attr *plain_twin(const plain_graph *plain, const rh_attr *attr);

/* Whether rows are those of ids. Local, and safe on any thread. */
bool rows_match(const plain_attr *attr, const rh_id *ids, size_t count, const void *rows);

/* Look up some ids and compare. */
void compare_rows(const plain_graph *plain, const rh_attr *attr, const rh_id *ids, size_t count);

/* Each has the form of a body for test_on_graph(), with the plain graph as its user. */
void compare_lookups(rh_graph *graph, void *user);
void compare_local_lookups(rh_graph *graph, void *user);
void compare_structure(rh_graph *graph, void *user);
void compare_sets(rh_graph *graph, void *user);
void compare_everything(rh_graph *graph, void *user);

/* Write a data set in a number of parts, and run body on it in every layout of the world. */
void on_every_layout(plain_graph *plain, int parts, const char *method, size_t round_bytes,
                     void (*body)(rh_graph *graph, void *plain));

#endif
