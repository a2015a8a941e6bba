#include "cli/interrupt.h"

#include <signal.h>
#include <time.h>

#include "cli/common/outcome.h"

static volatile sig_atomic_t noted_signal;
static volatile sig_atomic_t noted_second;

static void end_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

/* Launchers and timeout(1) send one signal twice, so a quick repeat does not count. */
static void note(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!noted_signal) {
        noted_second = (sig_atomic_t)now.tv_sec;
        noted_signal = number;
    } else if (now.tv_sec - noted_second > 1) {
        end_by(number);
    }
}

void cli_defer_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        action.sa_handler = note;
        action.sa_flags = 0; /* A read that waits for input is not resumed. */
        sigaction(numbers[i], &action, NULL);
    }
    /* A limit on file size then fails the write, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
}

bool cli_is_interrupted(void)
{
    return noted_signal != 0;
}

int cli_report_or_resignal(rh_status status)
{
    if (status == RH_OK || !noted_signal)
        return cli_report(status);
    cli_notice("interrupted; the output is as it was");
    end_by(noted_signal);
    return CLI_EXIT_FAILURE;
}
