#include "ingest/csv/table_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/text/paths.h"

rh_status rh_i_csv_begin_shard(rh_i_csv *table, const char *label, bool is_typed)
{
    if (table->columns && is_typed != table->is_typed)
        return rh_i_fail(RH_ERR_FORMAT, "%s: shards must all be text, or all be Parquet or Arrow",
                         label);
    table->is_typed = is_typed;
    if (!table->columns) {
        free(table->label);
        table->label = rh_i_copy_text(label);
    }
    return table->label ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_csv_make_columns(rh_i_csv *table, rh_i_dialect *dialect)
{
    table->dialect = *dialect;
    *dialect = (rh_i_dialect){0};
    table->columns = rh_i_alloc((size_t)table->dialect.count, sizeof *table->columns);
    if (!table->columns)
        return RH_ERR_NOMEM;
    for (int c = 0; c < table->dialect.count; c++)
        table->columns[c] = (rh_i_csv_column){
            .name = table->dialect.names ? table->dialect.names[c] : "", .first_real = INT64_MAX};
    return RH_OK;
}

rh_status rh_i_csv_match_columns(const rh_i_csv *table, const rh_i_dialect *dialect, int *order)
{
    const rh_i_dialect *first = &table->dialect;
    if (dialect->names && dialect->needed != first->needed)
        return rh_i_fail(RH_ERR_FORMAT, "it has %d columns, and %s has %d", dialect->needed,
                         table->label, first->needed);
    for (int c = 0; c < first->count; c++)
        order[c] = c;
    for (int c = 0; dialect->names && first->names && c < first->needed; c++) {
        int found = c;
        while (found < first->needed &&
               !rh_i_same_heading(first->names[order[found]], dialect->names[c]))
            found++;
        if (found == first->needed)
            return rh_i_fail(RH_ERR_FORMAT, "its column '%s' is not in %s", dialect->names[c],
                             table->label);
        int column = order[found];
        order[found] = order[c];
        order[c] = column;
    }
    return RH_OK;
}

static bool is_file_of(const rh_i_csv *table, const char *scope)
{
    return rh_i_same_text(scope, table->label) ||
           rh_i_same_text(scope, rh_i_base_name(table->label));
}

/* Whether a setting applies to a table: it has no scope, or that is its type or its file. */
static bool applies(const rh_i_csv *table, const rh_i_setting *setting)
{
    return !table->spec->is_bare &&
           (!setting->scope || rh_i_same_text(setting->scope, table->spec->type) ||
            is_file_of(table, setting->scope));
}

const char *rh_i_csv_setting(const rh_i_csv *table, rh_i_option option)
{
    const rh_i_setting *best = NULL;
    const rh_i_setting *setting = NULL;
    int best_rank = 0;
    for (size_t i = 0; (setting = rh_i_setting_at(table->staging->input, i)); i++) {
        if (setting->option != option || !applies(table, setting))
            continue;
        int rank = setting->scope ? 1 + is_file_of(table, setting->scope) : 0;
        table->staging->used[i] = true;
        if (rank >= best_rank) {
            best = setting;
            best_rank = rank;
        }
    }
    return best ? best->value : NULL;
}

int rh_i_column_find(char *const *names, int count, rh_i_bytes wanted)
{
    char text[RH_I_MESSAGE_SIZE];
    snprintf(text, sizeof text, "%.*s", (int)wanted.size, wanted.data);
    long number = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    if (number >= 1 && number <= count)
        return (int)number - 1;
    for (int c = 0; names && c < count; c++)
        if (strcmp(names[c], text) == 0)
            return c;
    for (int c = 0; names && c < count; c++)
        if (rh_i_same_heading(names[c], text))
            return c;
    return RH_I_NO_COLUMN;
}

const char *rh_i_column_describe(const rh_i_csv *table, const rh_i_csv_column *column,
                                 rh_i_location *place)
{
    rh_i_bytes name = {column->name, strlen(column->name)};
    snprintf(place->text, sizeof place->text, "column %d%s%.*s%s",
             (int)(column - table->columns) + 1, name.size ? " (" : "", RH_I_SHOW(name),
             name.size ? ")" : "");
    return place->text;
}

void rh_i_column_decide(const rh_i_csv *table, rh_i_csv_column *column, rh_i_value_kind kind)
{
    column->kind = kind == RH_I_WORDS && column->width > 1 ? RH_I_NUMBER : kind;
    column->use = column->kind == RH_I_WORDS ? RH_I_USE_CLASSES : RH_I_USE_VALUES;
    column->takes_integers = column->kind == RH_I_NUMBER && column->length == 0;
    if (column->use == RH_I_USE_CLASSES && table->spec->role == RH_I_ROLE_EDGES &&
        !column->is_wanted) {
        column->use = RH_I_USE_NONE;
        column->dropped = column->lists.count * 2 > column->lists.cells
                              ? "it holds lists; --list-columns keeps them as vectors"
                              : "it holds text; --text-columns keeps it as class numbers";
    }
}

const char *rh_i_csv_file_setting(const rh_i_csv *table, rh_i_option option)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(table->staging->input, i)); i++)
        if (setting->option == option && setting->scope && is_file_of(table, setting->scope))
            return rh_i_csv_setting(table, option);
    return NULL;
}

