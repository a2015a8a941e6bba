#include <string.h>

#include "cli/commands.h"
#include "cli/common/options.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"generate", cli_generate}, {"partition", cli_partition}, {"update", cli_update},
    {"info", cli_info},         {"verify", cli_verify},       {"lookup", cli_lookup},
    {"sample", cli_sample},     {"serve", cli_serve},
};

static const char SUMMARY[] =
    "Prepare, inspect and serve graphs that are spread over MPI ranks.\n"
    "\n"
    "Commands:\n"
    "  generate                  write a random graph with classes to learn\n"
    "  partition                 cut a graph into a data set of part files\n"
    "  update                    add to a data set, or change its attributes and sets\n"
    "  info                      describe a data set and its balance\n"
    "  verify                    check every byte of a data set\n"
    "  lookup                    print the rows of some nodes or edges\n"
    "  sample                    print one sampled batch\n"
    "  serve                     hold a data set for a trainer in the same job";

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof commands / sizeof *commands; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);

    const char *unknown = NULL;
    const cli_command command = {
        .name = "rankhop",
        .synopsis = "COMMAND [ARGUMENT]...",
        .summary = SUMMARY,
        .epilogue = "Each command has its own --help.",
        .operands = &unknown,
    };
    const rh_status status = cli_parse(&command, argc < 2 ? argc : 2, argv);
    return cli_report(status == RH_OK ? cli_misuse("unknown command '%s'", unknown) : status);
}
