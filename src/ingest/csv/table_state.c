#include "ingest/csv/table_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/text/paths.h"

static bool is_file_of(const rh_i_csv *table, const char *scope)
{
    return rh_i_same_text(scope, table->label) ||
           rh_i_same_text(scope, rh_i_base_name(table->label));
}

bool rh_i_csv_matches(const rh_i_csv *table, const rh_i_setting *setting)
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
        if (setting->option != option || !rh_i_csv_matches(table, setting))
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
    column->takes_integers = column->kind == RH_I_NUMBER;
    if (column->use == RH_I_USE_CLASSES && table->spec->role == RH_I_ROLE_EDGES &&
        !column->is_wanted) {
        column->use = RH_I_USE_NONE;
        column->dropped = "it holds text; --text-columns keeps it as class numbers";
    }
}
