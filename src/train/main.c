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
    double *step_seconds; /* Of each step of the latest epoch. */
    double seconds_spent[STAGE_COUNT];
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

static int64_t steps_of(const trainer *run, split which)
{
    const int64_t steps = rh_loader_steps(run->data.loaders[which]);
    const uint64_t most = run->plan.numbers.max_steps;
    return most > 0 && most < (uint64_t)steps ? (int64_t)most : steps;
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
    run->step_seconds = calloc((size_t)steps_of(run, SPLIT_TRAIN) + 1, sizeof(double));
    if (!run->gradient || !run->step_seconds)
        return cli_no_memory();
    return adam_create(&run->optimizer, count, numbers->learning_rate, numbers->weight_decay);
}

/* Count the time from *since until now, which becomes *since. */
static void end_stage(trainer *run, stage which, double *since)
{
    const double now = cli_now();
    rh_world_add_stage(run->world, report_stage_name(which), now - *since,
                       which == STAGE_ALL_REDUCE);
    run->seconds_spent[which] += now - *since;
    *since = now;
}

/* Gradients are summed and then divided by the seeds of all ranks, so each seed counts equally
 * however full its batch is. */
static rh_status train_step(trainer *run, int64_t step)
{
    const double began = cli_now();
    double since = began;
    sage_batch batch;
    rh_status status = feed_next(&run->data, SPLIT_TRAIN, &batch);
    if (status != RH_OK)
        return status;
    end_stage(run, STAGE_LOADING, &since);

    const size_t count = run->model.parameter_count;
    const sage_dropout dropout = {run->plan.numbers.dropout,
                                  rh_batch_describe(run->data.batch)->key};
    const double seeds_before = run->score.seeds;
    memset(run->gradient, 0, count * sizeof *run->gradient);
    status = sage_run(&run->model, &batch, dropout, &run->score, run->gradient);
    float *seeds = &run->gradient[count];
    *seeds = (float)(run->score.seeds - seeds_before);
    end_stage(run, STAGE_COMPUTING, &since);

    if (status == RH_OK)
        status = reduce_in_time(run->world, run->gradient, (int)count + 1, MPI_FLOAT, MPI_SUM,
                                "gradients");
    end_stage(run, STAGE_ALL_REDUCE, &since);

    if (status == RH_OK && *seeds > 0)
        adam_step(&run->optimizer, run->gradient, 1 / *seeds, run->model.parameters);
    end_stage(run, STAGE_COMPUTING, &since);
    run->step_seconds[step] = since - began;
    return status;
}

static rh_status evaluate_step(trainer *run, split which)
{
    sage_batch batch;
    const rh_status status = feed_next(&run->data, which, &batch);
    return status == RH_OK ? sage_run(&run->model, &batch, (sage_dropout){0}, &run->score, NULL)
                           : status;
}

static void show_progress(trainer *run, split which, int epoch, int64_t step)
{
    static const char *const stages[SPLIT_COUNT] = {"training", "validating", "testing"};
    const int64_t steps = steps_of(run, which);
    const int epochs = which == SPLIT_TRAIN ? run->plan.numbers.epochs : 1;
    if (run->speaks)
        cli_progress_show(&run->progress, stages[which], epoch * steps + step, epochs * steps);
}

/* Go once through a split, and leave the score of all ranks in run->score. */
static rh_status run_pass(trainer *run, split which, int epoch)
{
    run->score = (sage_score){0};
    rh_status status = rh_loader_start(run->data.loaders[which], (uint64_t)epoch, 0);
    for (int64_t step = 0; step < steps_of(run, which) && status == RH_OK; step++) {
        show_progress(run, which, epoch, step);
        status = which == SPLIT_TRAIN ? train_step(run, step) : evaluate_step(run, which);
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

static int compare_reals(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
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
    const int64_t steps = steps_of(run, SPLIT_TRAIN);
    *out = (epoch_result){.epoch = epoch + 1,
                          .steps = steps,
                          .median_step_seconds = median_of(run->step_seconds, (size_t)steps),
                          .loss = score.loss / score.seeds,
                          .train_accuracy = score.correct / score.seeds,
                          .val_accuracy = NAN,
                          .seeds = score.seeds,
                          .seconds = cli_now() - began};
    const int every = run->plan.numbers.eval_every;
    const bool validates = every > 0 && out->epoch % every == 0;
    return validates ? measure_accuracy(run, SPLIT_VAL, &out->val_accuracy) : RH_OK;
}

static rh_status summarize_training(trainer *run, final_result *final)
{
    rh_status status = rh_world_summarize(run->world, &final->summary);
    if (status == RH_OK)
        status = reduce_in_time(run->world, run->seconds_spent, STAGE_COUNT, MPI_DOUBLE, MPI_SUM,
                                "times");
    for (stage which = 0; which < STAGE_COUNT; which++)
        final->seconds_spent[which] = run->seconds_spent[which] / final->ranks;
    return status;
}

static rh_status train_and_test(trainer *run)
{
    final_result final = {.total = {.loss = NAN,
                                    .train_accuracy = NAN,
                                    .val_accuracy = NAN,
                                    .median_step_seconds = NAN},
                          .ranks = rh_world_describe(run->world)->size};
    rh_world_reset_counters(run->world);
    for (int epoch = 0; epoch < run->plan.numbers.epochs; epoch++) {
        epoch_result result;
        const rh_status status = train_epoch(run, epoch, &result);
        if (status != RH_OK)
            return status;
        if (run->speaks)
            report_epoch(&result, run->plan.json);
        result.steps += final.total.steps;
        result.seeds += final.total.seeds;
        result.seconds += final.total.seconds;
        final.total = result;
    }
    rh_status status = summarize_training(run, &final);
    if (status == RH_OK && isnan(final.total.val_accuracy))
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
    matrix_limit_threads(rh_world_describe(run->world)->cores);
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
    free(run.step_seconds);
    adam_free(&run.optimizer);
    sage_free(&run.model);
    feed_free(&run.data);
    recipe_free(&run.plan);
    return exit_status;
}
