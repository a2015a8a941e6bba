#include "cli/common/options.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/common/number.h"
#include "util/size.h"

enum { HELP_INDENT = 28, HELP_WIDTH = 80 };

static void print_wrapped(FILE *out, const char *text)
{
    int column = HELP_INDENT;
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column > HELP_INDENT && column + 1 + length > HELP_WIDTH)
            column = fprintf(out, "\n%*s", HELP_INDENT, "") - 1;
        column += fprintf(out, "%s%.*s", column > HELP_INDENT ? " " : "", length, text);
        text += length;
        text += strspn(text, " ");
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const cli_option *option)
{
    int column = fprintf(out, "  --%s", option->name);
    if (option->value)
        column += fprintf(out, " %s", option->value);
    if (column + 2 > HELP_INDENT) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_INDENT - column, "");
    print_wrapped(out, option->help);
}

static void print_help(FILE *out, const cli_command *command)
{
    fprintf(out, "Usage: %s %s\n\n%s\n", command->name, command->synopsis, command->summary);
    for (int i = 0; i < CLI_MAX_GROUPS && command->groups[i].options; i++) {
        fprintf(out, "\n%s:\n", command->groups[i].title);
        for (const cli_option *option = command->groups[i].options; option->name; option++)
            print_option(out, option);
    }
    fputs("\nOther options:\n", out);
    print_option(out, &(cli_option){.name = "help", .help = "print this help"});
    print_option(out, &(cli_option){.name = "version", .help = "print the version"});
    if (command->epilogue)
        fprintf(out, "\n%s\n", command->epilogue);
}

static rh_status answer_help(const cli_command *command)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return cli_no_memory();
    print_help(out, command);
    const rh_status status = fclose(out) == 0 ? cli_answer("%s", text) : cli_no_memory();
    free(text);
    return status;
}

/* Names are never abbreviated, so that a new option cannot change what a command line means. */
static const cli_option *find_option(const cli_command *command, const char *word, void **field)
{
    if (strncmp(word, "--", 2) != 0)
        return NULL;
    const char *name = word + 2;
    const size_t length = strcspn(name, "=");
    for (int i = 0; i < CLI_MAX_GROUPS && command->groups[i].options; i++) {
        for (const cli_option *option = command->groups[i].options; option->name; option++) {
            if (strlen(option->name) == length && strncmp(option->name, name, length) == 0) {
                *field = (char *)command->groups[i].settings + option->offset;
                return option;
            }
        }
    }
    return NULL;
}

/* Read the option at argv[*at], and leave *at on the last word that it took. */
static rh_status parse_option(const cli_command *command, int argc, char **argv, int *at)
{
    const char *word = argv[*at];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return answer_help(command);
    if (strcmp(word, "--version") == 0)
        return cli_answer("%.*s %s\n", (int)strcspn(command->name, " "), command->name,
                          rh_version());
    void *field = NULL;
    const cli_option *option = find_option(command, word, &field);
    if (!option)
        return cli_misuse("unknown option '%s'", word);
    const char *equals = strchr(word, '=');
    const char *text = equals ? equals + 1 : NULL;
    if (!option->value && text)
        return cli_misuse("--%s takes no value", option->name);
    if (option->value && !text) {
        if (*at + 1 == argc || strncmp(argv[*at + 1], "--", 2) == 0)
            return cli_misuse("--%s needs a value: %s", option->name, option->value);
        text = argv[++*at];
    }
    const rh_status status = option->parse(option, text, field);
    if (status != RH_OK && strncmp(cli_message(), "--", 2) != 0)
        cli_keep(cli_exit_status(status), "--%s: %s", option->name, cli_message());
    return status;
}

rh_status cli_parse(const cli_command *command, int argc, char **argv)
{
    cli_set_name(command->name);
    const bool takes_one = command->max_operands == 0;
    int operands = 0;
    bool options_ended = false;
    for (int i = 1; i < argc; i++) {
        rh_status status = RH_OK;
        if (!options_ended && strcmp(argv[i], "--") == 0)
            options_ended = true;
        else if (!options_ended && argv[i][0] == '-' && argv[i][1] != '\0')
            status = parse_option(command, argc, argv, &i);
        else if (operands < (takes_one ? 1 : command->max_operands))
            command->operands[operands++] = argv[i];
        else
            status = cli_misuse("unexpected argument '%s'", argv[i]);
        if (status != RH_OK)
            return status;
    }
    if (takes_one && operands == 0)
        return cli_misuse("too few arguments; usage: %s %s", command->name, command->synopsis);
    return RH_OK;
}

rh_status cli_parse_switch(const cli_option *option, const char *text, void *field)
{
    (void)option;
    (void)text;
    *(bool *)field = true;
    return RH_OK;
}

rh_status cli_parse_text(const cli_option *option, const char *text, void *field)
{
    (void)option;
    *(const char **)field = text;
    return RH_OK;
}

rh_status cli_parse_choice(const cli_option *option, const char *text, void *field)
{
    const char *choice = option->value;
    for (int index = 0; *choice; index++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(choice, text, length) == 0) {
            memcpy(field, &index, sizeof index);
            return RH_OK;
        }
        choice += length + (choice[length] == '|');
    }
    return cli_misuse("'%s' is not one of %s", text, option->value);
}

static rh_status read_within(const char *text, int64_t least, int64_t most, int64_t *out)
{
    if (cli_read_integer(text, out) && *out >= least && *out <= most)
        return RH_OK;
    return cli_misuse("'%s' is not a whole number from %lld to %lld", text, (long long)least,
                      (long long)most);
}

static rh_status read_int(const char *text, int least, int *out)
{
    int64_t value = 0;
    const rh_status status = read_within(text, least, INT_MAX, &value);
    if (status == RH_OK)
        *out = (int)value;
    return status;
}

rh_status cli_parse_natural(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return read_int(text, 0, field);
}

rh_status cli_parse_positive(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return read_int(text, 1, field);
}

rh_status cli_parse_count(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return read_within(text, 0, INT64_MAX, field);
}

rh_status cli_parse_unsigned(const cli_option *option, const char *text, void *field)
{
    (void)option;
    if (cli_read_unsigned(text, field))
        return RH_OK;
    return cli_misuse("'%s' is not a whole number from 0 to 2^64 - 1", text);
}

rh_status cli_parse_real(const cli_option *option, const char *text, void *field)
{
    (void)option;
    double *value = field;
    if (cli_read_real(text, value) && *value >= 0)
        return RH_OK;
    return cli_misuse("'%s' is not a number from 0 up", text);
}

rh_status cli_parse_size(const cli_option *option, const char *text, void *field)
{
    (void)option;
    if (rh_i_parse_size(text, field))
        return RH_OK;
    return cli_misuse("'%s' is not a size, such as 512M or 1.5G", text);
}
