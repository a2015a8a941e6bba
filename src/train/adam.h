/* Adam with PyTorch's constants, and its weight decay: a share of each parameter added to the
 * gradient. */
#ifndef TRAIN_ADAM_H
#define TRAIN_ADAM_H

#include <rankhop.h>

typedef struct adam {
    double learning_rate;
    double weight_decay;
    size_t count;
    int64_t steps;
    float *moments; /* Running means of count gradients, and then of their squares. */
} adam;

rh_status adam_create(adam *optimizer, size_t count, double learning_rate, double weight_decay);
void adam_free(adam *optimizer);

/* Take one step against scale x gradient. */
void adam_step(adam *optimizer, const float *gradient, float scale, float *parameters);

#endif
