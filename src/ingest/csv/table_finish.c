/* Making the items of a table that has been read, and saying what was assumed. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/views.h"
#include "base/dtype.h"
#include "ingest/csv/table_state.h"

/* Text with more distinct values than this, in most of its rows, is names and not labels. */
enum { FEW_CLASSES = 100, LISTED_BYTES = 600 };

typedef struct class_name {
    char *name;
    int64_t number;
} class_name;

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static int compare_classes(const void *a, const void *b)
{
    return strcmp(((const class_name *)a)->name, ((const class_name *)b)->name);
}

/* Number the classes in the order of their names, which the order of the rows cannot change. */
static rh_status sort_classes(const rh_i_dictionary *classes, rh_i_input_item *item)
{
    size_t count = (size_t)classes->count;
    class_name *sorted = rh_i_alloc(count, sizeof *sorted);
    int64_t *numbers = rh_i_alloc(count, sizeof *numbers);
    item->class_names = rh_i_alloc(count, sizeof *item->class_names);
    rh_status status = sorted && numbers && item->class_names ? RH_OK : RH_ERR_NOMEM;
    for (int64_t i = 0; status == RH_OK && i < classes->count; i++) {
        rh_i_bytes name = rh_i_dictionary_at(classes, i);
        sorted[i] = (class_name){rh_i_format("%.*s", (int)name.size, name.data), i};
        item->class_names[item->class_count++] = sorted[i].name;
        status = sorted[i].name ? RH_OK : RH_ERR_NOMEM;
    }
    if (status == RH_OK) {
        qsort(sorted, count, sizeof *sorted, compare_classes);
        for (size_t i = 0; i < count; i++) {
            item->class_names[i] = sorted[i].name;
            numbers[sorted[i].number] = (int64_t)i;
        }
        status = rh_i_view_renumbered(&item->values, numbers, count);
    }
    free(numbers);
    free(sorted);
    return status;
}

/* The columns of a group, summed up as if they were one. */
static rh_i_csv_column merge_columns(const rh_i_csv *table, const rh_i_column_group *group,
                                     rh_i_cell_format *formats)
{
    rh_i_csv_column all = table->columns[table->members[group->first]];
    all.missing = 0;
    all.has_no_value = false;
    for (size_t i = 0; i < group->width; i++) {
        const rh_i_csv_column *column = &table->columns[table->members[group->first + i]];
        formats[i] = (rh_i_cell_format){column->first_real, -1, column->missing > 0};
        all.has_no_value |= column->has_no_value && column->missing > 0;
        all.kind = column->kind == all.kind ? all.kind : RH_I_NUMBER;
        all.first_real = column->first_real < all.first_real ? column->first_real : all.first_real;
        all.missing += i == column->at ? column->missing : 0;
        all.is_rounded |= column->is_rounded;
        all.passes_int64 |= column->passes_int64;
        if (column->type.dtype != all.type.dtype || column->type.unit != all.type.unit)
            all.type = (rh_i_arrow_type){0};
        all.inexact_line = all.inexact_line ? all.inexact_line : column->inexact_line;
    }
    return all;
}

static rh_status report_losses(const rh_i_csv *table, const rh_i_input_item *item,
                               const rh_i_csv_column *all, bool is_filled)
{
    const rh_i_task *task = table->staging->task;
    rh_status status = RH_OK;
    if (all->missing > 0)
        status = rh_i_task_notice(task, "%s: '%s' has %" PRId64 " missing value%s, stored as %s",
                                  table->label, item->name, all->missing, plural(all->missing),
                                  all->use == RH_I_USE_CLASSES ? "class -1"
                                  : is_filled                  ? "--fill says"
                                  : all->type.unit             ? "NaT (see --fill)"
                                                               : "NaN (see --fill)");
    if (status == RH_OK && all->is_rounded)
        status =
            rh_i_task_notice(task, "%s: float64 holds the times of '%s' to the microsecond only",
                             table->label, item->name);
    return status;
}

