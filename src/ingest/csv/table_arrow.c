/* Reading an Arrow stream as a shard of a table. Its schema stands for the header and the survey.
 */
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "ingest/csv/table_state.h"

typedef struct shard {
    rh_i_csv *table;
    const char *label;
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    struct ArrowArray batch, next; /* next is read ahead only to tell if batch is the whole. */
    bool has_ended;
    int count;
    rh_i_arrow_type *types; /* Of each field. */
    int *order;             /* The column of each field. */
} shard;

/* A traceback may follow the first line of the cause. */
static rh_status fail_stream(const shard *self, int code)
{
    const char *cause = self->stream->get_last_error(self->stream);
    cause = cause ? cause : strerror(code);
    return rh_i_fail(RH_ERR_FORMAT, "cannot read %s: %.*s", self->label, (int)strcspn(cause, "\n"),
                     cause);
}

/* Get the next batch that has rows. At the end, out is left with none. */
static rh_status fetch(shard *self, struct ArrowArray *out)
{
    while (!self->has_ended && out->length == 0) {
        RH_I_ARROW_RELEASE(out);
        int code = self->stream->get_next(self->stream, out);
        self->has_ended = code != 0 || !out->release;
        if (self->has_ended)
            *out = (struct ArrowArray){0};
        if (code != 0)
            return fail_stream(self, code);
    }
    if (out->length > 0 && (out->n_children != self->count || out->null_count > 0))
        return rh_i_fail(RH_ERR_FORMAT, "%s has a batch with null rows, or with other columns",
                         self->label);
    return RH_OK;
}

static rh_status advance(shard *self)
{
    RH_I_ARROW_RELEASE(&self->batch);
    self->batch = self->next;
    self->next = (struct ArrowArray){0};
    return fetch(self, &self->batch);
}

static rh_status read_schema(shard *self)
{
    int code = self->stream->get_schema(self->stream, &self->schema);
    if (code != 0)
        return fail_stream(self, code);
    if (strcmp(self->schema.format, "+s") != 0 || self->schema.n_children < 1)
        return rh_i_fail(RH_ERR_FORMAT, "%s is not a table of named columns", self->label);
    if (self->schema.n_children > RH_I_MAX_COLUMNS)
        return rh_i_fail(RH_ERR_LIMIT, "%s passes the limit of %d columns", self->label,
                         RH_I_MAX_COLUMNS);
    self->count = (int)self->schema.n_children;
    self->types = rh_i_alloc((size_t)self->count, sizeof *self->types);
    self->order = rh_i_alloc((size_t)self->count, sizeof *self->order);
    if (!self->types || !self->order)
        return RH_ERR_NOMEM;
    for (int f = 0; f < self->count; f++)
        self->types[f] = rh_i_arrow_type_of(self->schema.children[f]);
    return RH_OK;
}

/* pandas gives an index that has no name one like __index_level_0__. */
static rh_status read_names(const shard *self, rh_i_dialect *dialect)
{
    dialect->names = rh_i_alloc((size_t)self->count, sizeof *dialect->names);
    if (!dialect->names)
        return RH_ERR_NOMEM;
    dialect->count = dialect->needed = self->count;
    for (int f = 0; f < self->count; f++) {
        const char *name = self->schema.children[f]->name;
        bool is_unnamed = !name || strstr(name, "__index_level_") == name;
        if (!(dialect->names[f] = rh_i_copy_text(is_unnamed ? "" : name)))
            return RH_ERR_NOMEM;
    }
    return RH_OK;
}

/* The length of a field's lists, which the first of them gives unless the type does; or 0. */
static size_t list_length(const shard *self, int field)
{
    const rh_i_arrow_type *type = &self->types[field];
    int64_t first = 0;
    size_t length = type->length;
    for (int64_t row = 0; type->list && length == 0 && row < self->batch.length; row++)
        rh_i_arrow_list(type, self->batch.children[field], self->batch.offset + row, &first,
                        &length);
    return length;
}

static rh_status take_sample(const shard *self)
{
    rh_i_csv *table = self->table;
    rh_i_sample *sample = &table->sample;
    int most_rows = 0;
    rh_status status = rh_i_sample_begin(self->count, sample, &most_rows);
    for (; status == RH_OK && sample->rows < most_rows && sample->rows < self->batch.length;
         sample->rows++)
        for (int c = 0; c < sample->columns; c++) {
            const rh_i_arrow_type *type = &self->types[c];
            char room[RH_I_ARROW_PRINTED];
            rh_i_bytes text = {"...", 3};
            if (!type->list && !type->unstorable)
                text = rh_i_arrow_print(type,
                                        rh_i_arrow_find(type, self->batch.children[c],
                                                        self->batch.offset + sample->rows),
                                        room);
            rh_i_sample_put(sample, c, text);
        }
    sample->first_width = sample->least_width = sample->most_width = self->count;
    sample->is_whole = self->has_ended && sample->rows == self->batch.length;
    for (int c = 0; status == RH_OK && c < sample->columns; c++) {
        rh_i_column_stats stats = rh_i_sample_stats(sample, c, 0);
        table->columns[c].counts = stats.naturals;
        table->columns[c].others = stats.filled - stats.naturals;
    }
    return status;
}

static void take_type(const rh_i_csv *table, rh_i_csv_column *column, const rh_i_arrow_type *type)
{
    column->type = *type;
    if (rh_i_dtype_is_float(type->dtype))
        column->first_real = table->cells ? table->cells->head.rows : 0;
}

