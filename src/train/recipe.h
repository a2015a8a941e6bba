/* What the command line of rankhop-train settles. */
#ifndef TRAIN_RECIPE_H
#define TRAIN_RECIPE_H

#include "cli/common/job.h"
#include "cli/common/list.h"

typedef enum split { SPLIT_TRAIN, SPLIT_VAL, SPLIT_TEST, SPLIT_COUNT } split;

/* What every rank must be given alike, beyond the options that the library compares. */
typedef struct recipe_numbers {
    double learning_rate;
    double weight_decay;
    double dropout;
    uint64_t random_seed;
    uint64_t max_steps;
    int batch_size;
    int epochs;
    int hidden;
    int eval_every;
} recipe_numbers;

typedef struct recipe {
    cli_job job;
    recipe_numbers numbers;
    cli_list fanout;
    cli_list eval_fanout; /* As long as fanout. */
    rh_dealing dealing;
    rh_draw draw; /* For training. */
    rh_sample_on sample_on;
    const char *feature_attr; /* Each name is NULL to try the usual ones. */
    const char *label_attr;
    const char *sets[SPLIT_COUNT];
    bool json;
} recipe;

/* Free it even after a failure. */
rh_status recipe_read(recipe *out, int argc, char **argv);
void recipe_free(recipe *plan);

#endif
