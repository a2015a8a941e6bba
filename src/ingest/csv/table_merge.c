#include "ingest/csv/table_merge.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/cursor.h"

rh_i_column_totals rh_i_column_totals_of(const rh_i_csv_column *column)
{
    rh_i_column_totals totals = {.decision = {column->use, column->kind, column->style,
                                              column->type, column->takes_integers,
                                              column->first_real < INT64_MAX},
                                 .first_real = column->first_real,
                                 .missing = column->missing,
                                 .inexact_line = column->inexact_line,
                                 .is_rounded = column->is_rounded,
                                 .passes_int64 = column->passes_int64,
                                 .has_no_value = column->has_no_value,
                                 .has_padded_keys = column->has_padded_keys,
                                 .spelling = column->spelling};
    totals.decision.type.unstorable = NULL;
    snprintf(totals.dropped, sizeof totals.dropped, "%s", column->dropped ? column->dropped : "");
    return totals;
}

rh_i_table_totals rh_i_table_totals_of(const rh_i_csv *table, const rh_i_table_totals *start)
{
    const rh_i_staging *staging = table->staging;
    return (rh_i_table_totals){.rows = table->cells ? table->cells->head.rows : 0,
                               .words = staging->words.count - start->words,
                               .unstored_words = staging->unstored_words - start->unstored_words,
                               .unstored_bytes = staging->unstored_bytes - start->unstored_bytes,
                               .skipped = table->skipped,
                               .has_shards = table->cells && table->cells->files.size > 0,
                               .blank_rows = table->blank_rows[1]};
}

void rh_i_column_assume(rh_i_csv_column *column, const rh_i_column_decision *decision)
{
    column->use = decision->use;
    column->kind = decision->kind;
    column->style = decision->style;
    if (column->type.kind != decision->type.kind)
        column->type = decision->type;
    column->takes_integers = decision->takes_integers;
    column->first_real = decision->has_reals ? 0 : INT64_MAX;
}

/* Two changes are too common to read again for. Classes that are dropped do no harm, and integers
 * that follow fractions are converted later; but only a column of integers is dropped for a code.
 */
bool rh_i_column_follows(const rh_i_column_totals *earlier, const rh_i_column_decision *assumed,
                         const rh_i_column_decision *reached)
{
    const rh_i_column_decision *known = &earlier->decision;
    if (known->use == RH_I_USE_NONE)
        return assumed->use == RH_I_USE_NONE || assumed->use == RH_I_USE_CLASSES;
    return known->use == assumed->use && known->kind == assumed->kind &&
           known->style.mark == assumed->style.mark && known->style.first == assumed->style.first &&
           known->type.kind == assumed->type.kind &&
           (known->has_reals == assumed->has_reals || reached->use != RH_I_USE_NONE);
}

void rh_i_column_totals_add(rh_i_column_totals *sum, const rh_i_column_totals *more,
                            int64_t first_row)
{
    if (sum->decision.use == RH_I_USE_NONE)
        return;
    const bool had_reals = sum->decision.has_reals;
    if (!had_reals)
        sum->first_real = more->decision.has_reals ? first_row + more->first_real : INT64_MAX;
    sum->decision = more->decision;
    sum->decision.has_reals |= had_reals;
    sum->decision.takes_integers &= !had_reals;
    sum->missing += more->missing;
    sum->inexact_line = sum->inexact_line ? sum->inexact_line : more->inexact_line;
    sum->is_rounded |= more->is_rounded;
    sum->passes_int64 |= more->passes_int64;
    sum->has_no_value |= more->has_no_value;
    sum->has_padded_keys |= more->has_padded_keys;
    sum->spelling.has_words |= more->spelling.has_words;
    sum->spelling.lost_zeros |= more->spelling.lost_zeros;
    memcpy(sum->dropped, more->dropped, sizeof sum->dropped);
}

void rh_i_table_totals_add(rh_i_table_totals *sum, const rh_i_table_totals *more)
{
    sum->rows += more->rows;
    sum->words += more->words;
    sum->unstored_words += more->unstored_words;
    sum->unstored_bytes += more->unstored_bytes;
    sum->skipped.shards += more->skipped.shards;
    sum->skipped.titles += more->skipped.titles;
    sum->skipped.comments += more->skipped.comments;
    sum->skipped.headers += more->skipped.headers;
    sum->skipped.empty_rows += more->skipped.empty_rows + (more->has_shards ? sum->blank_rows : 0);
    sum->skipped.empty_lists += more->skipped.empty_lists;
    sum->skipped.broken_rows += more->skipped.broken_rows;
    sum->skipped.totals += more->skipped.totals;
    sum->blank_rows = more->has_shards ? more->blank_rows : sum->blank_rows;
}

/* How this rank's cells of one column must change. */
typedef struct column_change {
    int64_t integer_rows; /* So many at the start become reals. */
    int64_t *classes;     /* The table's number for each of this rank's; or NULL. */
} column_change;

