#include "ingest/csv/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "ingest/model/settings.h"
#include "ingest/text/number_list.h"

enum { SAMPLE_ROWS = 200, MAX_TITLES = 30 };

/* In a tie, the earlier wins. */
static const struct {
    char character;
    const char *name;
} separators[] = {{'\t', "tab"}, {';', "semicolon"}, {',', "comma"}, {'|', "pipe"}, {' ', "space"}};

typedef struct sample {
    rh_i_text *text;
    const rh_i_hints *hints;
    rh_i_position start;
    int rows;
    rh_i_position starts[SAMPLE_ROWS];
    size_t count; /* Fields in most rows. */
    int *scores;  /* For each column, its values less its words; a tie counts for values. */
    int first_numeric;
} sample;

char rh_i_separator_named(const char *name)
{
    for (size_t i = 0; name && i < RH_I_COUNT_OF(separators); i++)
        if (strcmp(separators[i].name, name) == 0)
            return separators[i].character;
    return 0;
}

const char *rh_i_separator_name(char separator)
{
    size_t i = 0;
    while (i + 1 < RH_I_COUNT_OF(separators) && separators[i].character != separator)
        i++;
    return separators[i].name;
}

size_t rh_i_record_filled(const rh_i_record *record)
{
    size_t count = record->count;
    while (count > 0 && record->fields[count - 1].text.size == 0)
        count--;
    return count;
}

/* 1 for a number, time, truth or quoted list of numbers; -1 for words; 0 if missing. */
static int value_score(const rh_i_field *field)
{
    rh_i_bytes text = field->is_quoted ? rh_i_strip(field->text) : field->text;
    rh_i_value_kind kind = rh_i_value_read(text, &(rh_i_style){0}).kind;
    rh_i_list_stats lists = {0};
    if (kind == RH_I_WORDS && (field->is_quoted || *field->text.data == '['))
        rh_i_list_stats_add(&lists, field->text, kind);
    return kind == RH_I_WORDS && lists.count == 0 ? -1 : kind != RH_I_MISSING;
}

/* pandas writes "" for a missing value in a lone column, which is a row like any other. */
static bool is_empty(const rh_i_record *row)
{
    return rh_i_record_filled(row) == 0 && (row->count > 1 || !row->fields[0].is_quoted);
}

/* Read the next record that is neither a comment nor empty. A fault ends the sample, and is
 * reported when the rows are read. */
static bool next_row(rh_i_text *text, rh_i_position *start)
{
    do {
        *start = text->next;
        if (rh_i_text_next(text) != RH_OK || text->record.count == 0)
            return false;
    } while (text->record.is_comment || is_empty(&text->record));
    return true;
}

static const rh_i_record *row_at(sample *rows, int index)
{
    rows->text->next = rows->starts[index];
    next_row(rows->text, &rows->starts[index]);
    return &rows->text->record;
}

static bool holds_separator(const rh_i_field *field)
{
    for (size_t i = 0; !field->is_quoted && i < field->text.size; i++)
        if (field->text.data[i] && strchr("\t;,|\"", field->text.data[i]))
            return value_score(field) < 0;
    return false;
}

/* How well a separator has split a row: best into numbers, worst if a quote or another separator is
 * left inside. */
static int score_row(const rh_i_record *row, char separator)
{
    if (row->count > 1 && value_score(&row->fields[0]) >= 0 && value_score(&row->fields[1]) > 0) {
        const rh_i_bytes *first = &row->fields[0].text;
        return separator == ' ' && first->data[first->size] == '\t' ? 3 : 4;
    }
    for (size_t i = 0; i < row->count && (i < 2 || separator == ' '); i++)
        if (holds_separator(&row->fields[i]))
            return 1;
    return 2;
}

/* Sample the rows under a separator. Returns the score of those with the best count of fields. */
static int take_sample(sample *rows, char separator)
{
    size_t counts[SAMPLE_ROWS];
    int scores[SAMPLE_ROWS];
    rh_i_text *text = rows->text;
    text->separator = separator;
    text->next = rows->start;
    for (rows->rows = 0; rows->rows < SAMPLE_ROWS && next_row(text, &rows->starts[rows->rows]);
         rows->rows++) {
        counts[rows->rows] = text->record.count;
        scores[rows->rows] = score_row(&text->record, separator);
    }
    int best = 0;
    rows->count = rows->rows > 0;
    for (int i = 0; i < rows->rows; i++) {
        int total = 0;
        for (int j = 0; j < rows->rows; j++)
            total += counts[j] == counts[i] ? scores[j] : 0;
        if (counts[i] >= rows->hints->least_columns && total >= best) {
            best = total;
            rows->count = counts[i];
        }
    }
    /* A fault in the first row, such as too many columns, wins over a lone column, and is reported.
     */
    return rows->count > 1 ? best : rows->rows == 0;
}

