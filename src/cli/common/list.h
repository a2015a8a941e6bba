/* A LIST: items between commas, or @FILE for a file that holds them in one row or one column. */
#ifndef CLI_COMMON_LIST_H
#define CLI_COMMON_LIST_H

#include "cli/common/options.h"

/* Zeroed, it is a list that was not given. */
typedef struct cli_list {
    size_t count;
    char **items;
    int64_t *values; /* The items as whole numbers, if they were read as such. */
    char *text;      /* What the items point into. */
} cli_list;

/* Parsers for a cli_list, which they replace. */
cli_parser cli_parse_names;    /* Any text; an item that holds a comma is quoted as in CSV. */
cli_parser cli_parse_numerals; /* Items with digits, so that spaces and semicolons divide too. */
cli_parser cli_parse_integers; /* Numerals that are whole numbers. */

void cli_list_free(cli_list *list);

#endif
