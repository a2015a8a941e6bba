/* Deciding which columns of a table are ids, which make attributes, and which are left out. */
#include <stdlib.h>
#include <string.h>

#include "ingest/csv/table_state.h"

/* Ids count as numbers if at least this many are for each that is not. */
enum { NUMERIC_MAJORITY = 2 };

static bool is_of_edges(const rh_i_csv *table)
{
    return table->spec->role == RH_I_ROLE_EDGES;
}

static rh_status fail_column(const rh_i_csv *table, rh_i_option option, const char *wanted)
{
    rh_i_buffer names = {0};
    for (int c = 0; table->dialect.names && c < table->dialect.needed; c++)
        if (names.size < RH_I_MESSAGE_SIZE)
            rh_i_buffer_print(&names, "%s%s", c ? ", " : ": ", table->dialect.names[c]);
    rh_i_set_error("--%s asks for '%s', which is not among its %d columns%s",
                   rh_i_option_name(option), wanted, table->dialect.needed,
                   names.data ? names.data : ", and it seems to have no header (see --header)");
    rh_i_buffer_free(&names);
    return RH_ERR_NOT_FOUND;
}

static int find(const rh_i_csv *table, const char *text, size_t size)
{
    return rh_i_column_find(table->dialect.names, table->dialect.count, (rh_i_bytes){text, size});
}

static rh_status take_setting(const rh_i_csv *table, rh_i_option option, int *column)
{
    const char *wanted = rh_i_csv_setting(table, option);
    *column = wanted ? find(table, wanted, strlen(wanted)) : RH_I_NO_COLUMN;
    return wanted && *column < 0 ? fail_column(table, option, wanted) : RH_OK;
}

/* How many columns at the start are an index with no name, leaving at least needed. */
static int count_index(const rh_i_csv *table, int needed)
{
    int count = 0;
    while (table->dialect.names && count + needed < table->dialect.needed &&
           rh_i_is_unnamed(table->dialect.names[count]))
        count++;
    return count;
}

static rh_status choose_ends(rh_i_csv *table)
{
    const rh_i_dialect *dialect = &table->dialect;
    int *ids = table->ids;
    int named[2] = {RH_I_NO_COLUMN, RH_I_NO_COLUMN};
    int first = count_index(table, 2);
    if (dialect->count < 2)
        return rh_i_fail(RH_ERR_FORMAT, "edges need two columns, and it has one (see --separator)");
    if (dialect->names && first + 2 < dialect->needed && rh_i_numbers_edges(dialect->names[first]))
        first++;
    bool is_pair = dialect->names && rh_i_find_ends(dialect->names, dialect->count,
                                                    (const char *const *)table->ends, named);
    rh_status status = take_setting(table, RH_I_SOURCE, &ids[0]);
    if (status == RH_OK)
        status = take_setting(table, RH_I_TARGET, &ids[1]);
    if (status != RH_OK)
        return status;
    /* A lone name counts only in the first two columns: a later "source" is seldom an id. */
    for (int end = 0; end < 2; end++)
        if (ids[end] < 0 && (is_pair || named[end] < first + 2))
            ids[end] = named[end] != ids[!end] ? named[end] : is_pair ? named[!end] : ids[end];
    for (int end = 0; end < 2; end++)
        if (ids[end] < 0)
            ids[end] = first + (ids[!end] == first);
    if (ids[0] == ids[1])
        return rh_i_fail(RH_ERR_ARGUMENT, "--source and --target are both column %d", ids[0] + 1);
    const char *divider = rh_i_csv_setting(table, RH_I_SPLIT_TARGETS);
    table->divider = divider ? *divider : 0;
    return RH_OK;
}

static rh_status choose_id(rh_i_csv *table)
{
    const rh_i_dialect *dialect = &table->dialect;
    rh_i_role role = table->spec->role;
    bool needs_id = role == RH_I_ROLE_NODE_TABLE || role == RH_I_ROLE_SET ||
                    (role == RH_I_ROLE_MAP && dialect->needed - count_index(table, 1) == 2);
    int *id = &table->ids[0];
    if (!needs_id && (role == RH_I_ROLE_EDGE_ATTR || dialect->needed < 2))
        return RH_OK;
    if (role == RH_I_ROLE_SET && !dialect->names && dialect->needed > 1)
        return rh_i_fail(RH_ERR_FORMAT, "a set must have one id on each line");
    rh_status status = role == RH_I_ROLE_SET ? RH_OK : take_setting(table, RH_I_ID, id);
    if (status != RH_OK)
        return status;
    int first = count_index(table, 1);
    if (*id < 0 && dialect->names)
        *id = rh_i_find_id(dialect->names, dialect->count, table->spec->type);
    /* pandas writes an index without a name also where that holds the ids. */
    if (*id < 0 && needs_id)
        *id = role != RH_I_ROLE_NODE_TABLE || (first && rh_i_ends_in_id(dialect->names[first]))
                  ? first
                  : 0;
    return RH_OK;
}

