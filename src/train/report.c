#include "train/report.h"

#include <math.h>
#include <stdio.h>

#include "cli/common/json.h"
#include "cli/common/number.h"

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
        cli_json_close(&json, '}');
        return;
    }
    printf("trained in %s on %d rank%s, at %s seeds/s\n", cli_format_duration(total->seconds).text,
           result->ranks, result->ranks == 1 ? "" : "s",
           cli_format_count((int64_t)rate_of(total)).text);
    print_accuracy("validation", total->val_accuracy);
    print_accuracy("test", result->test_accuracy);
}
