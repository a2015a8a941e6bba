/* The Matrix Market exchange format. */
#include <inttypes.h>
#include <math.h>

#include "array/reorder.h"
#include "array/spill.h"
#include "array/stored.h"
#include "array/views.h"
#include "ingest/formats/sparse.h"
#include "ingest/text/text.h"
#include "ingest/text/value.h"

enum { ROWS, COLUMNS, VALUES, LISTS };

typedef struct market {
    rh_i_text text;
    bool is_dense;
    rh_dtype dtype; /* RH_DTYPE_NONE for a pattern. */
    int mirror;     /* What an entry's value is multiplied by across the diagonal; 0 for none. */
    int64_t entries;
    int64_t next[2]; /* The row and column, from 1, of a symmetric array's next value. */
    rh_i_style style;
    rh_i_spill given[LISTS], mirrored[LISTS];
} market;

static rh_status next_row(rh_i_text *text)
{
    rh_status status = RH_OK;
    do
        status = rh_i_text_next(text);
    while (status == RH_OK && text->record.count > 0 && text->record.is_comment);
    return status;
}

static bool says(const market *self, size_t field, const char *word)
{
    const rh_i_record *banner = &self->text.record;
    return field < banner->count && rh_i_bytes_are(banner->fields[field].text, word);
}

static rh_status read_banner(market *self)
{
    rh_status status = rh_i_text_next(&self->text);
    self->is_dense = says(self, 2, "array");
    self->dtype = says(self, 3, "integer")                           ? RH_INT64
                  : says(self, 3, "unsigned-integer")                ? RH_UINT64
                  : says(self, 3, "real") || says(self, 3, "double") ? RH_FLOAT64
                                                                     : RH_DTYPE_NONE;
    self->mirror =
        says(self, 4, "symmetric") + says(self, 4, "hermitian") - says(self, 4, "skew-symmetric");
    bool is_known = (self->is_dense || says(self, 2, "coordinate")) &&
                    (self->dtype || (!self->is_dense && says(self, 3, "pattern"))) &&
                    (self->mirror || says(self, 4, "general"));
    if (status == RH_OK && !(says(self, 1, "matrix") && is_known))
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT,
                              "a Matrix Market file must be an array or coordinates that are "
                              "pattern, integer or real, and general or (skew-)symmetric");
    return status;
}

/* A symmetric array lists only a triangle, so it is kept as coordinates until the end. */
static bool keeps_indexes(const market *self)
{
    return !self->is_dense || self->mirror;
}

static bool read_count(const rh_i_field *field, int64_t *count)
{
    *count = field->integer;
    if (*count >= 0)
        return true;
    rh_i_value value = rh_i_value_read(field->text, &(rh_i_style){.mark = '.'});
    return rh_i_value_is_count(&value, count);
}

static rh_status read_sizes(market *self, int64_t extents[2])
{
    const rh_i_record *row = &self->text.record;
    rh_status status = next_row(&self->text);
    if (status != RH_OK)
        return status;
    if (row->count != (self->is_dense ? 2 : 3) || !read_count(&row->fields[0], &extents[0]) ||
        !read_count(&row->fields[1], &extents[1]) ||
        (self->is_dense ? __builtin_mul_overflow(extents[0], extents[1], &self->entries)
                        : !read_count(&row->fields[2], &self->entries)))
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT, "the counts of rows%s are missing",
                              self->is_dense ? " and columns" : ", columns and entries");
    if (self->mirror && extents[0] != extents[1])
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT, "a symmetric matrix must be square");
    if (self->is_dense && self->mirror) {
        self->entries = (self->entries - extents[0]) / 2 + (self->mirror > 0 ? extents[0] : 0);
        self->next[0] = self->mirror > 0 ? 1 : 2;
        self->next[1] = 1;
    }
    return RH_OK;
}

/* Whether a field is digits that fit in 64 bits, and which bits. */
static bool read_unsigned(rh_i_bytes text, int64_t *bits)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!rh_i_is_digit(text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text.data[i] - '0', &value))
            return false;
    *bits = (int64_t)value;
    return text.size > 0;
}

static rh_status read_value(market *self, const rh_i_field *field, rh_i_value *value)
{
    if (self->dtype == RH_UINT64)
        return read_unsigned(field->text, &value->integer)
                   ? RH_OK
                   : rh_i_text_fail(&self->text, RH_ERR_FORMAT, "'%.*s' is not an unsigned integer",
                                    RH_I_SHOW(field->text));
    *value = rh_i_value_read(field->text, &self->style);
    if (value->kind == RH_I_MISSING && self->dtype == RH_FLOAT64)
        *value = (rh_i_value){.kind = RH_I_NUMBER, .is_real = true, .real = NAN};
    if (value->kind != RH_I_NUMBER ||
        (value->is_real &&
         rh_dtype_convert(RH_FLOAT64, &value->real, 1, self->dtype, &value->integer) != RH_OK))
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT, "'%.*s' is not %s",
                              RH_I_SHOW(field->text),
                              self->dtype == RH_INT64 ? "an integer" : "a number");
    if (!value->is_real)
        value->real = (double)value->integer;
    return RH_OK;
}

static rh_status store(const market *self, rh_i_spill lists[LISTS], int64_t row, int64_t column,
                       const rh_i_value *value)
{
    rh_status status = RH_OK;
    if (keeps_indexes(self)) {
        status = rh_i_spill_append(&lists[ROWS], &row, sizeof row);
        if (status == RH_OK)
            status = rh_i_spill_append(&lists[COLUMNS], &column, sizeof column);
    }
    const void *element = self->dtype != RH_FLOAT64 ? (const void *)&value->integer : &value->real;
    return status == RH_OK && self->dtype ? rh_i_spill_append(&lists[VALUES], element, sizeof row)
                                          : status;
}

