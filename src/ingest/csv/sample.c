#include "ingest/csv/sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "ingest/csv/dialect.h"
#include "ingest/text/value.h"

enum { SAMPLE_CELLS = 1 << 15 };

bool rh_i_opens_with_total(const rh_i_record *row)
{
    static const char *const words[] = {"total", "totals", "grand total", "subtotal", "sum"};
    size_t first = 0;
    while (first + 1 < row->count && row->fields[first].text.size == 0)
        first++;
    rh_i_bytes text = row->fields[first].text;
    if (text.size < 3 || !strchr("TtGgSs", *text.data))
        return false;
    text.size -= text.data[text.size - 1] == ':';
    for (size_t i = 0; i < RH_I_COUNT_OF(words); i++)
        if (rh_i_bytes_are(text, words[i]))
            return true;
    return false;
}

void rh_i_sample_put(rh_i_sample *sample, int column, rh_i_bytes clean)
{
    rh_i_value value = rh_i_value_read(clean, &(rh_i_style){0});
    bool is_number = value.kind == RH_I_NUMBER;
    sample->cells[sample->rows * sample->columns + column] =
        (rh_i_sample_cell){.hash = clean.size > 0 ? rh_i_hash(0, clean.data, clean.size) | 1 : 0,
                           .number = !is_number      ? NAN
                                     : value.is_real ? value.real
                                                     : (double)value.integer};
    if (is_number && !value.is_real && clean.size > 1 && *clean.data == '0')
        sample->padded |= UINT64_C(1) << column;
    if (sample->rows < RH_I_SHOWN_ROWS) {
        rh_i_bytes start = {clean.data, rh_i_min(clean.size, RH_I_SHOWN_CELL - sizeof "...")};
        snprintf(sample->shown[sample->rows][column], RH_I_SHOWN_CELL, "%.*s%s", RH_I_SHOW(start),
                 start.size < clean.size ? "..." : "");
    }
}

static rh_status take_row(rh_i_text *text, rh_i_sample *sample)
{
    const rh_i_record *row = &text->record;
    int width = (int)row->count;
    if (sample->rows == 0) {
        sample->first_width = width;
    } else {
        sample->least_width =
            sample->rows == 1 || width < sample->least_width ? width : sample->least_width;
        sample->most_width = width > sample->most_width ? width : sample->most_width;
        sample->later_fields += width;
    }
    for (size_t i = 0; i < row->count; i++)
        sample->is_integer &= row->fields[i].integer >= 0 || row->fields[i].text.size == 0;
    rh_status status = RH_OK;
    for (int column = 0; status == RH_OK && column < sample->columns; column++) {
        rh_i_bytes clean = {"", 0};
        if (column < width)
            status = rh_i_text_clean(text, &row->fields[column], &clean);
        if (status == RH_OK)
            rh_i_sample_put(sample, column, clean);
    }
    sample->rows++;
    return status;
}

rh_status rh_i_sample_begin(int columns, rh_i_sample *sample, int *most_rows)
{
    sample->columns = columns < RH_I_SAMPLE_COLUMNS ? columns : RH_I_SAMPLE_COLUMNS;
    sample->is_integer = true;
    *most_rows = SAMPLE_CELLS / sample->columns;
    sample->cells = rh_i_alloc(SAMPLE_CELLS, sizeof *sample->cells);
    sample->sorted = rh_i_alloc(2 * (size_t)*most_rows, sizeof *sample->sorted);
    return sample->cells && sample->sorted ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_sample_take(rh_i_text *text, int columns, rh_i_sample *sample)
{
    int most_rows = 0;
    rh_status status = rh_i_sample_begin(columns, sample, &most_rows);
    const rh_i_record *row = &text->record;
    rh_i_position start = text->next;
    text->is_sampling = true;
    while (status == RH_OK && sample->rows < most_rows && rh_i_text_next(text) == RH_OK) {
        sample->is_whole = row->count == 0 && text->has_ended;
        if (row->count == 0)
            break;
        if (!row->is_comment && rh_i_record_filled(row) > 0 &&
            (sample->rows == 0 || !rh_i_opens_with_total(row)))
            status = take_row(text, sample);
    }
    text->is_sampling = false;
    text->next = start;
    return status;
}

void rh_i_sample_free(rh_i_sample *sample)
{
    free(sample->cells);
    free(sample->sorted);
}

static int compare_hashes(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The distinct texts in two columns, which may be one, from row first on. */
static int count_distinct(const rh_i_sample *sample, int a, int b, int first)
{
    uint64_t *hashes = sample->sorted;
    size_t count = 0;
    for (int row = first; row < sample->rows; row++) {
        hashes[count++] = rh_i_sample_at(sample, row, a).hash;
        if (b != a)
            hashes[count++] = rh_i_sample_at(sample, row, b).hash;
    }
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    int distinct = 0;
    for (size_t i = 0; i < count; i++)
        distinct += hashes[i] != (i > 0 ? hashes[i - 1] : 0);
    return distinct;
}

rh_i_column_stats rh_i_sample_stats(const rh_i_sample *sample, int column, int first)
{
    rh_i_column_stats stats = {.distinct = count_distinct(sample, column, column, first),
                               .min = INFINITY,
                               .max = -INFINITY,
                               .counts_up = true};
    for (int row = first; row < sample->rows; row++) {
        rh_i_sample_cell cell = rh_i_sample_at(sample, row, column);
        stats.filled += cell.hash != 0;
        stats.numbers += !isnan(cell.number);
        stats.naturals += cell.number >= 0 && cell.number == floor(cell.number);
        stats.fractions += cell.number > floor(cell.number);
        stats.min = fmin(stats.min, cell.number);
        stats.max = fmax(stats.max, cell.number);
        stats.counts_up &=
            cell.number == rh_i_sample_at(sample, first, column).number + row - first;
    }
    return stats;
}

int rh_i_sample_shared(const rh_i_sample *sample, int a, int b)
{
    return count_distinct(sample, a, a, 0) + count_distinct(sample, b, b, 0) -
           count_distinct(sample, a, b, 0);
}

bool rh_i_sample_recurs(const rh_i_sample *sample, int row, const int columns[2])
{
    for (int other = 0; other < sample->rows; other++)
        for (int i = 0; other != row && i < 4; i++)
            if (rh_i_sample_at(sample, row, columns[i / 2]).hash ==
                rh_i_sample_at(sample, other, columns[i % 2]).hash)
                return true;
    return false;
}