static rh_status check_exact(const rh_i_csv *table, const rh_i_input_item *item,
                             const rh_i_csv_column *all, bool is_real, double fill)
{
    if (all->has_no_value)
        return rh_i_fail(RH_ERR_LIMIT, "%s: '%s' cannot hold both missing values and %" PRId64,
                         table->label, item->name, RH_I_NO_VALUE);
    if (all->passes_int64 && (is_real || all->type.dtype != RH_UINT64 || fill < 0))
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s: '%s' has integers that only uint64 holds, so all its columns must be "
                         "of that type, and nulls need a --fill that is too",
                         table->label, item->name);
    if (is_real && all->inexact_line)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s, %s %" PRId64 ": float64 would change an integer of '%s', which "
                         "also has %s",
                         table->label, table->cells->row_name, all->inexact_line, item->name,
                         all->first_real < INT64_MAX ? "fractions; see --skip-columns"
                                                     : "missing values; --fill keeps it int64");
    return RH_OK;
}

/* A typed column keeps its type, unless that has no value for its nulls. */
static rh_status restore_type(const rh_i_csv *table, const rh_i_csv_column *all,
                              rh_i_array **values)
{
    rh_dtype dtype = all->kind == RH_I_TRUTH ? RH_BOOL : all->type.dtype;
    if (all->type.unit || (all->kind == RH_I_TIME && !table->is_typed)) {
        (*values)->time_unit = table->is_typed ? all->type.unit : RH_UNIT_SECONDS;
        return RH_OK;
    }
    bool fits = dtype != RH_DTYPE_NONE && (all->missing == 0 || rh_i_dtype_is_float(dtype));
    return fits && dtype != (*values)->dtype ? rh_i_view_cast(values, dtype, NULL) : RH_OK;
}

/* Integers with gaps stay integers only if --fill gives one for the gaps. */
static rh_status make_values(rh_i_csv *table, const rh_i_column_group *group,
                             rh_i_cell_format *formats, rh_i_input_item *item)
{
    rh_i_csv_column all = merge_columns(table, group, formats);
    double fill = NAN;
    bool is_filled = rh_i_staging_fill(table->staging, item->type, item->name, &fill);
    bool is_whole = is_filled && fabs(fill) < (double)RH_I_EXACT_LIMIT && fill == floor(fill);
    bool has_values = all.use != RH_I_USE_CLASSES;
    bool is_real = has_values &&
                   (all.first_real < INT64_MAX || (all.missing > 0 && !is_whole && !all.type.unit));
    for (size_t i = 0; has_values && i < group->width; i++)
        formats[i].absent = is_whole ? (int64_t)fill : INT64_MIN;
    rh_status status = check_exact(table, item, &all, is_real, fill);
    if (status == RH_OK)
        status = rh_i_cells_array(table->cells, all.start, group->width, group->is_vector,
                                  is_real            ? RH_FLOAT64
                                  : all.passes_int64 ? RH_UINT64
                                                     : RH_INT64,
                                  formats, &item->values);
    if (status == RH_OK && all.classes)
        status = sort_classes(all.classes, item);
    if (status == RH_OK && has_values)
        status = restore_type(table, &all, &item->values);
    return status == RH_OK ? report_losses(table, item, &all, is_filled) : status;
}

static rh_status describe_attr(const rh_i_csv *table, const rh_i_column_group *group,
                               const rh_i_input_item *item, rh_i_buffer *uses)
{
    const rh_i_csv_column *first = &table->columns[table->members[group->first]];
    const char *note = first->kind == RH_I_TIME
                           ? table->is_typed ? ", times" : ", seconds since 1970 UTC"
                       : first->style.mark == ',' ? ", decimal commas"
                                                  : "";
    if (uses->size > LISTED_BYTES)
        return uses->data[uses->size - 1] == '.' ? RH_OK : rh_i_buffer_print(uses, ", ...");
    rh_status status = rh_i_buffer_print(uses, "%s'%s' from ", uses->size ? ", " : "", item->name);
    if (status == RH_OK)
        status = first->length == group->width
                     ? rh_i_buffer_print(uses, "lists of %zu in column %d", group->width,
                                         table->members[group->first] + 1)
                 : group->width > 1
                     ? rh_i_buffer_print(uses, "%zu columns", group->width)
                     : rh_i_buffer_print(uses, "column %d", table->members[group->first] + 1);
    if (status == RH_OK && first->classes)
        return rh_i_buffer_print(uses, " (%" PRId64 " classes)", first->classes->count);
    const char *order = first->kind != RH_I_TIME || !first->style.first ? ""
                        : first->style.first == 'd'                     ? ", day first"
                                                                        : ", month first";
    return status == RH_OK ? rh_i_buffer_print(uses, " (%s%s%s)",
                                               rh_dtype_name(item->values->dtype), note, order)
                           : status;
}