/* Excel may open a file with a line such as sep=; */
static char take_declared_separator(sample *rows)
{
    const char *at = rows->text->window + rows->start.offset;
    if (rows->text->size - rows->start.offset < 6 || !rh_i_bytes_are((rh_i_bytes){at, 4}, "sep=") ||
        !at[4] || !strchr("\t;,|", at[4]) || (at[5] != '\n' && at[5] != '\r'))
        return 0;
    rows->start.offset += 5;
    return at[4];
}

static void choose_separator(sample *rows)
{
    char declared = take_declared_separator(rows);
    char best = rows->hints->separator ? rows->hints->separator : declared;
    if (!best) {
        int best_score = -1;
        for (size_t i = 0; i < RH_I_COUNT_OF(separators); i++) {
            int score = take_sample(rows, separators[i].character);
            if (score > best_score) {
                best_score = score;
                best = separators[i].character;
            }
        }
    }
    take_sample(rows, best);
}

/* Find the numeric columns from the later rows, which no title or header is among. */
static rh_status score_columns(sample *rows)
{
    rows->scores = rh_i_alloc(rows->count, sizeof *rows->scores);
    if (!rows->scores)
        return RH_ERR_NOMEM;
    for (int r = rows->rows > 2 * MAX_TITLES ? MAX_TITLES : rows->rows / 2; r < rows->rows; r++) {
        const rh_i_record *row = row_at(rows, r);
        for (size_t c = 0; c < rh_i_min(row->count, rows->count); c++)
            rows->scores[c] +=
                value_score(&row->fields[c]) > 0 ? 4 : 3 * value_score(&row->fields[c]);
    }
    rows->first_numeric = -1;
    for (int c = (int)rows->count - 1; c >= 0; c--)
        if (rows->scores[c] > 0)
            rows->first_numeric = c;
    return RH_OK;
}

static rh_status copy_names(rh_i_text *text, rh_i_dialect *dialect)
{
    const rh_i_record *row = &text->record;
    dialect->names = rh_i_alloc(row->count, sizeof *dialect->names);
    dialect->count = dialect->names ? (int)row->count : 0;
    dialect->header_line = row->line;
    rh_status status = dialect->names ? RH_OK : RH_ERR_NOMEM;
    for (int i = 0; status == RH_OK && i < dialect->count; i++) {
        rh_i_bytes name;
        status = rh_i_text_clean(text, &row->fields[i], &name);
        if (status == RH_OK &&
            !(dialect->names[i] = rh_i_format("%.*s", (int)name.size, name.data)))
            status = RH_ERR_NOMEM;
    }
    return status;
}

static rh_status has_known_names(const sample *rows, bool *known)
{
    rh_i_dialect trial = {0};
    rh_status status = copy_names(rows->text, &trial);
    *known = status == RH_OK && rows->hints->are_names(rows->hints->user, trial.names, trial.count);
    rh_i_dialect_free(&trial);
    return status;
}

/* Whether a row has words over the numeric columns, or else their numbers, as in ",0,1,2". */
static bool stands_over_numbers(const sample *rows, const rh_i_record *row)
{
    bool counts_up = row->count > 1 && value_score(&row->fields[0]) <= 0 && rows->scores[0] > 0;
    bool has_words = false;
    bool has_values = false;
    for (size_t c = 0; c < rh_i_min(row->count, rows->count); c++) {
        int score = value_score(&row->fields[c]);
        has_words |= score < 0 && rows->scores[c] > 0;
        has_values |= score > 0;
        counts_up &= c == 0 || row->fields[c].integer == (int64_t)c - 1;
    }
    return (counts_up && row->count > 2) || (has_words && !has_values);
}

/* Whether a row above the first numbers cannot be data. */
static bool is_title(const sample *rows, const rh_i_record *row)
{
    size_t filled = rh_i_record_filled(row);
    int score = value_score(&row->fields[0]);
    bool is_missing = score == 0 && row->count == rows->count && rows->hints->least_columns == 1;
    if ((score > 0 && rows->scores[0] > 0) || is_missing)
        return false;
    return rows->count > 1 && (filled <= 1 || (rows->scores[0] > 0 && row->count != rows->count));
}

static bool opens_with_number(const sample *rows, const rh_i_record *row)
{
    size_t column = (size_t)rows->first_numeric;
    return column < row->count && value_score(&row->fields[column]) > 0;
}

/* The header is the first row of known names, or else the first of the last block of words above
 * the data. The rest of that block is read as data, and not lost. */
