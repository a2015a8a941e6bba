/* Deciding which columns of a table are ids, which make attributes, and which are left out. */
#include <stdlib.h>
#include <string.h>

#include "ingest/csv/verdict.h"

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

static int find(const rh_i_csv *table, const char *name)
{
    return rh_i_column_find(table->dialect.names, table->dialect.count,
                            (rh_i_bytes){name, strlen(name)});
}

static rh_status take_setting(const rh_i_csv *table, rh_i_option option, int *column)
{
    const char *wanted = rh_i_csv_setting(table, option);
    *column = wanted ? find(table, wanted) : RH_I_NO_COLUMN;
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
        return rh_i_fail(RH_ERR_FORMAT, "edges need two columns, and it has one (%s)",
                         table->spec->is_bare ? "this format has commas between them"
                                              : "see --separator");
    if (dialect->names && first + 2 < dialect->needed && rh_i_numbers_edges(dialect->names[first]))
        first++;
    bool is_pair = dialect->names && rh_i_find_ends(dialect->names, dialect->count,
                                                    (const char *const *)table->ends, named);
    table->has_named_ends = is_pair;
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

static bool may_hold_ids(const rh_i_csv_column *column)
{
    return column->kind == RH_I_WORDS || column->counts >= column->others;
}

/* The table of an edge attribute has ends only if its header or an option names them. An option for
 * all tables is meant for those of edges, and counts here only as a name in the header. */
static rh_status choose_attr_ends(rh_i_csv *table)
{
    static const rh_i_option options[] = {RH_I_SOURCE, RH_I_TARGET};
    const rh_i_dialect *dialect = &table->dialect;
    int *ids = table->ids;
    if (table->spec->is_bare || rh_i_csv_says_none(table, RH_I_SOURCE))
        return RH_OK;
    if (dialect->names && dialect->needed > 2)
        rh_i_find_ends(dialect->names, dialect->count, (const char *const *)table->ends, ids);
    bool is_given = false;
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2; end++) {
        const char *name =
            dialect->names && dialect->needed > 2 ? rh_i_csv_setting(table, options[end]) : NULL;
        if (rh_i_csv_file_setting(table, options[end])) {
            is_given = true;
            status = take_setting(table, options[end], &ids[end]);
        } else if (name && !rh_i_is_digit(*name) && find(table, name) >= 0) {
            ids[end] = find(table, name);
        }
    }
    bool has_two = ids[0] >= 0 && ids[1] >= 0 && ids[0] != ids[1];
    if (status == RH_OK && is_given && !has_two)
        return rh_i_fail(RH_ERR_ARGUMENT, "joining its rows needs both --source and --target");
    if (!has_two || !(is_given || (may_hold_ids(&table->columns[ids[0]]) &&
                                   may_hold_ids(&table->columns[ids[1]]))))
        ids[0] = ids[1] = RH_I_NO_COLUMN;
    return status;
}

static rh_status choose_id(rh_i_csv *table)
{
    const rh_i_dialect *dialect = &table->dialect;
    rh_i_role role = table->spec->role;
    bool needs_id = role == RH_I_ROLE_NODE_TABLE || role == RH_I_ROLE_SET ||
                    (role == RH_I_ROLE_MAP && dialect->needed - count_index(table, 1) == 2);
    int *id = &table->ids[0];
    if (role == RH_I_ROLE_EDGE_ATTR)
        return choose_attr_ends(table);
    if (!needs_id && (rh_i_csv_says_none(table, RH_I_ID) || dialect->needed < 2))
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
    bool is_one_type = table->ids[1] >= 0 && rh_i_same_text(table->ends[0], table->ends[1]);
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
    size_t length = table->columns[column].length;
    for (size_t i = 0; i < rh_i_max(length, 1); i++, group->width++)
        table->members[table->member_count++] = column;
    table->columns[column].width = 1;
    group->is_vector = group->width > 1 || length > 0;
}

