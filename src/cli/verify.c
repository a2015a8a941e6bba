/* rankhop verify. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/common/options.h"
#include "cli/totals.h"

int cli_verify(int argc, char **argv)
{
    const char *path = NULL;
    const cli_command command = {
        .name = "rankhop verify",
        .synopsis = "DIR",
        .summary = "Check every byte of a data set.\n\n"
                   "It reads each file and tests its checksums, offsets and ids. The exit status\n"
                   "is 1 if a file is at fault, and the message names the first.",
        .operands = &path,
    };
    rh_dataset *dataset = NULL;
    rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK)
        status = rh_dataset_open(path, &dataset);
    if (status == RH_OK)
        status = rh_dataset_verify(dataset);
    if (status == RH_OK) {
        cli_print_headline(dataset, path);
        puts(rh_schema_graph_ranges(rh_dataset_schema(dataset))
                 ? "OK: every file is whole, and so is every graph."
                 : "OK: every file is whole.");
    }
    cli_hold(status);
    rh_dataset_close(&dataset);
    return cli_report(status);
}
