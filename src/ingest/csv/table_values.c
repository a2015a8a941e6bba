/* Turning the fields of a row into cells. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/csv/table_state.h"

enum { MAX_CLASS_NAME = 255, CLASS_SHARE = 8 };

rh_status rh_i_csv_fail_field(const rh_i_csv *table, rh_i_text *text, const rh_i_csv_column *column,
                              const rh_i_field *field, const char *cause)
{
    rh_i_location place;
    rh_i_bytes shown;
    if (rh_i_text_clean(text, field, &shown) != RH_OK)
        return RH_ERR_NOMEM;
    bool may_be_header = table->cells->head.rows == 0;
    return rh_i_text_fail(text, RH_ERR_FORMAT, "'%.*s' in %s %s%s", RH_I_SHOW(shown),
                          rh_i_column_describe(table, column, &place), cause,
                          may_be_header ? ". If this row is not data, see --header and --skip-lines"
                                        : "");
}

/* Read a value, and refuse one that has two formats. 1.234 is taken to have a point, except
 * between semicolons, which spreadsheets write where the point marks thousands. */
static rh_status read_value(rh_i_csv *table, rh_i_text *text, rh_i_csv_column *column,
                            const rh_i_field *field, rh_i_value *value)
{
    rh_status status = rh_i_field_value(text, field, &column->style, value);
    if (status != RH_OK || !value->is_ambiguous)
        return status;
    if (value->kind == RH_I_TIME)
        return rh_i_csv_fail_field(table, text, column, field,
                                   "has a day that could be a month; pass --date-order dmy or mdy");
    if (!value->is_real)
        return rh_i_csv_fail_field(
            table, text, column, field,
            "may have a decimal comma or thousands; pass --decimal comma or point");
    if (text->separator == ';')
        return rh_i_csv_fail_field(
            table, text, column, field,
            "may have a decimal point or thousands; pass --decimal point or comma");
    column->style.mark = '.';
    return RH_OK;
}

static rh_status store_id(rh_i_csv *table, rh_i_text *text, rh_i_csv_column *column,
                          const rh_i_field *field, rh_i_cell *cell)
{
    rh_i_value value = {0};
    rh_status status = column->is_numeric ? read_value(table, text, column, field, &value) : RH_OK;
    rh_i_bytes id;
    if (status == RH_OK)
        status = rh_i_text_clean(text, field, &id);
    if (status != RH_OK)
        return status;
    /* Quotes keep the blanks at the ends of a key, but not those between the items of a list. */
    size_t trimmed = id.size;
    if (field->is_quoted && !(table->divider && column->start == 1) &&
        !rh_i_value_is_count(&value, &cell->integer) &&
        (status = rh_i_text_decode(text, field, &id)) != RH_OK)
        return status;
    column->has_padded_keys |= id.size != trimmed;
    rh_i_location place;
    if (id.size == 0 && table->drops_dangling) {
        cell->integer = RH_I_NULL_TOKEN;
        return RH_OK;
    }
    if (id.size == 0)
        return rh_i_text_fail(text, RH_ERR_FORMAT, "the id in %s is empty",
                              rh_i_column_describe(table, column, &place));
    bool is_padded = id.size > 1 && id.data[0] == '0' && !value.is_real;
    if (rh_i_value_is_count(&value, &cell->integer) && !(is_padded && table->has_keys)) {
        column->spelling.lost_zeros |= is_padded;
        return RH_OK;
    }
    if (column->is_numeric && !table->has_keys)
        return rh_i_csv_fail_field(
            table, text, column, field,
            "is not a row number, as the other ids are; --keys takes any text as an id");
    status = rh_i_token_make(table->staging, &table->words, id, &cell->integer);
    column->spelling.has_words |= cell->integer < 0;
    if (status != RH_OK)
        rh_i_text_error_prefix(text);
    return status;
}

