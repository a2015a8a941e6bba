/* rankhop-train: data-parallel GraphSAGE. Every rank holds the model, and takes the same steps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/number.h"
#include "cli/common/progress.h"
#include "train/adam.h"
#include "train/feed.h"
#include "train/matrix.h"
#include "train/reduce.h"
#include "train/report.h"
#include "util/random.h"

enum { SCORE_VALUES = sizeof(sage_score) / sizeof(double) };

/* It outlives the job, as whatever is reduced must. */
typedef struct trainer {
    recipe plan;
    rh_world *world;
    bool speaks;
    feed data;
    sage_model model;
    adam optimizer;
    float *gradient; /* Of the summed loss, and after it the number of labelled seeds. */
    sage_score score;
    cli_progress progress;
} trainer;

static rh_status check_recipes_match(const trainer *run)
{
    const recipe_numbers *mine = &run->plan.numbers;
    const int ranks = rh_world_describe(run->world)->size;
    unsigned char *all = calloc((size_t)ranks, sizeof *mine);
    if (!all)
        return cli_no_memory();
    rh_status status = rh_world_all_gather(run->world, mine, sizeof *mine, RH_DEFAULT_TIMEOUT, all);
    for (int rank = 1; rank < ranks && status == RH_OK; rank++)
        if (memcmp(all, all + (size_t)rank * sizeof *mine, sizeof *mine) != 0)
            status =
                cli_fail(RH_ERR_MISMATCH, "ranks 0 and %d have different training options", rank);
    free(all);
    return status;
}

static rh_status create_model(trainer *run)
{
    const recipe_numbers *numbers = &run->plan.numbers;
    const sage_shape shape = {run->data.feature_count, (size_t)numbers->hidden,
                              run->data.class_count, (int)run->plan.fanout.count};
    const rh_status status =
        sage_create(&run->model, shape, rh_i_random_at(numbers->random_seed, 0));
    if (status != RH_OK)
        return status;
    const size_t count = run->model.parameter_count;
    run->gradient = calloc(count + 1, sizeof *run->gradient);
    if (!run->gradient)
        return cli_no_memory();
    return adam_create(&run->optimizer, count, numbers->learning_rate, numbers->weight_decay);
}

/* Sums are reduced and then divided by all the seeds, so a short or empty batch weighs its due. */
static rh_status learn_from(trainer *run, const sage_batch *batch)
{
    const size_t count = run->model.parameter_count;
    const sage_dropout dropout = {run->plan.numbers.dropout,
                                  rh_batch_describe(run->data.batch)->key};
    const double seeds_before = run->score.seeds;
    memset(run->gradient, 0, count * sizeof *run->gradient);
    rh_status status = sage_run(&run->model, batch, dropout, &run->score, run->gradient);
    float *seeds = &run->gradient[count];
    *seeds = (float)(run->score.seeds - seeds_before);
    if (status == RH_OK)
        status = reduce_in_time(run->world, run->gradient, (int)count + 1, MPI_FLOAT, MPI_SUM,
                                "gradients");
    if (status == RH_OK && *seeds > 0)
        adam_step(&run->optimizer, run->gradient, 1 / *seeds, run->model.parameters);
    return status;
}

static void show_progress(trainer *run, split which, int epoch, int64_t step)
{
    static const char *const stages[SPLIT_COUNT] = {"training", "validating", "testing"};
    const int64_t steps = rh_loader_steps(run->data.loaders[which]);
    const int epochs = which == SPLIT_TRAIN ? run->plan.numbers.epochs : 1;
    if (run->speaks)
        cli_progress_show(&run->progress, stages[which], epoch * steps + step, epochs * steps);
}

