/* Turning the rows of a table into cells. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/csv/table_state.h"

enum { SURVEY_BYTES = 1 << 20, SURVEY_ROWS = 20, MAX_CLASS_NAME = 255, CLASS_SHARE = 8 };

/* A field's value. Few need cleaning first, so that waits until one reads as words. */
static rh_status read_field(rh_i_text *text, const rh_i_field *field, rh_i_style *style,
                            rh_i_value *value)
{
    rh_i_bytes clean = field->text;
    *value = rh_i_value_read(clean, style);
    rh_status status = value->kind == RH_I_WORDS ? rh_i_text_clean(text, field, &clean) : RH_OK;
    if (status == RH_OK && clean.size != field->text.size)
        *value = rh_i_value_read(clean, style);
    return status;
}

static rh_status survey_row(rh_i_csv *table, rh_i_text *text, int64_t (*kinds)[RH_I_WORDS + 1])
{
    const rh_i_record *row = &text->record;
    rh_status status = RH_OK;
    for (size_t c = 0; status == RH_OK && c < rh_i_min(row->count, (size_t)table->dialect.count);
         c++) {
        rh_i_csv_column *column = &table->columns[c];
        rh_i_value value;
        int64_t count = 0;
        status = read_field(text, &row->fields[c], &column->style, &value);
        kinds[c][value.kind]++;
        if (rh_i_value_is_count(&value, &count))
            column->counts++;
        else
            column->others += row->fields[c].text.size > 0;
    }
    return status;
}

/* A column has the kind of most of its values, and any style that it has not shown from others. */
static void choose_kinds(rh_i_csv *table, int64_t (*kinds)[RH_I_WORDS + 1])
{
    rh_i_style shown = {0};
    for (int c = table->dialect.count - 1; c >= 0; c--) {
        rh_i_csv_column *column = &table->columns[c];
        kinds[c][RH_I_MISSING] = 0;
        for (rh_i_value_kind kind = RH_I_NUMBER; kind <= RH_I_WORDS; kind++)
            if (kinds[c][kind] > kinds[c][column->kind])
                column->kind = kind;
        if (column->kind == RH_I_NUMBER && column->style.mark)
            shown.mark = column->style.mark;
        if (column->kind == RH_I_TIME && column->style.first)
            shown.first = column->style.first;
    }
    for (int c = 0; c < table->dialect.count; c++) {
        rh_i_style *style = &table->columns[c].style;
        style->mark = style->mark ? style->mark : shown.mark;
        style->first = style->first ? style->first : shown.first;
    }
}

rh_status rh_i_csv_survey(rh_i_csv *table, rh_i_text *text)
{
    const char *mark = rh_i_csv_setting(table, RH_I_DECIMAL);
    const char *order = rh_i_csv_setting(table, RH_I_DATE_ORDER);
    rh_i_style given = {.mark = !mark ? 0 : *mark == 'c' ? ',' : '.', .first = order ? *order : 0};
    for (int c = 0; c < table->dialect.count; c++)
        table->columns[c].style = given;
    int64_t(*kinds)[RH_I_WORDS + 1] = rh_i_alloc((size_t)table->dialect.count, sizeof *kinds);
    rh_status status = kinds ? RH_OK : RH_ERR_NOMEM;
    rh_i_position start = text->next;
    text->is_sampling = true;
    for (int rows = 0; status == RH_OK && rh_i_text_next(text) == RH_OK && text->record.count > 0 &&
                       (rows < SURVEY_ROWS || text->next.offset - start.offset < SURVEY_BYTES);
         rows++)
        if (!text->record.is_comment)
            status = survey_row(table, text, kinds);
    text->is_sampling = false;
    text->next = start;
    if (status == RH_OK)
        choose_kinds(table, kinds);
    free(kinds);
    return status;
}

/* What one shard is parsed with. */
typedef struct parser {
    rh_i_csv *table;
    rh_i_text *text;
    const rh_i_dialect *dialect;
    const int *order;
    bool doubts_comments; /* A row of data might open with # or %. */
    int64_t empty_rows;   /* Since the last that had a value. */
} parser;

static rh_status fail_field(const parser *self, const rh_i_csv_column *column,
                            const rh_i_field *field, const char *cause)
{
    rh_i_location place;
    rh_i_bytes shown;
    if (rh_i_text_clean(self->text, field, &shown) != RH_OK)
        return RH_ERR_NOMEM;
    bool may_be_header = self->table->cells->head.rows == 0;
    return rh_i_text_fail(self->text, RH_ERR_FORMAT, "'%.*s' in %s %s%s", RH_I_SHOW(shown),
                          rh_i_column_describe(self->table, column, &place), cause,
                          may_be_header ? ". If this row is not data, see --header and --skip-lines"
                                        : "");
}

/* Read a value, and refuse one that has two formats. 1.234 is taken to have a point, except
 * between semicolons, which spreadsheets write where the point marks thousands. */
