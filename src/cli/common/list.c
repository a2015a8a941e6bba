#include "cli/common/list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/common/number.h"
#include "cli/common/text.h"
#include "util/text.h"

typedef struct splitter splitter;

/* Give meaning to the item that becomes number list->count. */
typedef rh_status item_reader(const splitter *split, char *item);

struct splitter {
    cli_list *list;
    item_reader *read_number; /* NULL for names. */
    size_t room;              /* Items that the arrays can hold. */
    const char *path;         /* NULL for a list on the command line. */
    const char *encoding;     /* Of the file, or NULL. */
    size_t line;
    size_t rows; /* Lines that held items. */
};

static rh_status refuse(const splitter *split, const char *item, const char *problem)
{
    if (split->path)
        return cli_fail(RH_ERR_FORMAT, "%s, line %zu: '%.60s' %s", split->path, split->line, item,
                        problem);
    return cli_misuse("'%.60s' %s", item, problem);
}

static const char *separators(const splitter *split)
{
    return split->read_number ? ",; \t" : ",";
}

/* Move the text between quotes to the item's start. Returns what follows it, or NULL. */
static char *unquote(char *item, const char *line_end)
{
    const size_t size = (size_t)(rh_i_closing_quote(item + 1, line_end) - item - 1);
    if (!item[size + 1])
        return NULL;
    item[rh_i_unquote(memmove(item, item + 1, size), size)] = '\0';
    return item + size + 2;
}

static void trim_end(char *text, const char *unwanted)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(unwanted, text[length - 1]))
        text[--length] = '\0';
}

/* End the item at *cursor, and move on to the next. */
static rh_status cut_item(const splitter *split, char **cursor, const char *line_end)
{
    char *item = *cursor;
    const bool quoted = *item == '"';
    char *end = quoted ? unquote(item, line_end) : item + strcspn(item, separators(split));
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

/* What programs and spreadsheets write in place of a number must not pass for a remark. */
static bool starts_with_missing_value(const splitter *split, const char *line)
{
    static const char *const words[] = {"nan", "inf",  "infinity", "na",
                                        "n/a", "#n/a", "null",     "none"};
    line += strspn(line, "\"+-");
    size_t length = strcspn(line, separators(split));
    length -= length > 0 && line[length - 1] == '"';
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == length && strncasecmp(line, words[i], length) == 0)
            return true;
    return *line == '#' && isupper((unsigned char)line[1]) && strchr("!?", line[length - 1]);
}

static bool is_heading(const char *line)
{
    bool has_letter = false;
    for (const char *at = line; *at; at++)
        has_letter |= isalpha((unsigned char)*at) != 0;
    return has_letter && !strpbrk(line, "0123456789");
}

/* Comments, and a title or header above a file's numbers. */
static bool is_remark(const splitter *split, const char *line)
{
    return split->path && split->read_number && !starts_with_missing_value(split, line) &&
           (*line == '#' || (split->rows == 0 && is_heading(line)));
}

static rh_status split_line(splitter *split, char *line)
{
    cli_list *list = split->list;
    line += strspn(line, " \t");
    trim_end(line, split->read_number ? ",; \t" : ", \t");
    if (!*line || is_remark(split, line))
        return RH_OK;
    const char *line_end = line + strlen(line);
    for (split->rows++; *line; list->count++) {
        char *item = line;
        /* Were tables allowed, an index column or a decimal comma would pass for more items. */
        if (split->rows > 1 && list->count >= split->rows)
            return refuse(split, item, "is in a table, but a list is one row or one column");
        list->items[list->count] = item;
        rh_status status = cut_item(split, &line, line_end);
        if (status == RH_OK && split->read_number)
            status = split->read_number(split, item);
        if (status != RH_OK)
            return status;
    }
    return RH_OK;
}

static rh_status split_text(splitter *split)
{
    cli_list *list = split->list;
    split->room = strlen(list->text) / 2 + 1;
    list->items = calloc(split->room, sizeof *list->items);
    list->values = split->read_number ? calloc(split->room, sizeof *list->values) : NULL;
    if (!list->items || (split->read_number && !list->values))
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
    if (status == RH_OK && split->path && list->count == 0)
        return cli_fail(RH_ERR_FORMAT, "%s holds no items", split->path);
    return status;
}

static rh_status parse_list(splitter split, const char *text)
{
    cli_list_free(split.list);
    rh_status status = RH_OK;
    if (*text == '@') {
        split.path = text + 1;
        status = cli_read_text(split.path, split.encoding, &split.list->text);
    } else {
        split.list->text = strdup(text);
        status = split.list->text ? RH_OK : cli_no_memory();
    }
    return status == RH_OK ? split_text(&split) : status;
}