static bool is_dropped(const rh_i_csv *table, rh_i_csv_column *column)
{
    int64_t rows = table->cells->head.rows;
    if (column->is_wanted || column->use == RH_I_USE_NONE)
        return column->use == RH_I_USE_NONE;
    if (column->classes && column->classes->count > FEW_CLASSES &&
        column->classes->count > rows / 2)
        column->dropped = "its texts mostly differ; --text-columns keeps them as class numbers";
    return column->dropped || (column->use == RH_I_USE_UNDECIDED && !*column->name);
}

/* Whether a table's rows are those of an attribute, in their order. */
static bool is_in_order(const rh_i_csv *table)
{
    return table->ids[0] < 0 && table->spec->role != RH_I_ROLE_MAP;
}

static rh_status add_attr(rh_i_csv *table, const rh_i_column_group *group,
                          const rh_i_input_item *ids, rh_i_buffer *uses)
{
    rh_i_role role = table->spec->role;
    if (is_dropped(table, &table->columns[table->members[group->first]]))
        return RH_OK;
    rh_i_input_item item = {.role = role == RH_I_ROLE_EDGES        ? RH_I_ROLE_EDGE_ATTR
                                    : role == RH_I_ROLE_NODE_TABLE ? RH_I_ROLE_NODE_ATTR
                                                                   : role,
                            .type = ids->type,
                            .name = group->name,
                            .order = ids->order,
                            .has_header = table->dialect.names != NULL};
    if (role == RH_I_ROLE_EDGE_ATTR) {
        memcpy(item.ids, ids->ids, sizeof item.ids);
        memcpy(item.spellings, ids->spellings, sizeof item.spellings);
        item.has_tokens = true;
        item.may_hold_ends =
            !ids->ids[0] && !table->spec->is_bare && !rh_i_csv_says_none(table, RH_I_SOURCE);
    }
    if (is_in_order(table))
        memcpy(item.blank_rows, table->blank_rows, sizeof item.blank_rows);
    rh_i_cell_format *formats = rh_i_alloc(group->width, sizeof *formats);
    rh_status status = formats ? make_values(table, group, formats, &item) : RH_ERR_NOMEM;
    if (status == RH_OK && role == RH_I_ROLE_MAP && (item.class_names || group->width > 1))
        status = rh_i_fail(RH_ERR_FORMAT, "%s must hold a part number on each line", table->label);
    if (status == RH_OK)
        status = describe_attr(table, group, &item, uses);
    if (status == RH_OK)
        status = rh_i_staging_add(table->staging, item);
    else
        rh_i_texts_free(item.class_names, item.class_count);
    rh_i_array_release(&item.values);
    free(formats);
    return status;
}

static rh_status add_ids(rh_i_csv *table, rh_i_input_item *item, rh_i_buffer *uses)
{
    static const rh_i_cell_format as_written = {.first_real = INT64_MAX};
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2 && table->ids[end] >= 0; end++) {
        const rh_i_csv_column *column = &table->columns[table->ids[end]];
        const char *use = table->ids[1] < 0 ? "ids" : end ? ", targets" : "sources";
        rh_i_location place;
        item->spellings[end] = column->spelling;
        status = rh_i_cells_array(table->cells, column->start, 1, false, RH_INT64, &as_written,
                                  &item->ids[end]);
        if (status == RH_OK)
            status = rh_i_buffer_print(uses, "%s from %s", use,
                                       rh_i_column_describe(table, column, &place));
    }
    item->order = item->role == RH_I_ROLE_NODE_TABLE ? item->ids[0] : NULL;
    return status == RH_OK && item->ids[0] && item->role != RH_I_ROLE_EDGE_ATTR
               ? rh_i_staging_add(table->staging, *item)
               : status;
}

