#include "cli/common/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/common/number.h"
#include "cli/common/outcome.h"

enum { BAR_WIDTH = 20, LINE_BYTES = 200 };

static const double SECONDS_BETWEEN_BARS = 0.1;
static const double SECONDS_BETWEEN_LINES = 10;

static bool is_terminal(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

static int terminal_columns(void)
{
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/* share is negative if it is unknown, and has gained so much in so many seconds. */
static void describe(char *text, double share, double gained, double seconds)
{
    if (share < 0)
        snprintf(text, LINE_BYTES, "%s so far", cli_format_duration(seconds).text);
    else if (gained > 0 && seconds >= SECONDS_BETWEEN_BARS)
        snprintf(text, LINE_BYTES, "%.0f%%, %s left", floor(100 * share),
                 cli_format_duration(seconds * (1 - share) / gained).text);
    else
        snprintf(text, LINE_BYTES, "%.0f%%", floor(100 * share));
}

/* A line that wrapped could not be drawn over. */
static void draw_bar(const char *stage, double share, const char *state)
{
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', (size_t)(fmax(share, 0) * BAR_WIDTH));
    char line[2 * LINE_BYTES];
    snprintf(line, sizeof line, "%s [%s] %s", stage, bar, state);
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
}

void cli_progress_show(cli_progress *progress, const char *stage, int64_t done, int64_t total)
{
    const double now = cli_now();
    const double share = total > 0 ? fmin((double)done / (double)total, 1) : -1;
    const bool is_new = strncmp(stage, progress->stage, sizeof progress->stage - 1) != 0;
    if (is_new) {
        snprintf(progress->stage, sizeof progress->stage, "%s", stage);
        progress->began = now;
        progress->first_share = fmax(share, 0);
        progress->on_terminal = is_terminal();
    } else if (now - progress->shown <
               (progress->on_terminal ? SECONDS_BETWEEN_BARS : SECONDS_BETWEEN_LINES)) {
        return;
    }
    progress->shown = now;
    progress->bar_is_up = progress->on_terminal;

    char state[LINE_BYTES];
    describe(state, share, share - progress->first_share, now - progress->began);
    if (progress->on_terminal)
        draw_bar(progress->stage, share, state);
    else if (is_new)
        cli_notice("%s", stage);
    else
        cli_notice("%s: %s", stage, state);
}

void cli_progress_clear(cli_progress *progress)
{
    if (progress->bar_is_up)
        fputs("\r\033[K", stderr);
    progress->bar_is_up = false;
}