typedef struct merger {
    rh_i_csv *table;
    const rh_i_task *task;
    column_change *changes;
    int64_t first_word, word_count;
    int64_t *tokens; /* The table's for each word that this rank has added. */
    bool is_changed;
} merger;

/* The entries of every rank's dictionary, in rank order, as C strings in a shared file. */
typedef struct text_list {
    rh_i_cursor bytes;
    rh_i_buffer text; /* The one that was read last. */
} text_list;

static rh_status share_texts(const rh_i_task *task, const rh_i_dictionary *own, int64_t first,
                             text_list *out)
{
    rh_i_spill spill = {.task = task, .is_shared = true};
    rh_status status = RH_OK;
    for (; status == RH_OK && first < own->count; first++) {
        const rh_i_bytes text = rh_i_dictionary_at(own, first);
        status = rh_i_spill_append(&spill, text.data, text.size);
        if (status == RH_OK)
            status = rh_i_spill_append(&spill, "", 1);
    }
    *out = (text_list){.bytes = {.task = task, .stage = "merging keys and classes"}};
    return rh_i_spill_finish(&spill, status, NULL, &out->bytes.array);
}

static bool has_more(const text_list *list)
{
    return list->bytes.at < list->bytes.end || list->bytes.loaded < list->bytes.array->rows;
}

static rh_status next_text(text_list *list, rh_i_bytes *text)
{
    rh_i_cursor *bytes = &list->bytes;
    rh_status status = RH_OK;
    list->text.size = 0;
    for (const char *end = NULL; status == RH_OK && !end;) {
        if (bytes->at == bytes->end && (status = rh_i_cursor_load(bytes)) != RH_OK)
            break;
        end = memchr(bytes->at, 0, (size_t)(bytes->end - bytes->at));
        status = rh_i_buffer_append(&list->text, bytes->at,
                                    (size_t)((end ? end : bytes->end) - bytes->at));
        bytes->at = end ? end + 1 : bytes->end;
    }
    *text = (rh_i_bytes){list->text.data, list->text.size};
    return status;
}

static void free_texts(text_list *list)
{
    rh_i_cursor_free(&list->bytes);
    rh_i_array_release(&list->bytes.array);
    rh_i_buffer_free(&list->text);
}

/* tokens may be NULL. */
static rh_status add_words(rh_i_csv *table, text_list *words, int64_t count, int64_t *tokens)
{
    int64_t ignored = 0;
    rh_status status = RH_OK;
    for (int64_t i = 0; status == RH_OK && i < count; i++) {
        rh_i_bytes word;
        status = next_text(words, &word);
        if (status == RH_OK)
            status = rh_i_token_make(table->staging, &table->words, word,
                                     tokens ? &tokens[i] : &ignored);
    }
    return status == RH_OK ? rh_i_token_flush(table->staging, &table->words) : status;
}

static rh_status merge_words(merger *self, const rh_i_table_merge *merge)
{
    rh_i_csv *table = self->table;
    rh_i_dictionary *known = &table->staging->words;
    self->word_count = known->count - self->first_word;
    if (!(self->tokens = rh_i_alloc((size_t)self->word_count, sizeof *self->tokens)))
        return RH_ERR_NOMEM;
    text_list words;
    rh_status status = share_texts(self->task, known, self->first_word, &words);
    rh_i_dictionary_truncate(known, self->first_word);
    if (status == RH_OK)
        status = add_words(table, &words, merge->before.words, NULL);
    if (status == RH_OK)
        status = rh_i_csv_check_headers(table);
    if (status == RH_OK)
        status = add_words(table, &words, self->word_count, self->tokens);
    if (status == RH_OK)
        status = add_words(table, &words,
                           merge->totals.words - merge->before.words - self->word_count, NULL);
    self->is_changed |= self->word_count > 0 && merge->before.words > 0;
    free_texts(&words);
    return status;
}

static rh_status add_classes(rh_i_csv *table, rh_i_csv_column *column, text_list *names)
{
    rh_status status = RH_OK;
    while (status == RH_OK && column->use == RH_I_USE_CLASSES && has_more(names)) {
        rh_i_bytes name;
        status = next_text(names, &name);
        if (status == RH_OK)
            status = rh_i_csv_store_class(table, column, name, &(rh_i_cell){0});
    }
    rh_i_location place;
    return status == RH_ERR_LIMIT
               ? rh_i_fail(RH_ERR_FORMAT, "%s: %s " RH_I_CLASS_LIMITS, table->label,
                           rh_i_column_describe(table, column, &place))
               : status;
}

