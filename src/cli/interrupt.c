#include "cli/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

/* A signal that the parent had ignored, as nohup does, stays ignored. */
static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
        return;
    action.sa_handler = handler;
    action.sa_flags = flags;
    sigaction(number, &action, NULL);
}

void cli_defer_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    /* Without SA_RESTART, a read that waits for input is not resumed. */
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        handle(numbers[i], note, 0);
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

static unsigned delay_seconds;
static char delay_notice[120];

static void end_delay(int number)
{
    (void)number;
    end_by(noted_signal);
}

static void begin_delay(int number)
{
    if (noted_signal)
        return;
    const int saved = errno;
    noted_signal = number;
    signal(SIGALRM, end_delay);
    alarm(delay_seconds);
    (void)!write(STDERR_FILENO, delay_notice, strlen(delay_notice));
    errno = saved;
}

void cli_delay_termination(int seconds)
{
    static const int numbers[] = {SIGTERM, SIGUSR1, SIGUSR2};
    delay_seconds = (unsigned)seconds;
    snprintf(delay_notice, sizeof delay_notice,
             "rankhop: told to stop; going on until the clients leave, for at most %d s\n",
             seconds);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        handle(numbers[i], begin_delay, SA_RESTART);
}