static rh_status read_value(const parser *self, rh_i_csv_column *column, const rh_i_field *field,
                            rh_i_value *value)
{
    rh_status status = read_field(self->text, field, &column->style, value);
    if (status != RH_OK || !value->is_ambiguous)
        return status;
    if (value->kind == RH_I_TIME)
        return fail_field(self, column, field,
                          "has a day that could be a month; pass --date-order dmy or mdy");
    if (!value->is_real)
        return fail_field(self, column, field,
                          "may have a decimal comma or thousands; pass --decimal comma or point");
    if (self->text->separator == ';')
        return fail_field(self, column, field,
                          "may have a decimal point or thousands; pass --decimal point or comma");
    column->style.mark = '.';
    return RH_OK;
}

static rh_status store_id(const parser *self, rh_i_csv_column *column, const rh_i_field *field,
                          rh_i_cell *cell)
{
    rh_i_csv *table = self->table;
    rh_i_value value = {0};
    rh_status status = column->is_numeric ? read_value(self, column, field, &value) : RH_OK;
    rh_i_bytes id;
    if (status == RH_OK)
        status = rh_i_text_clean(self->text, field, &id);
    if (status != RH_OK)
        return status;
    rh_i_location place;
    if (id.size == 0)
        return rh_i_text_fail(self->text, RH_ERR_FORMAT, "the id in %s is empty",
                              rh_i_column_describe(table, column, &place));
    bool is_padded = id.size > 1 && id.data[0] == '0' && !value.is_real;
    if (rh_i_value_is_count(&value, &cell->integer) && !(is_padded && table->has_keys)) {
        column->spelling.lost_zeros |= is_padded;
        return RH_OK;
    }
    if (column->is_numeric && !table->has_keys)
        return fail_field(
            self, column, field,
            "is not a row number, as the other ids are; --keys takes any text as an id");
    status = rh_i_token_make(table->staging, &table->words, id, &cell->integer);
    column->spelling.has_words |= cell->integer < 0;
    if (status != RH_OK)
        rh_i_text_error_prefix(self->text);
    return status;
}

static rh_status store_class(const parser *self, rh_i_csv_column *column, const rh_i_field *field,
                             rh_i_cell *cell)
{
    rh_i_csv *table = self->table;
    rh_i_bytes name;
    rh_status status = rh_i_text_clean(self->text, field, &name);
    cell->integer = RH_I_NO_VALUE;
    if (status != RH_OK || name.size == 0) {
        column->missing++;
        return status;
    }
    if (!column->classes && !(column->classes = rh_i_alloc(1, sizeof *column->classes)))
        return RH_ERR_NOMEM;
    table->class_bytes -= rh_i_dictionary_peak(column->classes);
    status = rh_i_dictionary_add(column->classes, name.data, name.size, &cell->integer);
    table->class_bytes += rh_i_dictionary_peak(column->classes);
    if (status != RH_OK || (column->classes->count <= RH_I_MAX_CLASSES &&
                            name.size <= MAX_CLASS_NAME && !memchr(name.data, 0, name.size) &&
                            table->class_bytes <= table->staging->task->memory / CLASS_SHARE))
        return status;
    if (column->is_wanted)
        return fail_field(self, column, field,
                          "passes a limit for labels: 65536 classes, named by 255 bytes of text, "
                          "in an eighth of --memory");
    table->class_bytes -= rh_i_dictionary_peak(column->classes);
    rh_i_dictionary_free(column->classes);
    column->use = RH_I_USE_NONE;
    column->dropped = "its texts are too many or too long to be labels";
    return RH_OK;
}

static void store_value(const parser *self, rh_i_csv_column *column, const rh_i_value *value,
                        rh_i_cell *cell)
{
    int64_t row = self->table->cells->head.rows;
    if (value->is_real && column->first_real > row) {
        column->first_real = row;
        column->takes_integers = false;
    }
    bool is_missing = value->kind == RH_I_MISSING;
    column->missing += is_missing;
    column->is_rounded |= value->is_rounded;
    if (!value->is_real && llabs(value->integer) > RH_I_EXACT_LIMIT && !column->inexact_line &&
        (long double)(double)value->integer != (long double)value->integer)
        column->inexact_line = self->text->record.line;
    if (row < column->first_real)
        cell->integer = is_missing ? RH_I_NO_VALUE : value->integer;
    else
        cell->real = is_missing ? NAN : value->is_real ? value->real : (double)value->integer;
}