rh_status cli_read_names(const char *text, const char *encoding, cli_list *list)
{
    return parse_list((splitter){.list = list, .encoding = encoding}, text);
}

rh_status cli_parse_names(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return cli_read_names(text, NULL, field);
}

static rh_status read_into(const splitter *split, const char *item, int64_t *values)
{
    if (cli_read_integer(item, &values[split->list->count]))
        return RH_OK;
    return refuse(split, item, "is not a whole number of 64 bits");
}

static rh_status read_integer(const splitter *split, char *item)
{
    return read_into(split, item, split->list->values);
}

rh_status cli_parse_integers(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field, .read_number = read_integer}, text);
}

/* The first fraction makes doubles of all the items, which must then hold them exactly. */
static rh_status read_number(const splitter *split, char *item)
{
    cli_list *list = split->list;
    const bool whole = cli_read_integer(item, &list->values[list->count]);
    if (whole && !list->reals)
        return RH_OK;
    const size_t first = list->reals ? list->count : 0;
    if (!list->reals)
        list->reals = calloc(split->room, sizeof *list->reals);
    if (!list->reals)
        return cli_no_memory();
    for (size_t i = first; i < list->count + whole; i++) {
        list->reals[i] = (double)list->values[i];
        if (list->reals[i] >= 0x1p63 || (int64_t)list->reals[i] != list->values[i])
            return refuse(split, list->items[i], "would be rounded, in a list with fractions");
    }
    if (!whole && !cli_read_real(item, &list->reals[list->count]))
        return refuse(split, item, "is not a number");
    const double real = list->reals[list->count];
    uint64_t exact = 0;
    if (cli_read_unsigned(item, &exact) && (real >= 0x1p64 || (uint64_t)real != exact))
        return refuse(split, item, "would be rounded, being over 2^63 - 1");
    return RH_OK;
}

rh_status cli_parse_numbers(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field, .read_number = read_number}, text);
}

/* Dates count seconds, until the first with a fraction makes nanoseconds of them all. */
static rh_status read_time(const splitter *split, char *item)
{
    enum { BILLION = 1000000000 };
    cli_list *list = split->list;
    if (list->count == 0 && strspn(item, "0123456789") == 4 && item[4] == '-')
        list->unit = RH_UNIT_SECONDS;
    if (list->unit == RH_UNIT_NONE)
        return read_number(split, item);
    int64_t fraction = 0;
    if (!cli_read_date(item, &list->values[list->count], &fraction))
        return refuse(split, item, "is not a date such as 2024-01-31 or 2024-01-31T12:00:00");
    if (fraction == 0 && list->unit == RH_UNIT_SECONDS)
        return RH_OK;
    for (size_t i = list->unit == RH_UNIT_SECONDS ? 0 : list->count; i <= list->count; i++) {
        if (llabs(list->values[i]) >= INT64_MAX / BILLION)
            return refuse(split, list->items[i], "is too far from 1970 for a list with fractions");
        list->values[i] *= BILLION;
    }
    list->values[list->count] += fraction;
    list->unit = RH_UNIT_NANOSECONDS;
    return RH_OK;
}

rh_status cli_parse_times(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field, .read_number = read_time}, text);
}

static rh_status read_seed(const splitter *split, char *item)
{
    cli_list *list = split->list;
    char *colon = strchr(item, ':');
    if (list->count > 0 && !colon != !list->targets)
        return refuse(split, item, colon ? "is a link among nodes" : "is a node among links");
    if (!colon)
        return read_integer(split, item);
    if (!list->targets)
        list->targets = calloc(split->room, sizeof *list->targets);
    if (!list->targets)
        return cli_no_memory();
    *colon = '\0';
    const rh_status status = read_integer(split, item);
    return status == RH_OK ? read_into(split, colon + 1, list->targets) : status;
}

rh_status cli_parse_seeds(const cli_option *option, const char *text, void *field)
{
    (void)option;
    return parse_list((splitter){.list = field, .read_number = read_seed}, text);
}

const void *cli_list_numbers(const cli_list *list, rh_dtype *dtype)
{
    if (list->items)
        *dtype = list->reals ? RH_FLOAT64 : RH_INT64;
    return list->reals ? (const void *)list->reals : list->values;
}

void cli_list_free(cli_list *list)
{
    free(list->items);
    free(list->values);
    free(list->targets);
    free(list->reals);
    free(list->text);
    *list = (cli_list){0};
}
