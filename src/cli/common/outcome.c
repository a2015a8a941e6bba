#include "cli/common/outcome.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *program_name = "rankhop";

static struct {
    bool present;
    int exit_status;
    char *message; /* NULL if memory ran out. */
} kept;

void cli_set_name(const char *name)
{
    program_name = name;
}

/* One write for the whole line, so that the lines of several ranks do not mix. */
void cli_notice(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_name, text);
}

void cli_keep(int exit_status, const char *format, ...)
{
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    const bool written = vasprintf(&message, format, arguments) >= 0;
    va_end(arguments);
    free(kept.message);
    kept.present = true;
    kept.message = written ? message : NULL;
    kept.exit_status = written ? exit_status : CLI_EXIT_FAILURE;
}

const char *cli_message(void)
{
    if (!kept.present)
        return rh_last_error();
    return kept.message ? kept.message : "out of memory";
}

void cli_hold(rh_status status)
{
    if (status != RH_OK && !kept.present)
        cli_keep(CLI_EXIT_FAILURE, "%s", rh_last_error());
}

int cli_exit_status(rh_status status)
{
    if (status == RH_OK)
        return 0;
    return kept.present ? kept.exit_status : CLI_EXIT_FAILURE;
}

int cli_report(rh_status status)
{
    const int exit_status = cli_exit_status(status);
    if (exit_status == 0 && status != RH_OK)
        fputs(cli_message(), stdout);
    const bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (exit_status == 0 && !written) {
        cli_notice("cannot write to standard output: %s", strerror(errno));
        return CLI_EXIT_FAILURE;
    }
    if (exit_status != 0)
        cli_notice("%s", cli_message());
    if (exit_status == CLI_EXIT_USAGE)
        fprintf(stderr, "Try '%s --help'.\n", program_name);
    return exit_status;
}