static rh_status store_field(const parser *self, rh_i_csv_column *column, const rh_i_field *field,
                             rh_i_cell *cell)
{
    static const char *const causes[] = {
        [RH_I_NUMBER] = "is not a number that fits 64 bits, as the other values are; see "
                        "--decimal, --skip-columns and --text-columns",
        [RH_I_TIME] = "is not a date, as the other values are; see --date-order and --skip-columns",
        [RH_I_TRUTH] = "is not true or false, as the other values are; see --text-columns"};
    if (column->use == RH_I_USE_ID)
        return store_id(self, column, field, cell);
    if (column->use == RH_I_USE_CLASSES)
        return store_class(self, column, field, cell);
    rh_i_value value;
    rh_status status = read_value(self, column, field, &value);
    if (status != RH_OK)
        return status;
    if (value.kind == RH_I_MISSING && self->table->spec->role == RH_I_ROLE_MAP)
        return fail_field(self, column, field, "is not the number of a part");
    if (column->use == RH_I_USE_UNDECIDED && value.kind != RH_I_MISSING) {
        rh_i_column_decide(self->table, column, value.kind);
        return column->use == RH_I_USE_NONE ? RH_OK : store_field(self, column, field, cell);
    }
    if (value.kind != column->kind && value.kind != RH_I_MISSING)
        return fail_field(self, column, field, causes[column->kind]);
    store_value(self, column, &value, cell);
    return RH_OK;
}

static rh_status store_row(const parser *self)
{
    static const rh_i_field empty = {.text = {"", 0}, .integer = -1};
    rh_i_csv *table = self->table;
    const rh_i_record *row = &self->text->record;
    for (size_t i = 0; i < (size_t)table->dialect.count; i++) {
        rh_i_csv_column *column = &table->columns[self->order[i]];
        if (column->use == RH_I_USE_NONE)
            continue;
        const rh_i_field *field = i < row->count ? &row->fields[i] : &empty;
        rh_i_cell *cell = rh_i_cells_row(table->cells, column->start, column->width) + column->at;
        cell->integer = field->integer;
        if (field->integer >= 0 && column->takes_integers)
            continue;
        rh_status status = store_field(self, column, field, cell);
        if (status != RH_OK)
            return status;
    }
    bool ends_group = table->cells->filled + 1 == table->cells->group_rows;
    rh_status status = ends_group ? rh_i_token_flush(table->staging, &table->words) : RH_OK;
    return status == RH_OK ? rh_i_cells_end_row(table->cells, row->line) : status;
}

/* Store the row once for each item in its list of targets. */
static rh_status store_list(const parser *self)
{
    rh_i_csv *table = self->table;
    size_t place = 0;
    while (self->order[place] != table->ids[1])
        place++;
    if (place >= self->text->record.count)
        return store_row(self);
    rh_i_field *field = &self->text->record.fields[place];
    const char *end = field->text.data + field->text.size;
    rh_status status = RH_OK;
    table->skipped.empty_lists += field->text.size == 0;
    for (const char *at = field->text.data; status == RH_OK && at < end;) {
        const char *divider = memchr(at, table->divider, (size_t)(end - at));
        field->text = (rh_i_bytes){at, (size_t)((divider ? divider : end) - at)};
        status = store_row(self);
        at += field->text.size + 1;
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
        status = store_row(self);
    row->count = count;
    return status;
}

static rh_status fail_width(const parser *self, size_t filled)
{
    const rh_i_csv *table = self->table;
    const rh_i_record *row = &self->text->record;
    if (filled > (size_t)table->fillable && filled <= (size_t)table->dialect.count)
        return fail_field(self, &table->columns[filled - 1], &row->fields[filled - 1],
                          "would be lost, as that column opens empty; give it a name in a "
                          "header, or NaN in its first row");
    return rh_i_text_fail(self->text, RH_ERR_FORMAT,
                          "the row is ragged: it has %zu column%s, and the table has %d, in "
                          "'%.*s' (see --separator and --skip-lines)",
                          row->count, row->count == 1 ? "" : "s", table->dialect.needed,
                          RH_I_SHOW(row->text));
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
    if (row->count < (size_t)table->dialect.needed || filled > (size_t)table->fillable)
        return fail_width(self, filled);
    if (repeats_header(self)) {
        table->skipped.headers++;
        return RH_OK;
    }
    table->skipped.broken_rows += self->text->next.line > row->line + 1;
    rh_status status = self->empty_rows > 0 ? store_empty_rows(self) : RH_OK;
    if (status != RH_OK)
        return status;
    return table->divider ? store_list(self) : store_row(self);
}

rh_status rh_i_csv_parse(rh_i_csv *table, rh_i_text *text, const rh_i_dialect *dialect,
                         const int *order)
{
    parser self = {table,
                   text,
                   dialect,
                   order,
                   table->columns[order[0]].kind == RH_I_WORDS &&
                       !rh_i_csv_setting(table, RH_I_COMMENTS),
                   0};
    rh_status status = rh_i_text_next(text);
    while (status == RH_OK && text->record.count > 0) {
        status = parse_record(&self);
        if (status == RH_OK)
            status = rh_i_text_next(text);
    }
    table->skipped.empty_rows += self.empty_rows;
    return status == RH_OK ? rh_i_token_flush(table->staging, &table->words) : status;
}