static rh_status find_header(sample *rows, int *header)
{
    int most = rows->hints->has_titles ? MAX_TITLES : 1;
    int64_t block_end = -1;
    for (int r = 0; r < rows->rows && r < most; r++) {
        const rh_i_record *row = row_at(rows, r);
        bool is_full = row->count == rows->count || rh_i_record_filled(row) == rows->count;
        bool is_data = opens_with_number(rows, row);
        bool known = false;
        rh_status status = has_known_names(rows, &known);
        if (status != RH_OK || (known && (is_full || !is_data))) {
            *header = r;
            return status;
        }
        if (is_full && !is_title(rows, row) && stands_over_numbers(rows, row)) {
            *header = row->line == block_end ? *header : r;
            block_end = row->line + 1;
        } else if (is_data || (is_full && !is_title(rows, row) && rows->scores[0] <= 0)) {
            break;
        }
    }
    return RH_OK;
}

static int count_titles(sample *rows)
{
    int count = 0;
    while (rows->hints->has_titles && count + 1 < rows->rows && count < MAX_TITLES &&
           is_title(rows, row_at(rows, count)))
        count++;
    return count;
}

/* Go to a position, counting what lies before it. SNAP's files and NumPy's savetxt() write the
 * header as the last comment above the data, which is taken if its names are known. */
static rh_status skip_to(sample *rows, rh_i_position goal, bool wants_header, rh_i_dialect *dialect)
{
    rh_i_text *text = rows->text;
    rh_status status = RH_OK;
    for (text->next = rows->start; status == RH_OK;) {
        rh_i_position before = text->next;
        status = rh_i_text_next(text);
        const rh_i_record *row = &text->record;
        if (status != RH_OK || row->count == 0 ||
            (before.offset >= goal.offset && !row->is_comment)) {
            text->next = before;
            break;
        }
        bool known = false;
        dialect->comments += row->is_comment;
        dialect->titles += !row->is_comment && rh_i_record_filled(row) > 0;
        dialect->blank_rows +=
            !row->is_comment && dialect->titles == 0 && row->count == rows->count;
        if (wants_header && row->is_comment && row->count == rows->count)
            status = has_known_names(rows, &known);
        if (known) {
            rh_i_texts_free(dialect->names, dialect->count);
            status = copy_names(text, dialect);
        }
    }
    return status;
}

/* Columns that are empty in the header and in every sampled row may be left off. */
static void count_needed(sample *rows, int first, rh_i_dialect *dialect)
{
    for (int c = 0; dialect->names && c < dialect->count; c++)
        if (*dialect->names[c])
            dialect->needed = c + 1;
    if (dialect->names)
        return;
    dialect->count = (int)rows->count;
    for (int r = first; r < rows->rows; r++) {
        const rh_i_record *row = row_at(rows, r);
        /* A ragged file is reported at the first row that differs from the first. */
        if (r == first && rh_i_record_filled(row) == row->count && row->count > 1)
            dialect->count = (int)row->count;
        int filled = (int)rh_i_min(rh_i_record_filled(row), (size_t)dialect->count);
        dialect->needed = filled > dialect->needed ? filled : dialect->needed;
    }
}

static rh_status find_start(sample *rows, rh_i_dialect *dialect)
{
    rh_i_text *text = rows->text;
    bool has_none = rh_i_same_text(rows->hints->header, "no");
    int header = -1;
    rh_status status = has_none ? RH_OK : find_header(rows, &header);
    int first = header >= 0 ? header : count_titles(rows);
    if (status == RH_OK)
        status = skip_to(rows, rows->starts[first], !has_none && header < 0, dialect);
    if (status == RH_OK && !dialect->names &&
        (header >= 0 || rh_i_same_text(rows->hints->header, "yes"))) {
        row_at(rows, first++);
        dialect->blank_rows = 0;
        status = copy_names(text, dialect);
    }
    if (dialect->titles > 0)
        dialect->blank_rows = 0;
    rh_i_position data = text->next;
    if (status == RH_OK)
        count_needed(rows, first, dialect);
    text->next = data;
    return status;
}

rh_status rh_i_dialect_find(rh_i_text *text, const rh_i_hints *hints, rh_i_dialect *dialect)
{
    sample rows = {.text = text, .hints = hints, .start = text->next};
    *dialect = (rh_i_dialect){0};
    text->is_sampling = true;
    choose_separator(&rows);
    rh_status status = score_columns(&rows);
    if (status == RH_OK && rows.rows > 0)
        status = find_start(&rows, dialect);
    else
        text->next = rows.start;
    text->is_sampling = false;
    free(rows.scores);
    return status;
}

void rh_i_dialect_free(rh_i_dialect *dialect)
{
    if (dialect->names)
        rh_i_texts_free(dialect->names, dialect->count);
    *dialect = (rh_i_dialect){0};
}
