#include "ingest/csv/verdict.h"

#include <stdarg.h>
#include <stdio.h>

enum { SHOWN_VALUES = 3 };

static void show_row(const rh_i_csv *table, int row, rh_i_buffer *out)
{
    const rh_i_sample *sample = &table->sample;
    for (int end = 0; end < 2; end++)
        if (table->ids[end] >= 0)
            rh_i_buffer_print(
                out, "%s'%s'",
                end                 ? " -> "
                : table->ids[1] < 0 ? "node "
                                    : "",
                table->ids[end] < sample->columns ? sample->shown[row][table->ids[end]] : "...");
    if (table->ids[0] < 0)
        rh_i_buffer_print(out, table->spec->role == RH_I_ROLE_EDGES ? "a row" : "row %d", row);
    int shown = 0;
    for (int c = 0; c < sample->columns && shown <= SHOWN_VALUES; c++)
        if (c != table->ids[0] && c != table->ids[1] && *sample->shown[row][c]) {
            rh_i_buffer_print(out, shown == SHOWN_VALUES ? "%s..." : "%s'%s'",
                              shown ? " " : " with ", sample->shown[row][c]);
            shown++;
        }
}

rh_status rh_i_verdict(const rh_i_csv *table, rh_i_certainty certainty, const char *format, ...)
{
    if (certainty == RH_I_SURE)
        return RH_OK;
    char reason[RH_I_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    rh_i_buffer rows = {0};
    for (int row = 0; row < table->sample.rows && row < RH_I_SHOWN_ROWS; row++) {
        rh_i_buffer_print(&rows, row > 0                   ? ", "
                                 : certainty == RH_I_WRONG ? ". It would be read as "
                                                           : ". It is read as ");
        show_row(table, row, &rows);
    }
    const char *shown = rows.size > 0 ? rows.data : "";
    rh_status status = certainty == RH_I_WRONG
                           ? rh_i_fail(RH_ERR_FORMAT, "%s: %s%s", table->label, reason, shown)
                           : rh_i_task_notice(table->staging->task, "warning: %s: %s%s",
                                              table->label, reason, shown);
    rh_i_buffer_free(&rows);
    return status;
}

bool rh_i_csv_has_given_ends(const rh_i_csv *table)
{
    return rh_i_csv_setting(table, RH_I_SOURCE) || rh_i_csv_setting(table, RH_I_TARGET);
}

bool rh_i_csv_has_origin(const rh_i_csv *table)
{
    return table->has_keys || rh_i_input_has(table->staging->input, RH_I_FIRST_ID);
}
