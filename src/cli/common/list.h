/* A LIST: items between commas, or @FILE for a file that holds them in one row or one column. */
#ifndef CLI_COMMON_LIST_H
#define CLI_COMMON_LIST_H

#include "cli/common/options.h"

#define CLI_LIST_HELP "A LIST is comma-separated, or @FILE."

/* Zeroed, it is a list that was not given. */
typedef struct cli_list {
    size_t count;
    char **items;
    int64_t *values;   /* The items as whole numbers; of links, the sources. */
    int64_t *targets;  /* NULL unless they are links. */
    double *reals;     /* NULL unless one is a fraction, and then in place of values. */
    char *text;        /* What the items point into. */
    rh_time_unit unit; /* What the items count, if they are dates or a duration. */
} cli_list;

/* Parsers for a cli_list, which they replace. */
cli_parser cli_parse_names; /* Any text; an item that holds a comma is quoted as in CSV. */
/* Spaces and semicolons divide the items of these too. */
cli_parser cli_parse_integers;
cli_parser cli_parse_numbers; /* Whole or not. */
cli_parser cli_parse_times;   /* Such numbers, or all of them dates. */
cli_parser cli_parse_seeds;   /* Integers, or all of them links written SOURCE:TARGET. */

/* As cli_parse_names, with a file in an encoding, which may be NULL. */
rh_status cli_read_names(const char *text, const char *encoding, cli_list *list);

/* The values or the reals, and their type. If the list was not given, NULL, and dtype stays. */
const void *cli_list_numbers(const cli_list *list, rh_dtype *dtype);

void cli_list_free(cli_list *list);

#endif
