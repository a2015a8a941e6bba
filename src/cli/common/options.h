/* Command lines, read and explained from one table. */
#ifndef CLI_COMMON_OPTIONS_H
#define CLI_COMMON_OPTIONS_H

#include "cli/common/outcome.h"

typedef struct cli_option cli_option;

/* Store the meaning of text, which is NULL for a switch, in field. A failure's message gains the
 * option's name, unless it starts with one. */
typedef rh_status cli_parser(const cli_option *option, const char *text, void *field);

struct cli_option {
    const char *name;  /* Without its dashes. */
    const char *value; /* What the value looks like; NULL for a switch. */
    cli_parser *parse;
    size_t offset; /* Of the field, within its group's settings. */
    const char *help;
};

typedef struct cli_group {
    const char *title;
    const cli_option *options; /* Ended by one without a name. */
    void *settings;
} cli_group;

enum { CLI_MAX_GROUPS = 10 };

typedef struct cli_command {
    const char *name;     /* Such as "rankhop lookup". */
    const char *synopsis; /* What follows the name, such as "DIR [OPTION]...". */
    const char *summary;  /* Printed as it is, above the options. */
    const char *epilogue; /* Likewise below them; may be NULL. */
    cli_group groups[CLI_MAX_GROUPS];
    const char **operands; /* Receives the words that are not options. */
    int max_operands;      /* If set, up to so many; else exactly one. */
} cli_command;

/* Read argv[1] onwards: --NAME VALUE, --NAME=VALUE and operands, in any order. Anything but RH_OK
 * ends the program through cli_report(), which is also how --help and --version are answered. */
rh_status cli_parse(const cli_command *command, int argc, char **argv);

/* Parsers, with the type of their field. */
cli_parser cli_parse_switch;   /* bool */
cli_parser cli_parse_text;     /* const char * */
cli_parser cli_parse_choice;   /* An enum: the text's place in a value such as "memory|map". */
cli_parser cli_parse_natural;  /* int, from 0 */
cli_parser cli_parse_positive; /* int, from 1 */
cli_parser cli_parse_count;    /* int64_t, from 0 */
cli_parser cli_parse_unsigned; /* uint64_t */
cli_parser cli_parse_real;     /* double, finite and from 0 */
cli_parser cli_parse_size;     /* size_t, from a text such as 512M or 1.5GiB */

#endif
