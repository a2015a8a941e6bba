/* How a program ends. Functions return an rh_status, whether the library failed or the program did,
 * and the message waits here until one rank reports it. */
#ifndef CLI_COMMON_OUTCOME_H
#define CLI_COMMON_OUTCOME_H

#include <rankhop.h>

#define CLI_PRINTF(text, first) __attribute__((format(printf, text, first)))

enum { CLI_EXIT_FAILURE = 1, CLI_EXIT_USAGE = 2 };

/* The words that begin every message, such as "rankhop lookup". Borrowed. */
void cli_set_name(const char *name);

/* Print one line on standard error, at once. */
void cli_notice(const char *format, ...) CLI_PRINTF(1, 2);

/* Keep a message and an exit status for cli_report(). The arguments may include cli_message(). */
void cli_keep(int exit_status, const char *format, ...) CLI_PRINTF(2, 3);

/* Each of these keeps its text, and gives the status to return. */
#define cli_fail(status, ...) (cli_keep(CLI_EXIT_FAILURE, __VA_ARGS__), (rh_status)(status))
#define cli_misuse(...) (cli_keep(CLI_EXIT_USAGE, __VA_ARGS__), (rh_status)RH_ERR_ARGUMENT)
#define cli_no_memory() cli_fail(RH_ERR_NOMEM, "out of memory")
/* Stop with success and a text for standard output, as --help does. */
#define cli_answer(...) (cli_keep(0, __VA_ARGS__), (rh_status)RH_ERR_CANCELLED)

/* The message that was kept, or else the library's. */
const char *cli_message(void);

/* Keep the library's message, unless there is one already, lest a later call replace it. */
void cli_hold(rh_status status);

int cli_exit_status(rh_status status);

/* Print the message of a failure, check that standard output was written, and give the exit
 * status. */
int cli_report(rh_status status);

#endif
