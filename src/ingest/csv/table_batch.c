/* Turning a batch of Arrow rows into cells, a column at a time. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/dtype.h"
#include "ingest/csv/table_state.h"

/* One field of one row. */
typedef struct field {
    rh_i_csv *table;
    rh_i_csv_column *column;
    const char *label;
    const rh_i_arrow_type *type;
    const struct ArrowArray *array;
    int64_t row;    /* In the array. */
    int64_t number; /* In the shard, from 1. */
} field;

static rh_status fail_field(const field *self, rh_i_bytes shown, const char *cause)
{
    rh_i_location place;
    return rh_i_fail(RH_ERR_FORMAT, "%s, row %" PRId64 ": '%.*s' in %s %s", self->label,
                     self->number, RH_I_SHOW(shown),
                     rh_i_column_describe(self->table, self->column, &place), cause);
}

static rh_status store_null_id(const field *self, rh_i_cell *cell)
{
    rh_i_location place;
    cell->integer = RH_I_NULL_TOKEN;
    if (self->table->drops_dangling)
        return RH_OK;
    return rh_i_fail(
        RH_ERR_FORMAT, "%s, row %" PRId64 ": the id in %s is null or empty; %s", self->label,
        self->number, rh_i_column_describe(self->table, self->column, &place),
        self->table->spec->role == RH_I_ROLE_EDGES ? "--dangling drop leaves such edges out"
                                                   : "give each row one");
}

/* pandas turns integers into floats where some are null. */
static rh_status store_real_id(const field *self, rh_i_arrow_slot slot, rh_i_cell *cell,
                               rh_i_bytes *word, char room[RH_I_ARROW_PRINTED])
{
    rh_dtype dtype = self->type->dtype;
    double real = rh_i_arrow_real(dtype, slot);
    int digits = dtype == RH_FLOAT64 ? 53 : dtype == RH_FLOAT32 ? 24 : 11;
    if (isnan(real))
        return store_null_id(self, cell);
    if (real != floor(real) || fabs(real) >= ldexp(1, digits))
        return fail_field(self, rh_i_arrow_print(self->type, slot, room),
                          "is a fraction, or may have been rounded; write ids as integers or text");
    cell->integer = (int64_t)real;
    if (real < 0)
        *word = (rh_i_bytes){room,
                             (size_t)snprintf(room, RH_I_ARROW_PRINTED, "%" PRId64, cell->integer)};
    return RH_OK;
}

static rh_status store_id(const field *self, rh_i_cell *cell)
{
    const rh_i_arrow_type *type = self->type;
    rh_i_csv *table = self->table;
    rh_i_arrow_slot slot = rh_i_arrow_find(type, self->array, self->row);
    char room[RH_I_ARROW_PRINTED];
    rh_i_bytes word = {0};
    rh_status status = RH_OK;
    if (!slot.array || (type->text && (word = rh_i_arrow_text(type, slot)).size == 0))
        return store_null_id(self, cell);
    if (rh_i_dtype_is_float(type->dtype))
        status = store_real_id(self, slot, cell, &word, room);
    else if (!type->text && ((cell->integer = rh_i_arrow_integer(type->dtype, slot)) < 0 ||
                             type->kind == RH_I_TRUTH))
        word = rh_i_arrow_print(type, slot, room);
    if (status != RH_OK || word.size == 0)
        return status;
    if (type->kind == RH_I_NUMBER && !table->has_keys)
        return fail_field(self, word, "is not a row number; --keys takes any integer as an id");
    status = rh_i_token_make(table->staging, &table->words, word, &cell->integer);
    self->column->spelling.has_words |= cell->integer < 0;
    if (status == RH_OK)
        return RH_OK;
    return rh_i_fail(status, "%s, row %" PRId64 ": %s", self->label, self->number, rh_last_error());
}

static rh_status store_class(const field *self, rh_i_cell *cell)
{
    char room[RH_I_ARROW_PRINTED];
    rh_i_bytes name =
        rh_i_arrow_print(self->type, rh_i_arrow_find(self->type, self->array, self->row), room);
    rh_status status = rh_i_csv_store_class(self->table, self->column, name, cell);
    return status == RH_ERR_LIMIT ? fail_field(self, name, RH_I_CLASS_LIMITS) : status;
}

