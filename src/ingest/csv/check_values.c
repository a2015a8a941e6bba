/* Judging the ids of tables of nodes, and the cells that may be lists. */
#include <string.h>

#include "ingest/csv/verdict.h"
#include "ingest/text/paths.h"

enum { FEWEST_IDS = 4, FEW_ROWS = 100, LARGEST_COLOUR = 255 };

rh_status rh_i_csv_check_ids(const rh_i_csv *table)
{
    const rh_i_sample *sample = &table->sample;
    char *const *names = table->dialect.names;
    rh_i_role role = table->spec->role;
    if (sample->rows < 2 || sample->columns < 2 || table->ids[0] > 0 ||
        (role != RH_I_ROLE_NODE_TABLE && role != RH_I_ROLE_NODE_ATTR) ||
        rh_i_csv_setting(table, RH_I_ID))
        return RH_OK;
    rh_i_column_stats first = rh_i_sample_stats(sample, 0, 0);
    if (role == RH_I_ROLE_NODE_TABLE) {
        bool are_values = first.fractions * 2 > first.filled && first.min < FEW_ROWS &&
                          !table->has_keys &&
                          !(names && rh_i_find_id(names, 1, table->spec->type) == 0);
        return rh_i_verdict(
            table,
            !are_values     ? RH_I_SURE
            : first.min < 1 ? RH_I_WRONG
                            : RH_I_DOUBTFUL,
            "column 1 holds fractions, and no ids of nodes; name the ids with --id, "
            "or give rows that have none with --node-attr");
    }
    bool is_index = names && rh_i_is_unnamed(*names);
    bool lists_rows = sample->rows >= FEWEST_IDS && first.naturals == sample->rows &&
                      first.min <= 1 &&
                      (first.counts_up || first.max - first.min == sample->rows - 1);
    bool may_be_ids = is_index ? lists_rows && !first.counts_up
                               : lists_rows || (names && rh_i_ends_in_id(*names));
    bool is_doubtful = table->ids[0] < 0 && first.distinct == sample->rows && may_be_ids;
    const char *file = rh_i_base_name(table->label);
    return rh_i_verdict(table, is_doubtful ? RH_I_DOUBTFUL : RH_I_SURE,
                        "column 1 looks like the ids of nodes, on which --id %s=1 joins the rows; "
                        "--id %s=none takes them in order",
                        file, file);
}

static bool has_decimal_points(const rh_i_csv *table)
{
    for (int c = 0; c < table->dialect.count; c++)
        if (table->columns[c].kind == RH_I_NUMBER && table->columns[c].style.mark == '.' &&
            table->columns[c].use == RH_I_USE_UNDECIDED)
            return true;
    return false;
}

/* Of a column in which every cell is both a number and a list of one length. */
static rh_i_certainty as_number(const rh_i_csv *table, const rh_i_csv_column *column)
{
    const rh_i_list_stats *lists = &column->lists;
    if (column->kind != RH_I_NUMBER || rh_i_csv_setting(table, RH_I_DECIMAL))
        return RH_I_SURE;
    if (column->style.mark != ',' || lists->length > 2)
        return lists->length > 2 || lists->largest <= LARGEST_COLOUR ? RH_I_DOUBTFUL : RH_I_SURE;
    if (has_decimal_points(table))
        return table->separator == ';' ? RH_I_DOUBTFUL : RH_I_WRONG;
    /* No format for fractions writes both 1,0 and 1,10. */
    bool is_odd =
        (lists->ends_in_digit && lists->ends_in_tens) || (lists->largest <= 1 && lists->count > 1);
    return is_odd && table->separator != ';' ? RH_I_DOUBTFUL : RH_I_SURE;
}

static rh_status check_column(rh_i_csv *table, int c)
{
    rh_i_csv_column *column = &table->columns[c];
    const rh_i_list_stats *lists = &column->lists;
    rh_i_role role = table->spec->role;
    bool is_wanted = role == RH_I_ROLE_NODE_ATTR || role == RH_I_ROLE_EDGE_ATTR;
    rh_status status =
        is_wanted
            ? RH_OK
            : rh_i_column_is_listed(table,
                                    role == RH_I_ROLE_EDGES ? RH_I_EDGE_COLUMNS : RH_I_NODE_COLUMNS,
                                    c, &is_wanted);
    bool is_skipped = role == RH_I_ROLE_EDGES && column->kind == RH_I_WORDS && !is_wanted;
    if (status != RH_OK || is_skipped)
        return status;
    rh_i_location place;
    const char *name = rh_i_column_describe(table, column, &place);
    bool is_even = lists->count == lists->cells && !lists->is_ragged;
    if (is_even && lists->numbers < lists->count) {
        rh_i_column_hold_lists(column);
        return RH_OK;
    }
    if (is_even)
        return rh_i_verdict(
            table, as_number(table, column),
            "the cells of %s are taken for numbers, but may be lists; --list-columns "
            "%d makes them vectors, and --list-columns none keeps them numbers",
            name, c + 1);
    if (column->kind != RH_I_WORDS || (lists->count + lists->nested) * 2 < lists->cells)
        return RH_OK;
    return rh_i_verdict(
        table,
        lists->has_reals && (is_wanted || lists->cells <= FEW_ROWS) ? RH_I_WRONG : RH_I_DOUBTFUL,
        "%s holds lists of numbers, but %s, so they make no "
        "vectors; see --header, --skip-columns and --text-columns",
        name, lists->nested ? "in quotes or in other lists" : "not all of one length");
}

rh_status rh_i_csv_check_lists(rh_i_csv *table)
{
    rh_i_role role = table->spec->role;
    rh_status status = RH_OK;
    if (role == RH_I_ROLE_SET || role == RH_I_ROLE_MAP ||
        rh_i_csv_says_none(table, RH_I_LIST_COLUMNS))
        return RH_OK;
    for (int c = 0; status == RH_OK && c < table->dialect.count; c++) {
        const rh_i_csv_column *column = &table->columns[c];
        if (column->use == RH_I_USE_UNDECIDED && !column->is_wanted &&
            column->lists.count + column->lists.nested > 0)
            status = check_column(table, c);
    }
    return status;
}
