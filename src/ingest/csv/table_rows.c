/* Telling the rows of a table from the other lines in it. */
#include <inttypes.h>
#include <math.h>

#include <string.h>

#include "ingest/csv/verdict.h"

#define TOTAL_TOLERANCE 1e-3

/* What one shard is parsed with. */
typedef struct parser {
    rh_i_csv *table;
    rh_i_text *text;
    const rh_i_dialect *dialect;
    const int *order;
    bool doubts_comments; /* A row of data might open with # or %. */
    int64_t empty_rows;   /* Since the last that had a value. */
    const char *totals;   /* What --totals says, or NULL. */
    int64_t rows;         /* Of this shard. */
} parser;

/* An item of a list as Python or JSON prints it: ['ann', 'bob']. In a quoted cell, JSON's quotes
 * are still doubled. */
static rh_i_bytes unquote(rh_i_bytes item)
{
    rh_i_bytes bare = rh_i_strip(item);
    char quote = bare.size > 0 && *bare.data == '"' ? '"' : '\'';
    while (bare.size > 2 && *bare.data == quote && bare.data[bare.size - 1] == quote)
        item = bare = (rh_i_bytes){bare.data + 1, bare.size - 2};
    return item;
}

/* Store the row once for each item in its list of targets. */
static rh_status store_list(const parser *self)
{
    rh_i_csv *table = self->table;
    size_t place = 0;
    while (self->order[place] != table->ids[1])
        place++;
    if (place >= self->text->record.count)
        return rh_i_csv_store_row(self->table, self->text, self->order);
    rh_i_field *field = &self->text->record.fields[place];
    rh_i_number_list list = rh_i_number_list_open(field->text);
    bool has_brackets = list.has_brackets && *field->text.data == '[' &&
                        !memchr(list.rest.data, '[', list.rest.size);
    if (has_brackets)
        field->text = list.rest;
    const char *end = field->text.data + field->text.size;
    rh_status status = RH_OK;
    table->skipped.empty_lists += field->text.size == 0;
    for (const char *at = field->text.data; status == RH_OK && at < end;) {
        const char *divider = memchr(at, table->divider, (size_t)(end - at));
        rh_i_bytes item = {at, (size_t)((divider ? divider : end) - at)};
        field->text = has_brackets ? unquote(item) : item;
        status = rh_i_csv_store_row(self->table, self->text, self->order);
        at += item.size + 1;
    }
    return status;
}

/* A quick test, since cleaning keeps a first byte that is visible ASCII. */
static bool opens_otherwise(rh_i_bytes text, const char *name)
{
    return text.size > 0 && (signed char)*text.data > ' ' && *text.data != *name;
}

/* Joining files with cat leaves their headers among the rows. */
static bool repeats_header(const parser *self)
{
    const rh_i_record *row = &self->text->record;
    const rh_i_dialect *dialect = self->dialect;
    if (!dialect->names || row->fields[0].integer >= 0 || row->count < (size_t)dialect->needed ||
        dialect->needed < 2)
        return false;
    for (int c = dialect->needed - 1; c >= 0; c--) {
        rh_i_bytes name;
        if (opens_otherwise(row->fields[c].text, dialect->names[c]) ||
            rh_i_text_clean(self->text, &row->fields[c], &name) != RH_OK ||
            name.size != strlen(dialect->names[c]) ||
            memcmp(name.data, dialect->names[c], name.size) != 0)
            return false;
    }
    return true;
}

static rh_status skip_comment(const parser *self)
{
    const rh_i_record *row = &self->text->record;
    self->table->skipped.comments++;
    if (self->doubts_comments && row->count == (size_t)self->table->dialect.count &&
        row->fields[0].text.data == row->text.data + 1)
        return rh_i_text_fail(self->text, RH_ERR_FORMAT,
                              "'%.*s' could be a comment or a row; pass --comments yes or no",
                              RH_I_SHOW(row->text));
    return RH_OK;
}

/* Where rows are matched by position, one of bare separators is a row of missing values. It waits
 * for a row with a value, since spreadsheets leave such rows below their data. */
static rh_status store_empty_rows(parser *self)
{
    rh_i_record *row = &self->text->record;
    size_t count = row->count;
    rh_status status = RH_OK;
    for (row->count = 0; status == RH_OK && self->empty_rows > 0; self->empty_rows--)
        status = rh_i_csv_store_row(self->table, self->text, self->order);
    row->count = count;
    return status;
}

static rh_status fail_width(const parser *self, size_t filled)
{
    const rh_i_csv *table = self->table;
    const rh_i_record *row = &self->text->record;
    if (filled > (size_t)table->fillable && filled <= (size_t)table->dialect.count)
        return rh_i_csv_fail_field(table, self->text, &table->columns[filled - 1],
                                   &row->fields[filled - 1],
                                   "would be lost, as that column opens empty; give it a name in a "
                                   "header, or NaN in its first row");
    return rh_i_text_fail(self->text, RH_ERR_FORMAT,
                          "the row is ragged: it has %zu column%s, and the table has %d, in "
                          "'%.*s' (see --separator and --skip-lines)%s",
                          row->count, row->count == 1 ? "" : "s", table->dialect.needed,
                          RH_I_SHOW(row->text), rh_i_ragged_format(table));
}