/* The column's own type decides, since a shard of nulls may have none. */
static void store_value(const field *self, rh_i_arrow_slot slot, rh_i_cell *cell)
{
    rh_i_csv_column *column = self->column;
    rh_dtype dtype = self->type->dtype;
    if (column->first_real < INT64_MAX) {
        cell->real = slot.array ? rh_i_arrow_real(dtype, slot) : NAN;
        column->missing += isnan(cell->real) != 0;
    } else if (slot.array) {
        cell->integer = rh_i_arrow_integer(dtype, slot);
        column->passes_int64 |= dtype == RH_UINT64 && cell->integer < 0;
        rh_i_column_note_integer(column, cell->integer, self->number);
    } else {
        cell->integer = RH_I_NO_VALUE;
        column->missing++;
    }
}

static rh_status store_list(const field *self, rh_i_cell *cells)
{
    size_t length = rh_i_max(self->column->length, 1);
    int64_t first = 0;
    size_t count = 0;
    bool is_list = rh_i_arrow_list(self->type, self->array, self->row, &first, &count);
    rh_i_location place;
    if (is_list && count != self->column->length)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s, row %" PRId64 ": %s has a list of %zu, and the first rows have %zu; "
                         "write lists of a fixed size, or leave it out with --skip-columns",
                         self->label, self->number,
                         rh_i_column_describe(self->table, self->column, &place), count,
                         self->column->length);
    for (size_t i = 0; i < length; i++)
        store_value(self,
                    is_list && count > 0
                        ? rh_i_arrow_find(self->type, self->array->children[0], first + (int64_t)i)
                        : (rh_i_arrow_slot){0},
                    &cells[i]);
    return RH_OK;
}

static rh_status store_field(const field *self, rh_i_cell *cell)
{
    if (self->column->use == RH_I_USE_ID)
        return store_id(self, cell);
    if (self->column->use == RH_I_USE_CLASSES)
        return store_class(self, cell);
    if (self->type->list)
        return store_list(self, cell);
    rh_i_arrow_slot slot = rh_i_arrow_find(self->type, self->array, self->row);
    if (!slot.array && self->table->spec->role == RH_I_ROLE_MAP)
        return fail_field(self, (rh_i_bytes){"null", 4}, "is not the number of a part");
    /* More than one only where a column of lists is all null in this shard. */
    for (size_t i = 0; i < rh_i_max(self->column->length, 1); i++)
        store_value(self, slot, &cell[i]);
    return RH_OK;
}

/* Store count rows, which fit in the group of cells being filled. */
static rh_status store_rows(rh_i_csv *table, const rh_i_arrow_rows *rows, int64_t first,
                            size_t count)
{
    rh_status status = RH_OK;
    for (int f = 0; status == RH_OK && f < table->dialect.count; f++) {
        rh_i_csv_column *column = &table->columns[rows->order[f]];
        field self = {.table = table,
                      .column = column,
                      .label = rows->label,
                      .type = &rows->types[f],
                      .array = rows->batch->children[f],
                      .row = rows->batch->offset + first,
                      .number = rows->number + first};
        rh_i_cell *cells = rh_i_cells_row(table->cells, column->start, column->width) + column->at;
        for (size_t i = 0; status == RH_OK && column->use != RH_I_USE_NONE && i < count;
             i++, self.row++, self.number++)
            status = store_field(&self, cells + i * column->width);
    }
    if (status == RH_OK)
        status = rh_i_token_flush(table->staging, &table->words);
    return status == RH_OK ? rh_i_cells_end_rows(table->cells, rows->number + first, count)
                           : status;
}

rh_status rh_i_csv_store_batch(rh_i_csv *table, const rh_i_arrow_rows *rows)
{
    const rh_i_cells *cells = table->cells;
    size_t length = (size_t)rows->batch->length;
    rh_status status = RH_OK;
    for (size_t done = 0, step = 0; status == RH_OK && done < length; done += step) {
        step = rh_i_min(length - done, cells->group_rows - cells->filled);
        status = store_rows(table, rows, (int64_t)done, step);
    }
    return status;
}
