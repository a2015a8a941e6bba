/* Ctrl-C and its like, for the commands that have files to clear away. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <rankhop.h>

/* From here on a first signal is only noted, and another, 2 s later, ends the program. */
void cli_defer_interrupts(void);

bool cli_is_interrupted(void);

/* As cli_report(), but a failure after a signal ends the program by that signal, so that the
 * script that started it stops too. */
int cli_report_or_resignal(rh_status status);

#endif