rh_status rh_i_csv_store_class(rh_i_csv *table, rh_i_csv_column *column, rh_i_bytes name,
                               rh_i_cell *cell)
{
    cell->integer = RH_I_NO_VALUE;
    if (name.size == 0) {
        column->missing++;
        return RH_OK;
    }
    if (!column->classes && !(column->classes = rh_i_alloc(1, sizeof *column->classes)))
        return RH_ERR_NOMEM;
    table->class_bytes -= rh_i_dictionary_peak(column->classes);
    rh_status status = rh_i_dictionary_add(column->classes, name.data, name.size, &cell->integer);
    table->class_bytes += rh_i_dictionary_peak(column->classes);
    if (status != RH_OK || (column->classes->count <= RH_I_MAX_CLASSES &&
                            name.size <= MAX_CLASS_NAME && !memchr(name.data, 0, name.size) &&
                            table->class_bytes <= table->staging->task->memory / CLASS_SHARE))
        return status;
    if (column->is_wanted)
        return RH_ERR_LIMIT;
    table->class_bytes -= rh_i_dictionary_peak(column->classes);
    rh_i_dictionary_free(column->classes);
    column->use = RH_I_USE_NONE;
    column->dropped = "its texts are too many or too long to be labels";
    return RH_OK;
}

static rh_status store_class(rh_i_csv *table, rh_i_text *text, rh_i_csv_column *column,
                             const rh_i_field *field, rh_i_cell *cell)
{
    rh_i_bytes name;
    rh_status status = rh_i_text_clean(text, field, &name);
    if (status == RH_OK)
        status = rh_i_csv_store_class(table, column, name, cell);
    return status == RH_ERR_LIMIT
               ? rh_i_csv_fail_field(table, text, column, field, RH_I_CLASS_LIMITS)
               : status;
}

static void store_value(rh_i_csv *table, rh_i_text *text, rh_i_csv_column *column,
                        const rh_i_value *value, rh_i_cell *cell)
{
    int64_t row = table->cells->head.rows;
    if (value->is_real && column->first_real > row) {
        column->first_real = row;
        column->takes_integers = false;
    }
    bool is_missing = value->kind == RH_I_MISSING;
    column->missing += is_missing;
    column->is_rounded |= value->is_rounded;
    column->real_sum += is_missing ? 0 : value->is_real ? value->real : (double)value->integer;
    if (!value->is_real)
        rh_i_column_note_integer(column, value->integer, text->record.line);
    if (row < column->first_real)
        cell->integer = is_missing ? RH_I_NO_VALUE : value->integer;
    else
        cell->real = is_missing ? NAN : value->is_real ? value->real : (double)value->integer;
}

static rh_status store_vector(rh_i_csv *table, rh_i_text *text, rh_i_csv_column *column,
                              const rh_i_field *field, rh_i_cell *cells)
{
    rh_i_style style = {.mark = '.'};
    rh_i_number_list list = rh_i_number_list_open(field->text);
    bool is_missing = rh_i_value_read(list.rest, &style).kind == RH_I_MISSING;
    size_t length = 0;
    for (rh_i_bytes item = {"", 0};
         length < column->length && (is_missing || rh_i_number_list_next(&list, &item)); length++) {
        rh_i_value value = rh_i_value_read(item, &style);
        if (value.kind > RH_I_NUMBER)
            break;
        /* The row of the first fraction is held as reals from its start. */
        for (size_t i = 0; value.is_real && column->first_real == INT64_MAX && i < length; i++)
            cells[i].real = cells[i].integer == RH_I_NO_VALUE ? NAN : (double)cells[i].integer;
        store_value(table, text, column, &value, &cells[length]);
    }
    if (length == column->length && (is_missing || list.rest.size == 0))
        return RH_OK;
    char cause[RH_I_MESSAGE_SIZE];
    snprintf(cause, sizeof cause,
             "is not a list of %zu numbers, as the first is; see --text-columns", column->length);
    return rh_i_csv_fail_field(table, text, column, field, cause);
}

/* Whether a field among the integers of a column that no one asked for is a code, such as CR2. A
 * word in lower case, or a number with a unit, is more likely a mistake. */