/* Go once through a split, and leave the score of all ranks in run->score. */
static rh_status run_pass(trainer *run, split which, int epoch)
{
    run->score = (sage_score){0};
    rh_status status = rh_loader_start(run->data.loaders[which], (uint64_t)epoch, 0);
    for (int64_t step = 0; status == RH_OK; step++) {
        show_progress(run, which, epoch, step);
        sage_batch batch;
        status = feed_next(&run->data, which, &batch);
        if (status != RH_OK || !batch.nodes)
            break;
        status = which == SPLIT_TRAIN
                     ? learn_from(run, &batch)
                     : sage_run(&run->model, &batch, (sage_dropout){0}, &run->score, NULL);
    }
    cli_progress_clear(&run->progress);
    if (status == RH_OK)
        status =
            reduce_in_time(run->world, &run->score, SCORE_VALUES, MPI_DOUBLE, MPI_SUM, "scores");
    if (status == RH_OK && !isfinite(run->score.loss))
        return cli_fail(RH_ERR_RANGE,
                        "the loss is not finite: '%s' holds NaN or huge values, or "
                        "--learning-rate is too high",
                        rh_attr_describe(run->data.features)->name);
    return status;
}

static rh_status measure_accuracy(trainer *run, split which, double *accuracy)
{
    *accuracy = NAN;
    if (!run->data.loaders[which])
        return RH_OK;
    const rh_status status = run_pass(run, which, 0);
    if (run->score.seeds > 0)
        *accuracy = run->score.correct / run->score.seeds;
    return status;
}

static rh_status train_epoch(trainer *run, int epoch, epoch_result *out)
{
    const double began = cli_now();
    const rh_status status = run_pass(run, SPLIT_TRAIN, epoch);
    const sage_score score = run->score;
    if (status != RH_OK)
        return status;
    if (score.seeds == 0)
        return cli_fail(RH_ERR_RANGE, "no node of the training set has a label");
    *out = (epoch_result){.epoch = epoch + 1,
                          .loss = score.loss / score.seeds,
                          .train_accuracy = score.correct / score.seeds,
                          .val_accuracy = NAN,
                          .seeds = score.seeds,
                          .seconds = cli_now() - began};
    const int every = run->plan.numbers.eval_every;
    const bool validates = every > 0 && out->epoch % every == 0;
    return validates ? measure_accuracy(run, SPLIT_VAL, &out->val_accuracy) : RH_OK;
}

static rh_status train_and_test(trainer *run)
{
    final_result final = {.total = {.loss = NAN, .train_accuracy = NAN, .val_accuracy = NAN},
                          .ranks = rh_world_describe(run->world)->size};
    for (int epoch = 0; epoch < run->plan.numbers.epochs; epoch++) {
        epoch_result result;
        const rh_status status = train_epoch(run, epoch, &result);
        if (status != RH_OK)
            return status;
        if (run->speaks)
            report_epoch(&result, run->plan.json);
        result.seeds += final.total.seeds;
        result.seconds += final.total.seconds;
        final.total = result;
    }
    rh_status status = RH_OK;
    if (isnan(final.total.val_accuracy))
        status = measure_accuracy(run, SPLIT_VAL, &final.total.val_accuracy);
    if (status == RH_OK)
        status = measure_accuracy(run, SPLIT_TEST, &final.test_accuracy);
    if (status == RH_OK && run->speaks)
        report_final(&final, run->plan.json);
    return status;
}

static rh_status train(rh_graph *graph, void *user)
{
    trainer *run = user;
    run->world = rh_graph_world(graph);
    run->speaks = cli_is_speaker(graph);
    matrix_share_cores(rh_world_describe(run->world)->local_size);
    rh_status status = check_recipes_match(run);
    if (status == RH_OK)
        status = feed_open(&run->data, graph, &run->plan);
    if (status == RH_OK)
        status = create_model(run);
    return status == RH_OK ? train_and_test(run) : status;
}

int main(int argc, char **argv)
{
    trainer run = {0};
    const rh_status parsed = recipe_read(&run.plan, argc, argv);
    const int exit_status = cli_job_run(&run.plan.job, parsed, train, &run);
    free(run.gradient);
    adam_free(&run.optimizer);
    sage_free(&run.model);
    feed_free(&run.data);
    recipe_free(&run.plan);
    return exit_status;
}
