#include "cli/writing.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/common/number.h"
#include "cli/interrupt.h"

/* The wheel runs this program inside Python, and sets this first. */
RH_API rh_partition_open_fn rankhop_open_table;

/* The job's arguments are the command line; a fault in a file has another status. */
static rh_status as_usage(rh_status status)
{
    return status == RH_ERR_ARGUMENT ? cli_misuse("%s", rh_last_error()) : status;
}

static rh_status set_in_job(const cli_option *option, const char *text, void *field)
{
    cli_writing *run = field;
    return as_usage(rh_partition_set(run->job, option->name, text));
}

cli_option *cli_writing_options(const rh_partition_option *(*option_at)(int index))
{
    int count = 0;
    while (option_at(count))
        count++;
    cli_option *options = calloc((size_t)count + 1, sizeof *options);
    for (int i = 0; options && i < count; i++) {
        const rh_partition_option *option = option_at(i);
        options[i] = (cli_option){option->name, option->value, set_in_job, 0, option->help};
    }
    return options;
}

bool cli_writing_show(void *user, const rh_partition_event *event)
{
    cli_writing *run = user;
    if (event->notice) {
        cli_progress_clear(&run->progress);
        cli_notice("%s", event->notice);
        fprintf(run->notices, "  %s\n", event->notice);
    } else if (!run->quiet) {
        cli_progress_show(&run->progress, event->stage, event->done, event->total);
    }
    return !cli_is_interrupted();
}

static rh_status print_summary(cli_writing *run, cli_totals *totals)
{
    rh_dataset *dataset = NULL;
    const rh_status status = rh_dataset_open(run->folder ? run->folder : run->out, &dataset);
    if (status != RH_OK)
        return status;
    /* On a terminal the notices stand right above, since the bar leaves no lines. */
    const bool in_sight = isatty(STDOUT_FILENO) && run->progress.on_terminal;
    if (fflush(run->notices) == 0 && run->notices_length > 0 && !in_sight)
        printf("Assumed:\n%s", run->notices_text);
    cli_print_headline(dataset, run->out);
    *totals = cli_dataset_totals(dataset);
    rh_dataset_close(&dataset);
    return RH_OK;
}

/* Each array shard, and each attribute that is reordered, keeps a file open. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

rh_status cli_writing_create(cli_writing *run)
{
    const rh_status status = rh_partition_create(&run->job);
    return status == RH_OK ? rh_partition_set_opener(run->job, rankhop_open_table, NULL) : status;
}

rh_status cli_writing_add_paths(cli_writing *run, const char *const *paths)
{
    rh_status status = RH_OK;
    for (; status == RH_OK && *paths; paths++)
        status = as_usage(rh_partition_add_path(run->job, *paths));
    return status;
}

rh_status cli_writing_begin(cli_writing *run)
{
    run->notices = open_memstream(&run->notices_text, &run->notices_length);
    if (!run->notices)
        return cli_no_memory();
    run->folder = realpath(run->out, NULL);
    allow_many_files();
    cli_defer_interrupts();
    run->began = cli_now();
    return RH_OK;
}

rh_status cli_writing_end(cli_writing *run, rh_status status, cli_totals *totals)
{
    status = as_usage(status);
    cli_progress_clear(&run->progress);
    if (status == RH_OK && totals)
        status = print_summary(run, totals);
    free(run->folder);
    fclose(run->notices);
    free(run->notices_text);
    return status;
}
