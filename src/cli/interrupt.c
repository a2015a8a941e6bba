#include "cli/interrupt.h"

#include <signal.h>

#include "cli/common/outcome.h"

static volatile sig_atomic_t noted_signal;

static void note(int number)
{
    noted_signal = number;
}

void cli_defer_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        action.sa_handler = note;
        action.sa_flags = (int)SA_RESETHAND;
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
    signal(noted_signal, SIG_DFL);
    raise(noted_signal);
    return CLI_EXIT_FAILURE;
}