static rh_status report_layout(const rh_i_csv *table)
{
    const rh_i_skip_counts *skipped = &table->skipped;
    const struct {
        int64_t count;
        const char *before, *after;
    } counts[] = {{skipped->shards - 1, "with", "more shard"},
                  {skipped->titles, "skipped", "title line"},
                  {skipped->comments, "skipped", "comment"},
                  {skipped->headers, "skipped", "repeated header"},
                  {skipped->empty_rows + (is_in_order(table) ? 0 : table->blank_rows[1]),
                   "ignored at the end", "empty row"},
                  {skipped->totals, "skipped as totals (see --totals)", "last row"},
                  {skipped->empty_lists, "no edge from", "empty list"},
                  {skipped->broken_rows, "quoted line breaks in", "row"}};
    int64_t rows = table->cells->head.rows;
    rh_i_buffer line = {0};
    rh_status status = rh_i_buffer_print(&line, "%" PRId64 " row%s", rows, plural(rows));
    if (status == RH_OK && !table->is_typed && table->dialect.count > 1)
        status = rh_i_buffer_print(&line, ", %s-separated", rh_i_separator_name(table->separator));
    if (status == RH_OK && table->encoding)
        status = rh_i_buffer_print(&line, ", %s", table->encoding);
    if (status == RH_OK && !table->is_typed)
        status = table->dialect.names ? rh_i_buffer_print(&line, ", header on line %" PRId64,
                                                          table->dialect.header_line)
                                      : rh_i_buffer_print(&line, ", no header (see --header)");
    for (size_t i = 0; status == RH_OK && i < RH_I_COUNT_OF(counts); i++)
        if (counts[i].count > 0)
            status = rh_i_buffer_print(&line, ", %s %" PRId64 " %s%s", counts[i].before,
                                       counts[i].count, counts[i].after, plural(counts[i].count));
    if (status == RH_OK)
        status = rh_i_task_notice(table->staging->task, "%s: %s", table->label, line.data);
    rh_i_buffer_free(&line);
    return status;
}

static rh_status report_uses(const rh_i_csv *table, const rh_i_buffer *uses)
{
    const rh_i_task *task = table->staging->task;
    rh_status status = rh_i_task_notice(
        task, "%s: %s%s", table->label,
        table->relation >= 0
            ? "triples of head, relation and tail, unless --target says otherwise: "
            : "",
        uses->data);
    for (int c = 0; status == RH_OK && c < table->dialect.count; c++) {
        const rh_i_csv_column *column = &table->columns[c];
        rh_i_location place;
        if (column->has_padded_keys)
            status = rh_i_task_notice(task,
                                      "%s: the blanks within the quotes of %s are part of its keys",
                                      table->label, rh_i_column_describe(table, column, &place));
        if (column->dropped)
            status = rh_i_task_notice(task, "%s: skipped %s, as %s", table->label,
                                      rh_i_column_describe(table, column, &place), column->dropped);
    }
    return status;
}

/* Without types, user 7 and item 7 are one node, which is seldom meant. */
static rh_status report_shared_ids(const rh_i_csv *table)
{
    char *const *names = table->dialect.names;
    const int *ids = table->ids;
    if (!names || table->spec->role != RH_I_ROLE_EDGES || table->spec->type ||
        !rh_i_are_two_types(names[ids[0]], names[ids[1]]))
        return RH_OK;
    return rh_i_task_notice(table->staging->task,
                            "%s: '%s' and '%s' name nodes of one type, so equal ids are one node; "
                            "--edges user__to__item=FILE keeps them apart",
                            table->label, names[ids[0]], names[ids[1]]);
}

rh_status rh_i_csv_finish(rh_i_csv *table)
{
    const rh_i_file_spec *spec = table->spec;
    bool keeps_role = spec->role <= RH_I_ROLE_EDGE_ATTR || spec->role == RH_I_ROLE_SET;
    rh_i_input_item ids = {.role = keeps_role ? spec->role : RH_I_ROLE_NODE_TABLE,
                           .given_as = spec->role,
                           .type = spec->type,
                           .name = spec->name,
                           .has_tokens = true};
    rh_i_buffer uses = {0};
    if (!table->columns)
        return rh_i_fail(RH_ERR_FORMAT, "%s is empty: it has neither a row nor a header",
                         table->label);
    rh_status status = rh_i_cells_finish(table->cells);
    if (status == RH_OK && !spec->is_bare)
        status = report_layout(table);
    if (status == RH_OK)
        status = add_ids(table, &ids, &uses);
    for (size_t g = 0; status == RH_OK && g < table->groups.size / sizeof(rh_i_column_group); g++)
        status = add_attr(table, (rh_i_column_group *)table->groups.data + g, &ids, &uses);
    if (status == RH_OK && !spec->is_bare)
        status = report_uses(table, &uses);
    if (status == RH_OK)
        status = report_shared_ids(table);
    rh_i_array_release(&ids.ids[0]);
    rh_i_array_release(&ids.ids[1]);
    rh_i_buffer_free(&uses);
    return status;
}