static rh_status apply_list(void *user, size_t index, const char *name, const rh_i_buffer *found)
{
    rh_i_csv *table = user;
    const rh_i_setting *setting = rh_i_setting_at(table->staging->input, index);
    table->staging->used[index] = true;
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
        } else if (setting->option == RH_I_LIST_COLUMNS) {
            rh_i_column_hold_lists(column);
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
    return rh_i_csv_each_list(table, option, apply_list, table);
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
        heading = !*heading && c == table->relation ? "relation" : heading;
        table->columns[c].is_wanted |= c == table->relation;
        char *name = *heading ? rh_i_copy_text(heading) : rh_i_format("column%d", c + 1);
        if (name)
            rh_i_fold_heading(name);
        status = begin_group(table, name);
        if (status == RH_OK)
            add_member(table, c);
    }
    return status;
}

/* A table that is joined on its ends may hold several attributes, each under its name. */
static void keep_named_column(rh_i_csv *table)
{
    int named = rh_i_is_digit(*table->spec->name) ? RH_I_NO_COLUMN : find(table, table->spec->name);
    for (int c = 0; named >= 0 && is_free(&table->columns[named]) && c < table->dialect.needed; c++)
        if (c != named && is_free(&table->columns[c])) {
            table->columns[c].use = RH_I_USE_NONE;
            table->columns[c].dropped = "another has the attribute's name";
        }
}

static rh_status make_groups(rh_i_csv *table)
{
    const rh_i_file_spec *spec = table->spec;
    rh_status status = RH_OK;
    if (spec->role == RH_I_ROLE_SET)
        return RH_OK;
    if (spec->role == RH_I_ROLE_EDGE_ATTR && table->ids[1] >= 0)
        keep_named_column(table);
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
            i += column->length - (column->length > 0);
            if (column->kind != RH_I_MISSING)
                rh_i_column_decide(table, column, column->kind);
        }
    }
    return rh_i_cells_create(table->staging->task, table->label, id_count + table->member_count,
                             &table->cells);
}

static rh_status make_members(rh_i_csv *table)
{
    size_t count = 0;
    for (int c = 0; c < table->dialect.count; c++)
        count += rh_i_max(table->columns[c].length, 1);
    if (count > RH_I_MAX_COLUMNS)
        return rh_i_fail(RH_ERR_LIMIT, "its lists pass the limit of %d columns", RH_I_MAX_COLUMNS);
    table->members = rh_i_alloc(count, sizeof *table->members);
    rh_status status = table->members ? make_groups(table) : RH_ERR_NOMEM;
    return status == RH_OK ? lay_out_cells(table) : status;
}

rh_status rh_i_csv_plan(rh_i_csv *table, rh_i_bytes file, rh_i_bytes rows)
{
    static const rh_i_option lists[] = {RH_I_SKIP_COLUMNS, RH_I_TEXT_COLUMNS, RH_I_LIST_COLUMNS};
    const char *label = table->label;
    bool is_judged = !table->spec->is_bare;
    rh_status status = is_judged && !table->is_typed && is_of_edges(table)
                           ? rh_i_csv_check_format(table, file, rows)
                           : RH_OK;
    if (status == RH_OK)
        status =
            rh_i_error_prefix(is_of_edges(table) ? choose_ends(table) : choose_id(table), label);
    if (status == RH_OK && is_judged)
        status = is_of_edges(table) ? rh_i_csv_check_edges(table, file) : rh_i_csv_check_ids(table);
    if (status == RH_OK)
        use_ids(table);
    for (size_t i = 0; status == RH_OK && i < RH_I_COUNT_OF(lists); i++)
        status = rh_i_error_prefix(apply_lists(table, lists[i]), label);
    if (status == RH_OK && is_judged)
        status = rh_i_csv_check_lists(table);
    return status == RH_OK ? rh_i_error_prefix(make_members(table), label) : status;
}
