#include "train/adam.h"

#include <math.h>
#include <stdlib.h>

#include "cli/common/outcome.h"

static const float MEAN_DECAY = 0.9F;
static const float SQUARE_DECAY = 0.999F;
static const float EPSILON = 1e-8F;

rh_status adam_create(adam *optimizer, size_t count, double learning_rate, double weight_decay)
{
    *optimizer = (adam){learning_rate, weight_decay, count, 0, calloc(count, 2 * sizeof(float))};
    return optimizer->moments ? RH_OK : cli_no_memory();
}

void adam_free(adam *optimizer)
{
    free(optimizer->moments);
    optimizer->moments = NULL;
}

/* Weight decay drives unused weights towards 0, and arithmetic on subnormal numbers crawls. */
static float unless_tiny(float value)
{
    return fabsf(value) < 1e-15F ? 0 : value;
}

void adam_step(adam *optimizer, const float *gradient, float scale, float *parameters)
{
    const double steps = (double)++optimizer->steps;
    const float rate = (float)(optimizer->learning_rate / (1 - pow(MEAN_DECAY, steps)));
    const float root_scale = (float)(1 / sqrt(1 - pow(SQUARE_DECAY, steps)));
    const float decay = (float)optimizer->weight_decay;
    float *means = optimizer->moments;
    float *squares = means + optimizer->count;
    for (size_t i = 0; i < optimizer->count; i++) {
        const float slope = unless_tiny(scale * gradient[i] + decay * parameters[i]);
        means[i] = unless_tiny(MEAN_DECAY * means[i] + (1 - MEAN_DECAY) * slope);
        squares[i] = SQUARE_DECAY * squares[i] + (1 - SQUARE_DECAY) * slope * slope;
        parameters[i] -= rate * means[i] / (sqrtf(squares[i]) * root_scale + EPSILON);
    }
}
