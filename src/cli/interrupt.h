/* Signals, for the commands that have something to finish first. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <rankhop.h>

/* From here on a first signal is only noted, and another, 2 s later, ends the program. */
void cli_defer_interrupts(void);

bool cli_is_interrupted(void);

/* As cli_report(), but a failure after a signal ends the program by that signal, so that the
 * script that started it stops too. */
int cli_report_or_resignal(rh_status status);

/* From here on, the signals by which schedulers warn of a job's end take effect so many seconds
 * after the first, unless the program has ended by then. */
void cli_delay_termination(int seconds);

#endif