static rh_status read_entry(market *self, const int64_t extents[2])
{
    const rh_i_record *row = &self->text.record;
    size_t indexes = self->is_dense ? 0 : 2;
    size_t wanted = indexes + (self->dtype != RH_DTYPE_NONE);
    if (row->count != wanted)
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT,
                              "an entry has %zu fields, but this has %zu", wanted, row->count);
    int64_t at[2] = {self->next[0], self->next[1]};
    if (++self->next[0] > extents[0])
        self->next[0] = ++self->next[1] + (self->mirror < 0);
    for (size_t axis = 0; axis < indexes; axis++)
        if (!read_count(&row->fields[axis], &at[axis]) || at[axis] < 1 || at[axis] > extents[axis])
            return rh_i_text_fail(
                &self->text, RH_ERR_RANGE, "the %s '%.*s' is not between 1 and %" PRId64,
                axis ? "column" : "row", RH_I_SHOW(row->fields[axis].text), extents[axis]);
    rh_i_value value = {0};
    rh_status status = self->dtype ? read_value(self, &row->fields[indexes], &value) : RH_OK;
    if (status == RH_OK)
        status = store(self, self->given, at[0] - 1, at[1] - 1, &value);
    if (status != RH_OK || !self->mirror || at[0] == at[1])
        return status;
    value.real *= self->mirror;
    if (self->mirror < 0 && (self->dtype == RH_INT64 || self->dtype == RH_UINT64) &&
        ((self->dtype == RH_UINT64 && value.integer != 0) ||
         __builtin_sub_overflow(0, value.integer, &value.integer)))
        return rh_i_text_fail(&self->text, RH_ERR_RANGE, "the negative of '%.*s' does not fit",
                              RH_I_SHOW(row->fields[indexes].text));
    return store(self, self->mirrored, at[1] - 1, at[0] - 1, &value);
}

static rh_status read_entries(market *self, const int64_t extents[2])
{
    int64_t count = 0;
    rh_status status = next_row(&self->text);
    for (; status == RH_OK && self->text.record.count > 0 && count < self->entries; count++) {
        status = read_entry(self, extents);
        if (status == RH_OK)
            status = next_row(&self->text);
    }
    if (status == RH_OK && self->text.record.count > 0)
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT,
                              "there are more entries than the %" PRId64 " declared",
                              self->entries);
    if (status == RH_OK && count < self->entries)
        return rh_i_text_fail(&self->text, RH_ERR_FORMAT,
                              "the file is truncated: it has %" PRId64 " of %" PRId64 " entries",
                              count, self->entries);
    return status;
}

/* The entries as given, and then their mirror images. */
static rh_status finish_list(market *self, int list, rh_i_array **out)
{
    rh_i_array head = {.dtype = list == VALUES ? self->dtype : RH_INT64,
                       .label = self->text.stream->label};
    rh_i_array *mirrored = NULL;
    rh_status status = rh_i_spill_finish(&self->given[list], RH_OK, &head, out);
    if (status == RH_OK && self->mirror)
        status = rh_i_spill_finish(&self->mirrored[list], RH_OK, &head, &mirrored);
    if (mirrored)
        status = rh_i_view_append(out, mirrored);
    rh_i_array_release(&mirrored);
    return status;
}

static rh_status finish_dense(market *self, rh_i_sparse *matrix)
{
    rh_i_storage storage = {.dtype = self->dtype,
                            .ndim = 2,
                            .shape = {matrix->extents[0], matrix->extents[1]},
                            .fortran = true};
    rh_i_array *bytes = NULL;
    rh_status status = rh_i_spill_finish(&self->given[VALUES], RH_OK, NULL, &bytes);
    if (status == RH_OK)
        status = rh_i_stored_open(bytes, 0, &storage, self->text.stream->label, &matrix->values);
    rh_i_array_release(&bytes);
    return status == RH_OK ? rh_i_reorder_if_wide(self->text.stream->task, &matrix->values)
                           : status;
}

static rh_status finish(market *self, rh_i_sparse *matrix)
{
    if (!keeps_indexes(self))
        return finish_dense(self, matrix);
    rh_status status = finish_list(self, ROWS, &matrix->indexes[0]);
    if (status == RH_OK)
        status = finish_list(self, COLUMNS, &matrix->indexes[1]);
    if (status == RH_OK && self->dtype)
        status = finish_list(self, VALUES, &matrix->values);
    if (status == RH_OK && self->is_dense) {
        rh_i_array *dense = NULL;
        status = rh_i_sparse_to_dense(self->text.stream->task, matrix, &dense);
        rh_i_sparse_free(matrix);
        matrix->values = dense;
    }
    if (status == RH_OK && self->mirror)
        status = rh_i_task_notice(self->text.stream->task,
                                  "%s: symmetric, so each entry off the diagonal is mirrored",
                                  self->text.stream->label);
    return status;
}

rh_status rh_i_market_read(rh_i_stream *stream, rh_i_sparse *matrix)
{
    market self = {.style = {.mark = '.'}};
    for (int list = 0; list < LISTS; list++)
        self.given[list].task = self.mirrored[list].task = stream->task;
    rh_status status = rh_i_text_open(stream, &self.text);
    if (status == RH_OK)
        status = read_banner(&self);
    if (status == RH_OK)
        status = read_sizes(&self, matrix->extents);
    if (status == RH_OK)
        status = read_entries(&self, matrix->extents);
    if (status == RH_OK)
        status = finish(&self, matrix);
    for (int list = 0; list < LISTS; list++) {
        rh_i_spill_free(&self.given[list]);
        rh_i_spill_free(&self.mirrored[list]);
    }
    rh_i_text_close(&self.text);
    return status;
}
