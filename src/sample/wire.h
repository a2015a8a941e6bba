/* A sampler's options, seeds and batches as bytes. One function for each both writes and reads, so
 * that the two cannot drift apart. */
#ifndef RH_SAMPLE_WIRE_H
#define RH_SAMPLE_WIRE_H

#include "sample/batch.h"

/* After a failure, every later call does nothing. */
typedef struct rh_i_wire {
    rh_i_buffer *out; /* Where to append, on a word; NULL for reading. */
    rh_i_bytes in;    /* What is left to read. It is checked for its sizes. */
    rh_status status;
} rh_i_wire;

/* Bytes that hold no pointer. */
void rh_i_wire_value(rh_i_wire *wire, void *value, size_t bytes);

#define RH_I_WIRE(wire, object) rh_i_wire_value(wire, &(object), sizeof(object))

/* An array that may be NULL. Once read, the pointer at field leads into the message. */
void rh_i_wire_view(rh_i_wire *wire, void *field, size_t count, size_t size);

/* All but attrs, sample_fn and listed weights. To write, pass the plan that the options gave. Once
 * read, they point into the message and into type_fanouts. */
void rh_i_wire_options(rh_i_wire *wire, rh_sampler_options *options, const rh_i_plan *plan,
                       rh_i_buffer *type_fanouts);

/* Seeds that are read point into the message. */
void rh_i_wire_seeds(rh_i_wire *wire, rh_seeds *seeds);

/* All that the first stage puts in a batch. It is read into an empty one of the same plan. */
void rh_i_wire_batch(rh_i_wire *wire, rh_batch *batch);

#endif
