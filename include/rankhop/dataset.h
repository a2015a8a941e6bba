/** @file
 *  Inspecting partition files. Nothing here needs MPI, and every call is Local. */
#ifndef RANKHOP_DATASET_H
#define RANKHOP_DATASET_H

#include <rankhop/schema.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_dataset rh_dataset;

typedef struct rh_dataset_info {
    int format_version;
    const char *id;     /**< The same in every file of one data set. */
    const char *method; /**< How owners were chosen. */
    int64_t cut_edges;  /**< Edges whose ends are in different parts. */
    int64_t book_bytes; /**< Memory for the partition book, which every rank needs. */
} rh_dataset_info;

typedef struct rh_part_info {
    int64_t bytes;             /**< Memory that the part takes once loaded. */
    const int64_t *counts;     /**< Its nodes or edges, by type index. */
    const int64_t *set_counts; /**< Its members of every node set, by type and then by set. */
} rh_part_info;

/** Read the description of the data set in a folder, from meta.h5 alone. Closing frees it. */
RH_API rh_status rh_dataset_open(const char *path, rh_dataset **out);
RH_API void rh_dataset_close(rh_dataset **dataset);

/** How the data set was made, and what it holds. Valid until it is closed. */
RH_API const rh_dataset_info *rh_dataset_describe(const rh_dataset *dataset);
RH_API const rh_schema *rh_dataset_schema(const rh_dataset *dataset);

/** A part by number, or NULL past the end. */
RH_API const rh_part_info *rh_dataset_part(const rh_dataset *dataset, int part);

/** Read every file, checking each checksum, offset and id.
 *  @return RH_ERR_IO or RH_ERR_FORMAT, naming the first file at fault. */
RH_API rh_status rh_dataset_verify(const rh_dataset *dataset);

#ifdef __cplusplus
}
#endif

#endif