static bool is_code(const rh_i_csv *table, const rh_i_csv_column *column, rh_i_bytes text)
{
    bool has_digit = false;
    bool has_lower = false;
    bool has_blank = false;
    for (const char *c = text.data; c < text.data + text.size; c++) {
        if (!rh_i_is_letter(*c) && !rh_i_is_digit(*c) && !strchr(" -_/", *c))
            return false;
        has_digit |= rh_i_is_digit(*c);
        has_lower |= *c >= 'a';
        has_blank |= *c == ' ';
    }
    return table->spec->role == RH_I_ROLE_EDGES && !table->spec->is_bare && !column->is_wanted &&
           column->kind == RH_I_NUMBER && column->first_real == INT64_MAX &&
           !rh_i_names_edge_value((char *)column->name) &&
           (!has_lower || (has_digit && !has_blank));
}

static rh_status store_field(rh_i_csv *table, rh_i_text *text, rh_i_csv_column *column,
                             const rh_i_field *field, rh_i_cell *cell)
{
    static const char *const causes[] = {
        [RH_I_NUMBER] = "is not a number that fits 64 bits, as the other values are; see "
                        "--decimal, --skip-columns and --text-columns",
        [RH_I_TIME] = "is not a date, as the other values are; see --date-order and --skip-columns",
        [RH_I_TRUTH] = "is not true or false, as the other values are; see --text-columns"};
    if (column->use == RH_I_USE_ID)
        return store_id(table, text, column, field, cell);
    if (column->length > 0)
        return store_vector(table, text, column, field, cell);
    if (column->use == RH_I_USE_CLASSES)
        return store_class(table, text, column, field, cell);
    rh_i_value value;
    rh_status status = read_value(table, text, column, field, &value);
    if (status != RH_OK)
        return status;
    if (value.kind == RH_I_MISSING && table->spec->role == RH_I_ROLE_MAP)
        return rh_i_csv_fail_field(table, text, column, field, "is not the number of a part");
    if (column->use == RH_I_USE_UNDECIDED && value.kind != RH_I_MISSING) {
        rh_i_column_decide(table, column, value.kind);
        return column->use == RH_I_USE_NONE ? RH_OK : store_field(table, text, column, field, cell);
    }
    if (value.kind == RH_I_WORDS && is_code(table, column, field->text)) {
        column->use = RH_I_USE_NONE;
        column->dropped =
            "it holds codes, not all of them numbers; --text-columns keeps them as class numbers";
        return RH_OK;
    }
    if (value.kind != column->kind && value.kind != RH_I_MISSING)
        return rh_i_csv_fail_field(table, text, column, field, causes[column->kind]);
    store_value(table, text, column, &value, cell);
    return RH_OK;
}

rh_status rh_i_csv_store_row(rh_i_csv *table, rh_i_text *text, const int *order)
{
    static const rh_i_field empty = {.text = {"", 0}, .integer = -1};
    const rh_i_record *row = &text->record;
    for (size_t i = 0; i < (size_t)table->dialect.count; i++) {
        rh_i_csv_column *column = &table->columns[order[i]];
        if (column->use == RH_I_USE_NONE)
            continue;
        const rh_i_field *field = i < row->count ? &row->fields[i] : &empty;
        rh_i_cell *cell = rh_i_cells_row(table->cells, column->start, column->width) + column->at;
        cell->integer = field->integer;
        if (field->integer >= 0 && column->takes_integers) {
            column->integer_sum += (uint64_t)field->integer;
            continue;
        }
        rh_status status = store_field(table, text, column, field, cell);
        if (status != RH_OK)
            return status;
    }
    bool ends_group = table->cells->filled + 1 == table->cells->group_rows;
    rh_status status = ends_group ? rh_i_token_flush(table->staging, &table->words) : RH_OK;
    return status == RH_OK ? rh_i_cells_end_rows(table->cells, row->line, 1) : status;
}
