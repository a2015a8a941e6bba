/** @file
 *  Keeping what a model computes, split among the ranks, and saving it. */
#ifndef RANKHOP_RESULTS_H
#define RANKHOP_RESULTS_H

#include <rankhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Add a writable node attribute to an open graph, in memory and filled with zeros. It is looked
 *  up and loaded like any other. Collective; every argument must match.
 *  @param[in] shape ndim extents of one row. */
RH_API rh_status rh_graph_create_attr(rh_graph *graph, const char *node_type, const char *name,
                                      rh_dtype dtype, int ndim, const int64_t *shape,
                                      const rh_attr **out);

/** The same for an edge attribute, whose ids are edge ids. Each write, like each lookup, first asks
 *  where the edges are stored. */
RH_API rh_status rh_graph_create_edge_attr(rh_graph *graph, const char *edge_type, const char *name,
                                           rh_dtype dtype, int ndim, const int64_t *shape,
                                           const rh_attr **out);

/** Free the rows of a created attribute. Later use of it fails. Collective. */
RH_API rh_status rh_attr_drop(const rh_attr *attr);

/** Write rows of a created attribute, for any ids. If several ranks write one id, one of the rows
 *  is kept. Collective; Local where requests are independent, and then a barrier must stand
 *  between a write and any other rank's read. Taking a batch counts as a read: see
 *  rh_loader_next().
 *  @return RH_ERR_STATE for a stored attribute, which never changes. */
RH_API rh_status rh_attr_put(const rh_attr *attr, const rh_id *ids, size_t count, const void *rows);

/** Add rows to those of a created node attribute, for any ids, which may repeat. Each rank sums its
 *  rows for an id in the order given, and the owner sums the ranks' in rank order and adds that. So
 *  the result never depends on the parts, the roles or timing. Integers wrap around, and 16-bit
 *  floats are summed as RH_FLOAT32. Collective in every world, and all ranks then read the new
 * rows. A mistake on any rank changes no row. */
RH_API rh_status rh_attr_add(const rh_attr *attr, const rh_id *ids, size_t count, const void *rows);

/** Save any attribute in id order, in bounded memory. Collective; path must match.
 *  @param[in] path Ends in .npy, or in .h5 or .hdf5 for a file with one dataset of the attribute's
 *                  name. It is replaced only once the new file is whole. */
RH_API rh_status rh_attr_save(const rh_attr *attr, const char *path);

/** Add a created attribute to a data set, at the cost of its own bytes. Whoever opens the data set
 *  afterwards finds it stored. Collective; the ranks share the writing, and so the file system.
 *  @param[in] path    A data set with the same ids of the attribute's type, in any parts.
 *  @param[in] name    Its name there, or NULL for its own. A created attribute cannot have the name
 *                     of a stored one, so this is how a job replaces one of its own graph's.
 *  @param[in] replace Whether an attribute of that name may be there already.
 *  @return RH_ERR_STATE, with nothing changed, if another job changes the data set meanwhile. */
RH_API rh_status rh_attr_store(const rh_attr *attr, const char *path, const char *name,
                               bool replace);

/** Write an open or built graph, with its created attributes, as a data set with the same parts.
 *  Collective over the ranks that store, each of which writes its own parts.
 *  @param[in] path A folder on a file system that they share. A data set there is replaced, once
 *                  the new one is whole.
 *  @return RH_ERR_EXISTS if anything else is there; RH_ERR_STATE on a compute rank. */
RH_API rh_status rh_graph_save(rh_graph *graph, const char *path);

#ifdef __cplusplus
}
#endif

#endif