static rh_status merge_classes(merger *self, rh_i_csv_column *column, column_change *change)
{
    rh_i_dictionary own = {0};
    if (column->classes) {
        own = *column->classes;
        *column->classes = (rh_i_dictionary){0};
    }
    text_list names;
    rh_status status = share_texts(self->task, &own, 0, &names);
    if (status == RH_OK)
        status = add_classes(self->table, column, &names);
    if (status == RH_OK && column->use == RH_I_USE_CLASSES && own.count > 0 &&
        !(change->classes = rh_i_alloc((size_t)own.count, sizeof *change->classes)))
        status = RH_ERR_NOMEM;
    for (int64_t i = 0; change->classes && i < own.count; i++) {
        const rh_i_bytes name = rh_i_dictionary_at(&own, i);
        change->classes[i] = rh_i_dictionary_find(column->classes, name.data, name.size);
        self->is_changed |= change->classes[i] != i;
    }
    free_texts(&names);
    rh_i_dictionary_free(&own);
    return status;
}

static void change_ids(const merger *self, rh_i_cell *cells, size_t count)
{
    for (rh_i_cell *cell = cells; cell < cells + count; cell++)
        if (cell->integer < 0 &&
            (uint64_t)(~cell->integer - self->first_word) < (uint64_t)self->word_count)
            cell->integer = self->tokens[~cell->integer - self->first_word];
}

static void change_rows(void *user, int64_t first, size_t count)
{
    const merger *self = user;
    const rh_i_csv *table = self->table;
    for (int c = 0; c < table->dialect.count; c++) {
        const rh_i_csv_column *column = &table->columns[c];
        const column_change *change = &self->changes[c];
        if (column->use == RH_I_USE_NONE)
            continue;
        rh_i_cell *cells = rh_i_cells_row(table->cells, column->start, column->width) + column->at;
        if (column->use == RH_I_USE_ID)
            change_ids(self, cells, count);
        for (size_t r = 0; change->classes && r < count; r++)
            if (cells[r * column->width].integer >= 0)
                cells[r * column->width].integer =
                    change->classes[cells[r * column->width].integer];
        for (size_t r = 0; r < count && first + (int64_t)r < change->integer_rows; r++)
            for (rh_i_cell *cell = cells + r * column->width;
                 cell < cells + r * column->width + rh_i_max(column->length, 1); cell++)
                cell->real = cell->integer == RH_I_NO_VALUE ? NAN : (double)cell->integer;
    }
}

static rh_status take_totals(merger *self, int index, const rh_i_table_merge *merge)
{
    rh_i_csv_column *column = &self->table->columns[index];
    const rh_i_column_totals *totals = &merge->columns[index];
    if (totals->first_real < merge->before.rows && column->first_real > 0) {
        self->changes[index].integer_rows = column->first_real;
        self->is_changed = true;
    }
    rh_i_column_assume(column, &totals->decision);
    column->first_real = totals->first_real;
    column->missing = totals->missing;
    column->inexact_line = totals->inexact_line;
    column->is_rounded = totals->is_rounded;
    column->passes_int64 = totals->passes_int64;
    column->has_no_value = totals->has_no_value;
    column->has_padded_keys = totals->has_padded_keys;
    column->spelling = totals->spelling;
    if (column->dropped || !*totals->dropped)
        return RH_OK;
    column->dropped = column->dropped_elsewhere = rh_i_copy_text(totals->dropped);
    return column->dropped ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_csv_merge(rh_i_csv *table, const rh_i_table_totals *start,
                         const rh_i_table_merge *merge)
{
    rh_i_staging *staging = table->staging;
    const int count = table->dialect.count;
    if (count != merge->column_count)
        return rh_i_fail(RH_ERR_MISMATCH, "the ranks read different columns in %s", table->label);
    merger self = {table, staging->task, rh_i_alloc((size_t)count, sizeof *self.changes),
                   .first_word = start->words};
    if (!self.changes)
        return RH_ERR_NOMEM;
    table->skipped = merge->totals.skipped;
    table->blank_rows[1] = merge->totals.blank_rows;
    table->class_bytes = 0;
    table->cells->row_name = table->is_typed ? "row" : table->cells->row_name;
    staging->unstored_words = start->unstored_words + merge->totals.unstored_words;
    staging->unstored_bytes = start->unstored_bytes + merge->totals.unstored_bytes;
    rh_status status = RH_OK;
    for (int c = 0; status == RH_OK && c < count; c++)
        status = take_totals(&self, c, merge);
    if (status == RH_OK)
        status = merge_words(&self, merge);
    for (int c = 0; status == RH_OK && c < count; c++)
        if (table->columns[c].use == RH_I_USE_CLASSES)
            status = merge_classes(&self, &table->columns[c], &self.changes[c]);
    if (status == RH_OK && self.is_changed)
        status = rh_i_cells_rewrite(table->cells, change_rows, &self);
    for (int c = 0; c < count; c++)
        free(self.changes[c].classes);
    free(self.changes);
    free(self.tokens);
    return status;
}
