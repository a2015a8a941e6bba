#include "cli/common/list.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/number.h"
#include "cli/common/text.h"

typedef struct splitter {
    cli_list *list;
    const char *path; /* NULL for a list on the command line. */
    size_t line;
    size_t rows; /* Lines that held items. */
    bool numerals;
    bool integers;
} splitter;

static rh_status refuse(const splitter *split, const char *item, const char *problem)
{
    if (split->path)
        return cli_fail(RH_ERR_FORMAT, "%s, line %zu: '%.60s' %s", split->path, split->line, item,
                        problem);
    return cli_misuse("'%.60s' %s", item, problem);
}

static const char *separators(const splitter *split)
{
    return split->numerals ? ",; \t" : ",";
}

/* Move the text between quotes to the item's start. Returns what follows it, or NULL. */
static char *unquote(char *item)
{
    char *to = item;
    for (char *from = item + 1; *from; *to++ = *from++) {
        if (*from == '"' && *++from != '"') {
            *to = '\0';
            return from;
        }
    }
    return NULL;
}

static void trim_end(char *text, const char *unwanted)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(unwanted, text[length - 1]))
        text[--length] = '\0';
}

/* End the item at *cursor, and move on to the next. */
static rh_status cut_item(const splitter *split, char **cursor)
{
    char *item = *cursor;
    const bool quoted = *item == '"';
    char *end = quoted ? unquote(item) : item + strcspn(item, separators(split));
    if (!end)
        return refuse(split, item, "lacks its closing quote");
    if (end == item)
        return refuse(split, item, "follows an empty item");
    if (*end && !strchr(separators(split), *end) && !strchr(" \t", *end))
        return refuse(split, end, "follows a closing quote");
    char *next = end + strspn(end, " \t");
    next += *next && strchr(separators(split), *next);
    *cursor = next + strspn(next, " \t");
    *end = '\0';
    if (!quoted)
        trim_end(item, " \t");
    return RH_OK;
}

/* Comments, and a title or header above a file's numbers. */
static bool is_remark(const splitter *split, const char *line)
{
    return split->path && split->numerals &&
           (*line == '#' || (split->rows == 0 && !strpbrk(line, "0123456789")));
}

static rh_status split_line(splitter *split, char *line)
{
    cli_list *list = split->list;
    line += strspn(line, " \t");
    trim_end(line, split->numerals ? ",; \t" : ", \t");
    if (!*line || is_remark(split, line))
        return RH_OK;
    for (split->rows++; *line; list->count++) {
        char *item = line;
        /* Were tables allowed, an index column or a decimal comma would pass for more items. */
        if (split->rows > 1 && list->count >= split->rows)
            return refuse(split, item, "is in a table, but a list is one row or one column");
        const rh_status status = cut_item(split, &line);
        if (status != RH_OK)
            return status;
        if (split->integers && !cli_read_integer(item, &list->values[list->count]))
            return refuse(split, item, "is not a whole number of 64 bits");
        list->items[list->count] = item;
    }
    return RH_OK;
}

static rh_status split_text(splitter *split)
{
    cli_list *list = split->list;
    const size_t most = strlen(list->text) / 2 + 1;
    list->items = calloc(most, sizeof *list->items);
    list->values = split->integers ? calloc(most, sizeof *list->values) : NULL;
    if (!list->items || (split->integers && !list->values))
        return cli_no_memory();
    rh_status status = RH_OK;
    for (char *line = list->text; *line && status == RH_OK;) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        split->line++;
        status = split_line(split, line);
        line = next;
    }
    return status;
}

static rh_status parse_list(splitter split, const char *text)
{
    cli_list_free(split.list);
    rh_status status = RH_OK;
    if (*text == '@') {
        split.path = text + 1;
        status = cli_read_text(split.path, &split.list->text);
    } else {
        split.list->text = strdup(text);
        status = split.list->text ? RH_OK : cli_no_memory();
    }
    return status == RH_OK ? split_text(&split) : status;
}

rh_status cli_parse_names(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field}, text);
}

rh_status cli_parse_numerals(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field, .numerals = true}, text);
}

rh_status cli_parse_integers(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field, .numerals = true, .integers = true}, text);
}

void cli_list_free(cli_list *list)
{
    free(list->items);
    free(list->values);
    free(list->text);
    *list = (cli_list){0};
}