static rh_status take_layout(shard *self, rh_i_dialect *dialect)
{
    rh_i_csv *table = self->table;
    rh_status status = rh_i_csv_make_columns(table, dialect);
    for (int c = 0; status == RH_OK && c < self->count; c++) {
        rh_i_csv_column *column = &table->columns[c];
        take_type(table, column, &self->types[c]);
        column->kind = column->type.unstorable ? RH_I_NUMBER : column->type.kind;
        column->length = column->lists.length = column->type.unstorable ? 0 : list_length(self, c);
    }
    if (status == RH_OK)
        status = fetch(self, &self->next);
    if (status == RH_OK)
        status = take_sample(self);
    if (status == RH_OK)
        status = rh_i_csv_plan(table, (rh_i_bytes){"", 0}, (rh_i_bytes){"", 0});
    if (status == RH_OK && table->divider)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s: --split-targets is for tables of text; write a row for each edge",
                         self->label);
    return status;
}

/* A shard in which a column is all null may give it no type, and so agrees with any other. */
static rh_status match_type(const shard *self, int field)
{
    const rh_i_csv *table = self->table;
    const rh_i_arrow_type *type = &self->types[field];
    rh_i_csv_column *column = &table->columns[self->order[field]];
    rh_i_location place;
    rh_i_location own;
    rh_i_location first;
    if (column->use == RH_I_USE_NONE || (type->kind == RH_I_MISSING && !type->unstorable))
        return RH_OK;
    if (column->type.kind == RH_I_MISSING && !column->type.list && !type->unstorable) {
        take_type(table, column, type);
        if (column->use == RH_I_USE_UNDECIDED)
            rh_i_column_decide(table, column, type->kind);
    }
    rh_i_column_describe(table, column, &place);
    rh_i_arrow_type_name(type, &own);
    if (type->unstorable || (type->list && column->use != RH_I_USE_VALUES) ||
        (type->kind == RH_I_WORDS && column->use == RH_I_USE_VALUES))
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s: %s holds %s, which cannot be stored as %s; convert it, or leave it "
                         "out with --skip-columns",
                         self->label, place.text, own.text,
                         column->use == RH_I_USE_ID        ? "ids"
                         : column->use == RH_I_USE_CLASSES ? "classes"
                                                           : "numbers");
    if (strcmp(own.text, rh_i_arrow_type_name(&column->type, &first)) != 0)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s: %s holds %s, but %s in %s; write all shards with one schema",
                         self->label, place.text, own.text, first.text, table->label);
    return RH_OK;
}

static rh_status match_schema(shard *self, const rh_i_dialect *dialect)
{
    if (rh_i_csv_match_columns(self->table, dialect, self->order) != RH_OK)
        return rh_i_fail(RH_ERR_FORMAT, "%s: %s; write all shards with one schema", self->label,
                         rh_last_error());
    rh_status status = RH_OK;
    for (int f = 0; status == RH_OK && f < self->count; f++)
        status = match_type(self, f);
    return status;
}

static rh_status read_rows(shard *self)
{
    rh_i_csv *table = self->table;
    rh_status status = rh_i_cells_begin_file(table->cells, self->label);
    table->cells->row_name = "row";
    for (int64_t done = 0; status == RH_OK && self->batch.length > 0;) {
        rh_i_arrow_rows rows = {self->label, &self->batch, self->types, self->order, done + 1};
        done += self->batch.length;
        status = rh_i_csv_store_batch(table, &rows);
        if (status == RH_OK)
            status = rh_i_task_progress(table->staging->task, "reading rows", done, 0);
        if (status == RH_OK)
            status = advance(self);
    }
    return status;
}

/* A shard without rows cannot tell how long the lists of the others are. */
static bool can_give_layout(const shard *self)
{
    for (int f = 0; self->batch.length == 0 && f < self->count; f++)
        if (self->types[f].list && self->types[f].length == 0)
            return false;
    return true;
}

static rh_status read_shard(shard *self, rh_i_dialect *dialect)
{
    rh_i_csv *table = self->table;
    bool is_first = !table->columns;
    table->skipped.shards++;
    if (is_first && !can_give_layout(self))
        return RH_OK;
    rh_status status = is_first ? take_layout(self, dialect) : RH_OK;
    if (table->wants_layout)
        return status;
    if (status == RH_OK)
        status = match_schema(self, is_first ? &table->dialect : dialect);
    return status == RH_OK ? read_rows(self) : status;
}

rh_status rh_i_csv_read_arrow(rh_i_csv *table, const char *label, struct ArrowArrayStream *stream)
{
    shard self = {.table = table, .label = label, .stream = stream};
    rh_i_dialect dialect = {0};
    rh_status status = rh_i_csv_begin_shard(table, label, true);
    if (status == RH_OK)
        status = read_schema(&self);
    if (status == RH_OK)
        status = read_names(&self, &dialect);
    if (status == RH_OK)
        status = advance(&self);
    if (status == RH_OK)
        status = read_shard(&self, &dialect);
    RH_I_ARROW_RELEASE(&self.batch);
    RH_I_ARROW_RELEASE(&self.next);
    RH_I_ARROW_RELEASE(&self.schema);
    rh_i_dialect_free(&dialect);
    free(self.types);
    free(self.order);
    return status;
}
