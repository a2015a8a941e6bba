/* Opening each shard of a table, and matching its columns with those of the first. */
#include <inttypes.h>

#include <stdlib.h>
#include <string.h>

#include "format/schema.h"
#include "ingest/csv/verdict.h"
#include "util/text.h"

rh_status rh_i_csv_create(rh_i_staging *staging, const rh_i_file_spec *spec, rh_i_csv **out)
{
    rh_i_csv *table = *out = rh_i_alloc(1, sizeof *table);
    if (!table)
        return RH_ERR_NOMEM;
    table->staging = staging;
    table->spec = spec;
    table->ids[0] = table->ids[1] = table->relation = RH_I_NO_COLUMN;
    table->has_keys = rh_i_staging_has_keys(staging) || staging->has_stored_keys;
    table->drops_dangling = spec->role == RH_I_ROLE_EDGES && rh_i_staging_drops_dangling(staging);
    return spec->role <= RH_I_ROLE_EDGE_ATTR && spec->type
               ? rh_i_edge_type_ends(spec->type, table->ends)
               : RH_OK;
}

void rh_i_csv_destroy(rh_i_csv **table)
{
    rh_i_csv *self = *table;
    *table = NULL;
    if (!self)
        return;
    for (int c = 0; self->columns && c < self->dialect.count; c++) {
        if (self->columns[c].classes)
            rh_i_dictionary_free(self->columns[c].classes);
        free(self->columns[c].classes);
        free(self->columns[c].dropped_elsewhere);
    }
    for (size_t g = 0; g < self->groups.size / sizeof(rh_i_column_group); g++)
        free(((rh_i_column_group *)self->groups.data)[g].name);
    rh_i_array *cells = (rh_i_array *)self->cells;
    rh_i_array_release(&cells);
    rh_i_buffer_free(&self->groups);
    rh_i_buffer_free(&self->headers);
    rh_i_buffer_free(&self->words.texts);
    rh_i_dialect_free(&self->dialect);
    rh_i_sample_free(&self->sample);
    free(self->members);
    free(self->columns);
    free(self->label);
    free(self->ends[0]);
    free(self->ends[1]);
    free(self);
}

static bool has_name_given(const rh_i_csv *table, rh_i_option option, char *const *texts, int count)
{
    const char *name = rh_i_csv_setting(table, option);
    return name && !rh_i_is_digit(*name) &&
           rh_i_column_find(texts, count, (rh_i_bytes){name, strlen(name)}) >= 0;
}

static bool are_names(const void *user, char *const *texts, int count)
{
    const rh_i_csv *table = user;
    const rh_i_file_spec *spec = table->spec;
    int ends[2];
    if (table->dialect.names && rh_i_same_heading(texts[0], table->dialect.names[0]))
        return true;
    bool has_index = count > 1 && rh_i_is_unnamed(texts[0]) && rh_i_is_letter(*texts[1]);
    if (spec->role == RH_I_ROLE_EDGES)
        return rh_i_find_ends(texts, count, (const char *const *)table->ends, ends) ||
               (count > 1 && rh_i_ends_in_id(texts[0]) && rh_i_ends_in_id(texts[1])) ||
               (count > 2 && has_index) || rh_i_names_triple(texts, count) ||
               has_name_given(table, RH_I_SOURCE, texts, count) ||
               has_name_given(table, RH_I_TARGET, texts, count);
    if (spec->role == RH_I_ROLE_EDGE_ATTR && count > 2 &&
        rh_i_find_ends(texts, count, (const char *const *)table->ends, ends))
        return true;
    return rh_i_find_id(texts, count, NULL) >= 0 || rh_i_ends_in_id(texts[0]) ||
           (has_index && (spec->role == RH_I_ROLE_NODE_TABLE || spec->role == RH_I_ROLE_SET)) ||
           rh_i_same_heading(texts[count - 1], "label") ||
           (spec->name && rh_i_same_heading(texts[count - 1], spec->name)) ||
           has_name_given(table, RH_I_ID, texts, count);
}

static rh_status find_dialect(const rh_i_csv *table, rh_i_text *text, size_t *start,
                              rh_i_dialect *dialect)
{
    const char *lines = rh_i_csv_setting(table, RH_I_SKIP_LINES);
    rh_i_hints hints = {.separator = rh_i_separator_named(rh_i_csv_setting(table, RH_I_SEPARATOR)),
                        .header = rh_i_csv_setting(table, RH_I_HEADER),
                        .has_titles = !lines,
                        .least_columns = table->spec->role == RH_I_ROLE_EDGES ? 2 : 1,
                        .are_names = are_names,
                        .user = table};
    if (table->spec->is_bare) {
        hints.separator = ',';
        hints.header = "no";
        hints.has_titles = false;
    }
    text->has_comments = !rh_i_same_text(rh_i_csv_setting(table, RH_I_COMMENTS), "no");
    rh_status status = RH_OK;
    for (int64_t left = lines ? strtoll(lines, NULL, 10) : 0;
         status == RH_OK && left > 0 && (!text->has_ended || text->next.offset < text->size);
         left--)
        status = rh_i_text_skip_line(text);
    *start = text->next.offset;
    return status == RH_OK ? rh_i_dialect_find(text, &hints, dialect) : status;
}

