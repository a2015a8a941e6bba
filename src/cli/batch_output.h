/* A sampled batch on standard output. attrs are those that its sampler carries. */
#ifndef CLI_BATCH_OUTPUT_H
#define CLI_BATCH_OUTPUT_H

#include <rankhop.h>

/* The fields of PyG's batches. Where the graph has named types, each is an object by type. */
void cli_write_batch(const rh_schema *schema, const rh_batch *batch, const rh_attr *const *attrs,
                     size_t attr_count);

/* Each type's nodes or edges, hop by hop, and any links. */
void cli_print_batch(const rh_schema *schema, const rh_batch *batch);

#endif
