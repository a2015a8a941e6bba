/* What partition and update share: the library's job, with its options as flags and its events as
 * feedback. */
#ifndef CLI_WRITING_H
#define CLI_WRITING_H

#include <stdio.h>

#include "cli/common/options.h"
#include "cli/common/progress.h"
#include "cli/totals.h"

typedef struct cli_writing {
    rh_partition *job;
    const char *out;
    char *folder; /* Where out leads, which outlasts replacing the working folder. */
    bool quiet;
    double began;
    cli_progress progress;
    FILE *notices; /* Gathers them in notices_text, for the closing summary. */
    char *notices_text;
    size_t notices_length;
} cli_writing;

/* Make the job, which the caller destroys. */
rh_status cli_writing_create(cli_writing *run);

/* Flags for a group whose settings are a cli_writing. To be freed; NULL if memory ran out. */
cli_option *cli_writing_options(const rh_partition_option *(*option_at)(int index));

/* The list ends with NULL. */
rh_status cli_writing_add_paths(cli_writing *run, const char *const *paths);

/* These stand around running the job, whose callback is the second. If the job succeeded and totals
 * is not NULL, the last sums up the notices and the data set, and fills in totals. */
rh_status cli_writing_begin(cli_writing *run);
bool cli_writing_show(void *user, const rh_partition_event *event);
rh_status cli_writing_end(cli_writing *run, rh_status status, cli_totals *totals);

#endif
