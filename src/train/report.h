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
} epoch_result;

typedef struct final_result {
    /* The last loss and accuracies, with the seeds and seconds of all epochs. */
    epoch_result total;
    double test_accuracy;
    int ranks;
} final_result;

void report_epoch(const epoch_result *result, bool as_json);
void report_final(const final_result *result, bool as_json);

#endif