/* Take the layout of the first shard that has one. */
static rh_status take_layout(rh_i_csv *table, rh_i_text *text, size_t start, rh_i_dialect *dialect)
{
    if (rh_i_csv_make_columns(table, dialect) != RH_OK)
        return RH_ERR_NOMEM;
    if (table->spec->is_bare)
        table->dialect.needed = table->dialect.count;
    table->separator = text->separator;
    table->encoding = text->encoding;
    table->blank_rows[0] = table->dialect.blank_rows;
    rh_status status = rh_i_csv_survey(table, text);
    if (status == RH_OK && !table->spec->is_bare)
        status = rh_i_sample_take(text, table->dialect.count, &table->sample);
    rh_i_bytes file = {text->window + start, text->size - start};
    rh_i_bytes rows = {text->window + text->next.offset, text->size - text->next.offset};
    return status == RH_OK ? rh_i_csv_plan(table, file, rows) : status;
}

/* A name in a header. Its text follows, and then the shard's label. */
typedef struct header_name {
    int64_t line;
    int column;
} header_name;

static rh_status check_name(const rh_i_csv *table, header_name where, const char *name,
                            const char *label)
{
    if (table->columns[where.column].spelling.has_words &&
        rh_i_dictionary_find(&table->staging->words, name, strlen(name)) >= 0)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s, line %" PRId64 ": '%s' is also an id, so this could be a header "
                         "or a row; pass --header yes or no",
                         label, where.line, name);
    return RH_OK;
}

static rh_status keep_name(rh_i_buffer *names, header_name where, const char *name,
                           const char *label)
{
    rh_status status = rh_i_buffer_append(names, &where, sizeof where);
    if (status == RH_OK)
        status = rh_i_buffer_append(names, name, strlen(name) + 1);
    return status == RH_OK ? rh_i_buffer_append(names, label, strlen(label) + 1) : status;
}

rh_status rh_i_csv_check_headers(const rh_i_csv *table)
{
    rh_status status = RH_OK;
    for (size_t at = 0; status == RH_OK && at < table->headers.size;) {
        header_name where;
        memcpy(&where, table->headers.data + at, sizeof where);
        const char *name = table->headers.data + at + sizeof where;
        const char *label = name + strlen(name) + 1;
        status = check_name(table, where, name, label);
        at = (size_t)(label - table->headers.data) + strlen(label) + 1;
    }
    return status;
}

/* Made-up keys, such as node1 and node2, are also the usual names of their columns. */
static rh_status check_header(rh_i_csv *table, const rh_i_text *text, const rh_i_dialect *dialect)
{
    if (!dialect->names || table->ids[1] < 0 || rh_i_csv_setting(table, RH_I_HEADER))
        return RH_OK;
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2 && table->ids[end] < dialect->count; end++) {
        const header_name where = {dialect->header_line, table->ids[end]};
        const char *name = dialect->names[where.column];
        size_t size = strlen(name);
        if (size == 0 || (size > 1 && !rh_i_is_digit(name[size - 1])))
            continue;
        status = check_name(table, where, name, text->stream->label);
        if (status == RH_OK && table->staging->task->group)
            status = keep_name(&table->headers, where, name, text->stream->label);
    }
    return status;
}

static rh_status read_rows(rh_i_csv *table, rh_i_text *text, const rh_i_dialect *dialect)
{
    const char *label = text->stream->label;
    int *order = rh_i_alloc((size_t)table->dialect.count, sizeof *order);
    rh_status status = order
                           ? rh_i_error_prefix(rh_i_csv_match_columns(table, dialect, order), label)
                           : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_cells_begin_file(table->cells, label);
    if (status == RH_OK)
        status = rh_i_csv_parse(table, text, dialect, order);
    free(order);
    return status == RH_OK ? check_header(table, text, dialect) : status;
}

/* A shard in whose window no row was found must have none at all. */
static rh_status check_empty(rh_i_text *text)
{
    rh_status status = RH_OK;
    do
        status = rh_i_text_next(text);
    while (status == RH_OK && text->record.count > 0 &&
           (text->record.is_comment || rh_i_record_filled(&text->record) == 0));
    if (status == RH_OK && text->record.count > 0)
        return rh_i_text_fail(text, RH_ERR_LIMIT,
                              "the first row is over %d MiB into the file; pass --skip-lines",
                              RH_I_MAX_LINE >> 20);
    return status;
}

static rh_status read_shard(rh_i_csv *table, rh_i_text *text, rh_i_dialect *dialect)
{
    size_t start = 0;
    rh_status status = find_dialect(table, text, &start, dialect);
    if (status != RH_OK)
        return status;
    table->skipped.shards++;
    table->skipped.titles += dialect->titles;
    table->skipped.comments += dialect->comments;
    if (dialect->count == 0)
        return check_empty(text);
    if (table->columns)
        return read_rows(table, text, dialect);
    status = take_layout(table, text, start, dialect);
    if (table->wants_layout)
        return status;
    if (status == RH_OK)
        status = read_rows(table, text, &table->dialect);
    if (status == RH_OK && table->spec->role == RH_I_ROLE_EDGES)
        status = rh_i_csv_check_count_line(table, table->cells->head.rows);
    return status;
}

rh_status rh_i_csv_read(rh_i_csv *table, rh_i_stream *stream)
{
    rh_status status = rh_i_csv_begin_shard(table, stream->label, false);
    if (status != RH_OK)
        return status;
    rh_i_text text;
    rh_i_dialect dialect = {0};
    status = rh_i_text_open_as(stream, rh_i_csv_setting(table, RH_I_ENCODING), &text);
    if (status == RH_OK)
        status = read_shard(table, &text, &dialect);
    if (status == RH_OK && text.legacy_line)
        status = rh_i_task_notice(stream->task,
                                  "%s, line %" PRId64
                                  ": text that is not UTF-8 is read as " RH_I_LEGACY_ENCODING
                                  "; --encoding names another",
                                  stream->label, text.legacy_line);
    rh_i_dialect_free(&dialect);
    rh_i_text_close(&text);
    return status;
}
