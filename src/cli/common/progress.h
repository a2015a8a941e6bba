/* Progress on standard error: a bar with an estimate on a terminal, and plain lines otherwise. */
#ifndef CLI_COMMON_PROGRESS_H
#define CLI_COMMON_PROGRESS_H

#include <rankhop.h>

/* Starts zeroed. */
typedef struct cli_progress {
    char stage[80];
    double began;       /* When the stage did. */
    double first_share; /* Done by then, since a stage may be taken up again. */
    double shown;
    bool on_terminal;
    bool bar_is_up;
} cli_progress;

/* Cheap enough to call often. total is 0 if it is unknown. */
void cli_progress_show(cli_progress *progress, const char *stage, int64_t done, int64_t total);

/* Take the bar down, to make way for other output. */
void cli_progress_clear(cli_progress *progress);

#endif