/* Whether no row follows this one, which stays the record. */
static bool is_last_row(rh_i_text *text)
{
    const rh_i_record *row = &text->record;
    rh_i_position start = {(size_t)(row->text.data - text->window), row->line};
    rh_status status = RH_OK;
    text->is_sampling = true;
    do
        status = rh_i_text_next(text);
    while (status == RH_OK && row->count > 0 && (row->is_comment || rh_i_record_filled(row) == 0));
    bool is_last = status == RH_OK && row->count == 0 && text->has_ended;
    text->next = start;
    rh_i_text_next(text);
    text->is_sampling = false;
    return is_last;
}

/* Whether a row that opens with a word such as Total holds a column's sum, or cannot be data. */
static bool holds_totals(const parser *self)
{
    const rh_i_csv *table = self->table;
    const rh_i_record *row = &self->text->record;
    bool is_data = row->count >= (size_t)table->dialect.needed;
    for (size_t i = 0; is_data && i < rh_i_min(row->count, (size_t)table->dialect.count); i++) {
        const rh_i_csv_column *column = &table->columns[self->order[i]];
        rh_i_style style = column->style;
        rh_i_value value = rh_i_value_read(row->fields[i].text, &style);
        double number = value.is_real ? value.real : (double)value.integer;
        double sum = (double)column->integer_sum + column->real_sum;
        if (column->use == RH_I_USE_ID)
            is_data =
                row->fields[i].text.size > 0 &&
                (value.kind != RH_I_WORDS || column->counts < column->others || column->others > 1);
        else if (column->use == RH_I_USE_VALUES && value.kind == RH_I_NUMBER)
            is_data = self->rows < 2 || sum == 0 ||
                      fabs(number - sum) > (value.is_real ? TOTAL_TOLERANCE * fabs(sum) : 0.5);
        else if (column->use == RH_I_USE_VALUES)
            is_data = value.kind != RH_I_WORDS;
    }
    return !is_data;
}

static rh_status check_totals(const parser *self, bool *is_totals)
{
    bool is_given = self->totals && *self->totals == 'y';
    if (!(is_given ||
          (!self->totals && self->rows > 0 && rh_i_opens_with_total(&self->text->record))) ||
        !is_last_row(self->text))
        return RH_OK;
    *is_totals = is_given || holds_totals(self);
    self->table->skipped.totals += *is_totals;
    return rh_i_verdict(self->table,
                        *is_totals || self->table->ids[0] < 0 ? RH_I_SURE : RH_I_DOUBTFUL,
                        "its last row, '%.*s', is taken for data; pass --totals yes or no",
                        RH_I_SHOW(self->text->record.text));
}

static rh_status parse_record(parser *self)
{
    rh_i_csv *table = self->table;
    const rh_i_record *row = &self->text->record;
    if (row->is_comment)
        return skip_comment(self);
    size_t filled = rh_i_record_filled(row);
    if (filled == 0 && (table->ids[0] >= 0 || !row->fields[0].is_quoted)) {
        self->empty_rows += table->ids[0] < 0 && row->count == (size_t)table->dialect.count;
        return RH_OK;
    }
    bool is_totals = false;
    rh_status status =
        row->fields[0].integer < 0 || self->totals ? check_totals(self, &is_totals) : RH_OK;
    if (status != RH_OK || is_totals)
        return status;
    if (row->count < (size_t)table->dialect.needed || filled > (size_t)table->fillable)
        return fail_width(self, filled);
    if (repeats_header(self)) {
        table->skipped.headers++;
        return RH_OK;
    }
    table->skipped.broken_rows += self->text->next.line > row->line + 1;
    self->rows++;
    status = self->empty_rows > 0 ? store_empty_rows(self) : RH_OK;
    if (status != RH_OK)
        return status;
    return table->divider ? store_list(self)
                          : rh_i_csv_store_row(self->table, self->text, self->order);
}

rh_status rh_i_csv_parse(rh_i_csv *table, rh_i_text *text, const rh_i_dialect *dialect,
                         const int *order)
{
    parser self = {.table = table,
                   .text = text,
                   .dialect = dialect,
                   .order = order,
                   .doubts_comments = table->columns[order[0]].kind == RH_I_WORDS &&
                                      !rh_i_csv_setting(table, RH_I_COMMENTS),
                   .totals = rh_i_csv_setting(table, RH_I_TOTALS)};
    for (int c = 0; c < table->dialect.count; c++) {
        table->columns[c].integer_sum = 0;
        table->columns[c].real_sum = 0;
    }
    rh_status status = rh_i_text_next(text);
    while (status == RH_OK && text->record.count > 0) {
        status = parse_record(&self);
        if (status == RH_OK)
            status = rh_i_text_next(text);
    }
    table->skipped.empty_rows += table->blank_rows[1];
    table->blank_rows[1] = self.empty_rows;
    return status == RH_OK ? rh_i_token_flush(table->staging, &table->words) : status;
}
