/* A graph as a task: its features, labels and splits, delivered as the model takes them. */
#ifndef TRAIN_FEED_H
#define TRAIN_FEED_H

#include "train/recipe.h"
#include "train/sage.h"

/* Starts zeroed. */
typedef struct feed {
    rh_graph *graph;
    const rh_attr *features;
    const rh_attr *labels;
    size_t feature_count;
    size_t class_count;
    rh_loader *loaders[SPLIT_COUNT]; /* NULL for a split that the graph lacks. */
    rh_batch *batch;                 /* The one last delivered. */
    double *seed_labels;
    float *converted;     /* Its features, unless they come as float32. */
    size_t room;          /* Rows in each of those two. */
    double label_scan[2]; /* Here because a reduction may outlive its caller. */
} feed;

/* Collective. */
rh_status feed_open(feed *data, rh_graph *graph, const recipe *plan);

/* Take a split's next batch, which lasts until the next call. Collective.
 * At the epoch's end, data->batch is NULL. */
rh_status feed_next(feed *data, split which, sage_batch *out);

/* Local; the loaders go with the world. */
void feed_free(feed *data);

#endif
