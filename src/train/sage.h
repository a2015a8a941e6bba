/* GraphSAGE for node classification, on plain arrays.
 *
 * A layer gives each node  mean(in-neighbours) W + self V + b,  and ReLU and dropout sit between
 * layers. There is a layer for each hop, and each computes only the rows that the seeds need. */
#ifndef TRAIN_SAGE_H
#define TRAIN_SAGE_H

#include <rankhop.h>

enum { SAGE_MAX_LAYERS = 16 };

typedef struct sage_shape {
    size_t features;
    size_t hidden;
    size_t classes;
    int layers; /* From 1 to SAGE_MAX_LAYERS. */
} sage_shape;

typedef struct sage_batch {
    rh_block blocks[SAGE_MAX_LAYERS]; /* The input layer's first. */
    const float *features;            /* A row for each node. */
    const double *labels; /* A class for each seed; negative or NaN where there is none. */
} sage_batch;

/* Sums over the labelled seeds. */
typedef struct sage_score {
    double seeds;
    double correct;
    double loss; /* Cross-entropy. */
} sage_score;

typedef struct sage_dropout {
    double share;
    uint64_t key; /* Each layer has a stream under it, with a number for each output. */
} sage_dropout;

/* Room for one layer's rows, which grows to fit the largest batch. */
typedef struct sage_rows {
    size_t capacity;
    size_t bytes;
    float *means;
    float *outputs;
    float *output_gradients; /* All zeros, but during a backward pass. */
} sage_rows;

typedef struct sage_model {
    sage_shape shape;
    size_t parameter_count;
    float *parameters; /* Layer by layer: W and V, each inputs x outputs, and b. */
    sage_rows rows[SAGE_MAX_LAYERS];
} sage_model;

/* Parameters start as PyG's do: uniform within 1 / sqrt(inputs). Free it even after a failure. */
rh_status sage_create(sage_model *model, sage_shape shape, uint64_t key);
void sage_free(sage_model *model);

/* Add a batch to the score and, unless gradient is NULL, add the gradient of its summed loss. */
rh_status sage_run(sage_model *model, const sage_batch *batch, sage_dropout dropout,
                   sage_score *score, float *gradient);

#endif