static void use_ids(rh_i_csv *table)
{
    bool is_one_type = is_of_edges(table) && rh_i_same_text(table->ends[0], table->ends[1]);
    for (int end = 0; end < 2 && table->ids[end] >= 0; end++) {
        rh_i_csv_column *column = &table->columns[table->ids[end]];
        const rh_i_csv_column *other = is_one_type ? &table->columns[table->ids[!end]] : column;
        column->use = RH_I_USE_ID;
        column->takes_integers = true;
        column->start = (size_t)end;
        column->width = 1;
        column->is_numeric =
            column->counts > 0 &&
            column->counts + other->counts >= NUMERIC_MAJORITY * (column->others + other->others);
    }
    for (int c = count_index(table, is_of_edges(table) ? 2 : 1) - 1; c >= 0; c--)
        if (table->columns[c].use == RH_I_USE_UNDECIDED) {
            table->columns[c].use = RH_I_USE_NONE;
            table->columns[c].dropped = "it is an index with no name";
        }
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

/* Start a group, which takes over name. */
static rh_status begin_group(rh_i_csv *table, char *name)
{
    rh_i_column_group group = {.name = name, .first = table->member_count};
    rh_status status =
        name ? rh_i_buffer_append(&table->groups, &group, sizeof group) : RH_ERR_NOMEM;
    if (status != RH_OK)
        free(name);
    else if (table->groups.size / sizeof group > RH_I_MAX_ITEMS)
        return rh_i_fail(RH_ERR_LIMIT,
                         "its columns pass the limit of %d attributes; --%s makes one of many",
                         RH_I_MAX_ITEMS, is_of_edges(table) ? "edge-columns" : "node-columns");
    return status;
}

static bool is_free(const rh_i_csv_column *column)
{
    return column->use == RH_I_USE_UNDECIDED && column->width == 0;
}

static void add_member(rh_i_csv *table, int column)
{
    rh_i_column_group *group = (rh_i_column_group *)(table->groups.data + table->groups.size) - 1;
    table->members[table->member_count++] = column;
    table->columns[column].width = 1;
    group->is_vector = ++group->width > 1;
}

static rh_status apply_list(rh_i_csv *table, const rh_i_setting *setting, const char *name,
                            const rh_i_buffer *found)
{
    rh_status status = name ? begin_group(table, rh_i_copy_text(name)) : RH_OK;
    for (size_t i = 0; status == RH_OK && i < found->size / sizeof(int); i++) {
        int c = ((const int *)found->data)[i];
        rh_i_csv_column *column = &table->columns[c];
        rh_i_location place;
        if (column->use == RH_I_USE_ID || (name && !is_free(column)))
            return rh_i_fail(RH_ERR_ARGUMENT, "--%s asks for %s, which has another use",
                             rh_i_option_name(setting->option),
                             rh_i_column_describe(table, column, &place));
        column->is_wanted = true;
        if (name) {
            add_member(table, c);
        } else if (setting->option == RH_I_TEXT_COLUMNS) {
            column->kind = RH_I_WORDS;
        } else {
            column->use = RH_I_USE_NONE;
            column->dropped = "--skip-columns names it";
        }
    }
    return status;
}

/* Apply each setting of an option whose columns the table has. One that no table has is reported
 * when all are read. */
static rh_status apply_lists(rh_i_csv *table, rh_i_option option)
{
    bool makes_group = option == RH_I_NODE_COLUMNS || option == RH_I_EDGE_COLUMNS;
    const rh_i_setting *setting = NULL;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && (setting = rh_i_setting_at(table->staging->input, i));
         i++) {
        if (setting->option != option)
            continue;
        rh_i_buffer found = {0};
        rh_i_setting scoped = *setting;
        char *type = NULL;
        const char *name = NULL;
        if (makes_group) {
            status = rh_i_split_name(setting->scope, &type, &name);
            scoped.scope = type;
        }
        if (status == RH_OK && rh_i_csv_matches(table, &scoped))
            status = find_list(table, setting->value, &found);
        if (status == RH_OK && found.size > 0) {
            table->staging->used[i] = true;
            status = apply_list(table, setting, name, &found);
        }
        free(type);
        rh_i_buffer_free(&found);
    }
    return status;
}