static int find(const rh_i_csv *table, const char *text, size_t size)
{
    return rh_i_column_find(table->dialect.names, table->dialect.count, (rh_i_bytes){text, size});
}

/* pandas names columns 0, 1, 2. No column has the number 0, so a range from 0 is one of names. */
static int find_last(const rh_i_csv *table, const char *item, size_t dash, size_t size)
{
    rh_i_bytes last = {item + dash + 1, size - dash - 1};
    if (last.size == 0)
        return table->dialect.needed - 1;
    if (dash > 1 || *item != '0')
        return find(table, last.data, last.size);
    int column = table->dialect.count - 1;
    while (column >= 0 && !rh_i_bytes_are(last, table->columns[column].name))
        column--;
    return column;
}

/* One item of a list: a column, or FIRST-LAST, where a name may hold a dash of its own. */
static bool find_range(const rh_i_csv *table, const char *item, size_t size, int range[2])
{
    range[0] = range[1] = find(table, item, size);
    for (size_t dash = 1; (range[0] < 0 || range[1] < range[0]) && dash < size; dash++)
        if (item[dash] == '-') {
            range[0] = find(table, item, dash);
            range[1] = find_last(table, item, dash, size);
        }
    return range[0] >= 0 && range[1] >= range[0];
}

/* Append the columns of a list to found, unless the table lacks one, which leaves found empty. */
static rh_status find_list(const rh_i_csv *table, const char *list, rh_i_buffer *found)
{
    rh_status status = RH_OK;
    for (size_t size = 0; status == RH_OK && *list; list += size + (list[size] == ',')) {
        int range[2];
        size = strcspn(list, ",");
        if (!find_range(table, list, size, range)) {
            found->size = 0;
            break;
        }
        for (int c = range[0]; status == RH_OK && c <= range[1]; c++)
            status = rh_i_buffer_append(found, &c, sizeof c);
    }
    return status;
}

bool rh_i_csv_says_none(const rh_i_csv *table, rh_i_option option)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(table->staging->input, i)); i++)
        if (setting->option == option && applies(table, setting) &&
            strcmp(setting->value, "none") == 0 && find(table, "none", 4) < 0)
            return table->staging->used[i] = true;
    return false;
}

static rh_status columns_of(const rh_i_csv *table, const rh_i_setting *setting, const char **name,
                            rh_i_buffer *found)
{
    rh_i_setting scoped = *setting;
    char *type = NULL;
    rh_status status = RH_OK;
    *name = NULL;
    if (setting->option == RH_I_NODE_COLUMNS || setting->option == RH_I_EDGE_COLUMNS) {
        status = rh_i_split_name(setting->scope, &type, name);
        scoped.scope = type;
    }
    found->size = 0;
    if (status == RH_OK && applies(table, &scoped))
        status = find_list(table, setting->value, found);
    free(type);
    return status;
}

rh_status rh_i_csv_each_list(const rh_i_csv *table, rh_i_option option, rh_i_list_fn visit,
                             void *user)
{
    const rh_i_setting *setting = NULL;
    const char *name = NULL;
    rh_i_buffer found = {0};
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && (setting = rh_i_setting_at(table->staging->input, i));
         i++) {
        if (setting->option != option)
            continue;
        status = columns_of(table, setting, &name, &found);
        if (status == RH_OK && found.size > 0)
            status = visit(user, i, name, &found);
    }
    rh_i_buffer_free(&found);
    return status;
}

/* Strikes out the column that user points to, if it is there. */
static rh_status strike_column(void *user, size_t index, const char *name, const rh_i_buffer *found)
{
    (void)index;
    (void)name;
    int *column = user;
    for (size_t c = 0; c < found->size / sizeof(int); c++)
        if (((const int *)found->data)[c] == *column)
            *column = RH_I_NO_COLUMN;
    return RH_OK;
}

rh_status rh_i_column_is_listed(const rh_i_csv *table, rh_i_option option, int column, bool *listed)
{
    rh_status status = rh_i_csv_each_list(table, option, strike_column, &column);
    *listed |= column == RH_I_NO_COLUMN;
    return status;
}

void rh_i_column_hold_lists(rh_i_csv_column *column)
{
    column->length = rh_i_max(column->lists.length, 1);
    column->kind = RH_I_NUMBER;
    column->style.mark = '.';
}
