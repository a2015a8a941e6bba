/* Finding the kind and style of each column, from the first rows of a table. */
#include <stdlib.h>

#include "ingest/csv/table_state.h"

enum { SURVEY_BYTES = 1 << 20, SURVEY_ROWS = 20 };

/* Few fields need cleaning first, so that waits until one reads as words. */
rh_status rh_i_field_value(rh_i_text *text, const rh_i_field *field, rh_i_style *style,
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
        status = rh_i_field_value(text, &row->fields[c], &column->style, &value);
        kinds[c][value.kind]++;
        if (row->fields[c].integer >= 0)
            column->lists.cells++;
        else
            rh_i_list_stats_add(&column->lists, row->fields[c].text, value.kind);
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