/* Make one attribute of the free columns, or only of those that hold no text. */
static rh_status group_rest(rh_i_csv *table, const char *name, bool takes_words)
{
    rh_status status = RH_OK;
    bool has_begun = false;
    for (int c = 0; status == RH_OK && c < table->dialect.needed; c++) {
        rh_i_csv_column *column = &table->columns[c];
        if (!is_free(column) || (!takes_words && column->kind == RH_I_WORDS))
            continue;
        status = has_begun ? RH_OK : begin_group(table, rh_i_copy_text(name));
        has_begun = column->is_wanted = true;
        if (status == RH_OK)
            add_member(table, c);
    }
    return status;
}

/* Without a header, a node table's numbers are x, and a single column of text is y. */
static rh_status group_features(rh_i_csv *table)
{
    rh_status status = group_rest(table, "x", false);
    int left = 0;
    for (int c = 0; c < table->dialect.needed; c++)
        left += is_free(&table->columns[c]);
    return status == RH_OK && left == 1 ? group_rest(table, "y", true) : status;
}

static rh_status group_singly(rh_i_csv *table)
{
    rh_status status = RH_OK;
    for (int c = 0; status == RH_OK && c < table->dialect.count; c++) {
        const char *heading = table->columns[c].name;
        if (!is_free(&table->columns[c]))
            continue;
        char *name = *heading ? rh_i_copy_text(heading) : rh_i_format("column%d", c + 1);
        if (name)
            rh_i_fold_heading(name);
        status = begin_group(table, name);
        if (status == RH_OK)
            add_member(table, c);
    }
    return status;
}

static rh_status make_groups(rh_i_csv *table)
{
    const rh_i_file_spec *spec = table->spec;
    rh_status status = RH_OK;
    if (spec->role == RH_I_ROLE_SET)
        return RH_OK;
    if (spec->role != RH_I_ROLE_EDGES && spec->role != RH_I_ROLE_NODE_TABLE) {
        status = group_rest(table, spec->name ? spec->name : "map", true);
        if (status == RH_OK && table->member_count == 0)
            return rh_i_fail(RH_ERR_FORMAT, "it has no column of values");
        return status;
    }
    status = apply_lists(table, is_of_edges(table) ? RH_I_EDGE_COLUMNS : RH_I_NODE_COLUMNS);
    if (status == RH_OK && !is_of_edges(table) && !table->dialect.names && table->groups.size == 0)
        status = group_features(table);
    return status == RH_OK ? group_singly(table) : status;
}

static rh_status lay_out_cells(rh_i_csv *table)
{
    size_t id_count = (size_t)(table->ids[0] >= 0) + (table->ids[1] >= 0);
    table->fillable = table->dialect.count;
    for (int c = table->dialect.count - 1; c >= 0; c--)
        if (is_free(&table->columns[c])) {
            table->fillable = c < table->dialect.needed ? table->fillable : c;
            table->columns[c].use = RH_I_USE_NONE;
            table->columns[c].dropped = c < table->dialect.needed ? "it holds no ids" : NULL;
        }
    for (size_t g = 0; g < table->groups.size / sizeof(rh_i_column_group); g++) {
        const rh_i_column_group *group = (rh_i_column_group *)table->groups.data + g;
        for (size_t i = 0; i < group->width; i++) {
            rh_i_csv_column *column = &table->columns[table->members[group->first + i]];
            column->start = id_count + group->first;
            column->width = group->width;
            column->at = i;
            if (column->kind != RH_I_MISSING)
                rh_i_column_decide(table, column, column->kind);
        }
    }
    return rh_i_cells_create(table->staging->task, table->label, id_count + table->member_count,
                             &table->cells);
}

rh_status rh_i_csv_plan(rh_i_csv *table)
{
    table->members = rh_i_alloc((size_t)table->dialect.count, sizeof *table->members);
    if (!table->members)
        return RH_ERR_NOMEM;
    rh_status status = is_of_edges(table) ? choose_ends(table) : choose_id(table);
    if (status != RH_OK)
        return status;
    use_ids(table);
    status = apply_lists(table, RH_I_SKIP_COLUMNS);
    if (status == RH_OK)
        status = apply_lists(table, RH_I_TEXT_COLUMNS);
    if (status == RH_OK)
        status = make_groups(table);
    return status == RH_OK ? lay_out_cells(table) : status;
}
