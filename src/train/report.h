/* The lines that rankhop-train prints. An accuracy that was not measured is NaN. */
#ifndef TRAIN_REPORT_H
#define TRAIN_REPORT_H

#include <rankhop.h>

typedef struct epoch_result {
    int epoch; /* From 1. */
    double loss;
    double train_accuracy;
    double val_accuracy;
    double seeds;
    double seconds;
    int64_t steps;
    double median_step_seconds;
} epoch_result;

typedef enum stage { STAGE_LOADING, STAGE_COMPUTING, STAGE_ALL_REDUCE, STAGE_COUNT } stage;

typedef struct final_result {
    /* The last epoch's figures, with the seeds, seconds and steps of all epochs. */
    epoch_result total;
    double test_accuracy;
    int ranks;
    double seconds_spent[STAGE_COUNT]; /* In training steps; the mean over the ranks. */
    const rh_summary *summary;
} final_result;

const char *report_stage_name(stage which);
void report_epoch(const epoch_result *result, bool as_json);
void report_final(const final_result *result, bool as_json);

#endif
