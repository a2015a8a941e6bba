#include "train/report.h"

#include <math.h>
#include <stdio.h>

#include "cli/common/json.h"
#include "cli/common/number.h"
#include "cli/common/outcome.h"

const char *report_stage_name(stage which)
{
    static const char *const names[STAGE_COUNT] = {"loading", "computing", "all_reduce"};
    return names[which];
}

static double rate_of(const epoch_result *result)
{
    return result->seconds > 0 ? result->seeds / result->seconds : 0;
}

static void write_figures(cli_json *json, const epoch_result *result)
{
    cli_json_real(json, "loss", result->loss);
    cli_json_real(json, "train_accuracy", result->train_accuracy);
    cli_json_real(json, "val_accuracy", result->val_accuracy);
    cli_json_real(json, "seconds", result->seconds);
    cli_json_real(json, "seeds_per_second", rate_of(result));
    cli_json_integer(json, "steps", result->steps);
    cli_json_real(json, "median_step_seconds", result->median_step_seconds);
}

void report_epoch(const epoch_result *result, bool as_json)
{
    if (as_json) {
        cli_json json = {0};
        cli_json_open(&json, NULL, '{');
        cli_json_integer(&json, "epoch", result->epoch);
        write_figures(&json, result);
        cli_json_close(&json, '}');
    } else {
        printf("epoch %3d  loss %.4f  accuracy %.3f", result->epoch, result->loss,
               result->train_accuracy);
        if (!isnan(result->val_accuracy))
            printf("  validation %.3f", result->val_accuracy);
        printf("  %s seeds/s\n", cli_format_count((int64_t)rate_of(result)).text);
    }
    fflush(stdout);
}

static void print_accuracy(const char *name, double accuracy)
{
    if (!isnan(accuracy))
        printf("%s accuracy %.3f\n", name, accuracy);
}

static void write_time_spent(cli_json *json, const final_result *result)
{
    cli_json_open(json, "seconds_spent", '{');
    for (stage which = 0; which < STAGE_COUNT; which++)
        cli_json_real(json, report_stage_name(which), result->seconds_spent[which]);
    cli_json_integer(json, "slowest_rank", result->summary->slowest_rank);
    cli_json_string(json, "slowest_host", result->summary->slowest_host);
    cli_json_close(json, '}');
}

/* On standard error, since scripts read the last lines of the output for the accuracies. */
static void print_time_spent(const final_result *result)
{
    const double *spent = result->seconds_spent;
    const double all = spent[STAGE_LOADING] + spent[STAGE_COMPUTING] + spent[STAGE_ALL_REDUCE];
    if (result->total.steps == 0)
        return;
    fflush(stdout);
    cli_notice("a step took %.3g ms: %.0f%% waiting for its batch, %.0f%% computing, %.0f%% in the "
               "gradient all-reduce",
               1e3 * all / (double)result->total.steps, 100 * spent[STAGE_LOADING] / all,
               100 * spent[STAGE_COMPUTING] / all, 100 * spent[STAGE_ALL_REDUCE] / all);
    if (result->ranks > 1)
        cli_notice("the others waited most for rank %d on %s", result->summary->slowest_rank,
                   result->summary->slowest_host);
}

void report_final(const final_result *result, bool as_json)
{
    const epoch_result *total = &result->total;
    if (as_json) {
        cli_json json = {0};
        cli_json_open(&json, NULL, '{');
        cli_json_integer(&json, "epochs", total->epoch);
        cli_json_integer(&json, "ranks", result->ranks);
        write_figures(&json, total);
        cli_json_real(&json, "test_accuracy", result->test_accuracy);
        write_time_spent(&json, result);
        cli_json_close(&json, '}');
        return;
    }
    printf("trained in %s on %d rank%s, at %s seeds/s\n", cli_format_duration(total->seconds).text,
           result->ranks, result->ranks == 1 ? "" : "s",
           cli_format_count((int64_t)rate_of(total)).text);
    print_accuracy("validation", total->val_accuracy);
    print_accuracy("test", result->test_accuracy);
    print_time_spent(result);
}
