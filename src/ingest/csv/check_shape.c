/* Telling a list of edges from a matrix, a table of nodes or an adjacency list. */
#include <math.h>
#include <string.h>

#include "ingest/csv/edge_table.h"

enum { WIDE = 8 };

/* The first column of values in a table whose rows may have labels. */
static int matrix_start(const rh_i_edge_table *edges)
{
    return edges->source > 0 || rh_i_are_words(edges, 0);
}

static rh_i_certainty as_matrix(const rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    int start = matrix_start(edges);
    int size = edges->table->dialect.needed - start;
    int known = sample->columns - start < sample->rows ? sample->columns - start : sample->rows;
    bool is_square = sample->is_whole ? sample->rows == size : sample->rows <= size;
    if (!is_square || size < 2 || known < 2)
        return RH_I_SURE;
    bool has_labels = edges->names && rh_i_are_words(edges, 0);
    bool is_binary = true;
    bool is_symmetric = true;
    bool has_zero_diagonal = true;
    int zeros = 0;
    for (int row = 0; row < known; row++) {
        has_labels = has_labels && (row >= RH_I_SHOWN_ROWS ||
                                    strcmp(sample->shown[row][0], edges->names[row + 1]) == 0);
        has_zero_diagonal &= rh_i_sample_number(sample, row, start + row) == 0;
        for (int c = 0; c < known; c++) {
            double value = rh_i_sample_number(sample, row, start + c);
            if (isnan(value) && rh_i_sample_at(sample, row, start + c).hash)
                return RH_I_SURE;
            is_binary &= value == 0 || value == 1;
            zeros += value == 0;
            is_symmetric &= value == rh_i_sample_number(sample, c, start + row);
        }
    }
    if (has_labels || (size > 2 && (is_binary || (is_symmetric && has_zero_diagonal))) ||
        (size > 3 && (is_symmetric || has_zero_diagonal)) || size > WIDE)
        return RH_I_WRONG;
    bool is_sparse = size > 3 && zeros * 2 >= known * known;
    bool is_signed = is_symmetric && edges->sources.min < 0;
    return size > 2 && (has_zero_diagonal || is_sparse || is_signed) ? RH_I_DOUBTFUL : RH_I_SURE;
}

/* pandas writes the numbers of the columns above a matrix, and they pass for its first row. */
static bool is_numbered_matrix(const rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    if (edges->names || !sample->is_whole || sample->columns < 3 ||
        sample->rows != sample->columns + 1)
        return false;
    bool is_binary = true;
    bool has_zero_diagonal = sample->columns > 3;
    for (int c = 0; c < sample->columns; c++) {
        if (rh_i_sample_number(sample, 0, c) != c)
            return false;
        is_binary &= rh_i_sample_stats(sample, c, 1).max <= 1;
        has_zero_diagonal &= rh_i_sample_number(sample, c + 1, c) == 0;
    }
    return is_binary || has_zero_diagonal;
}

rh_status rh_i_check_matrix(rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    rh_i_certainty certainty = is_numbered_matrix(edges) ? RH_I_WRONG : as_matrix(edges);
    int zeros = 0;
    for (int row = 0; row < sample->rows; row++)
        zeros += rh_i_sample_number(sample, row, edges->target) == 0 && edges->third >= 0 &&
                 rh_i_sample_number(sample, row, edges->third) == 0;
    bool is_binary = edges->third >= 0 && rh_i_are_naturals(edges->targets) &&
                     edges->targets.max <= 1 && rh_i_are_naturals(edges->thirds) &&
                     edges->thirds.max <= 1 &&
                     (rh_i_are_words(edges, edges->source) || edges->sources.max <= 1);
    bool is_wide = edges->table->dialect.needed > WIDE && zeros * 2 > sample->rows;
    if (certainty == RH_I_SURE && sample->rows > 2 &&
        (is_wide || (is_binary && (sample->columns > 3 || sample->rows > 4))))
        certainty = sample->columns > 3 ? RH_I_WRONG : RH_I_DOUBTFUL;
    return rh_i_verdict(
        edges->table, certainty,
        "it looks like a dense adjacency matrix, or one of features, and not a list "
        "of edges; save its entries that are not 0 as edges or as a SciPy matrix, "
        "or give features with --node-attr. " RH_I_AS_EDGES);
}

rh_status rh_i_check_transposed(rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    int start = matrix_start(edges);
    int width = edges->table->dialect.needed - start;
    if (!sample->is_whole || sample->rows < 2 || sample->rows > 3 || width <= sample->rows ||
        (edges->names && !rh_i_is_digit(*edges->names[start])))
        return RH_OK;
    bool is_natural = true;
    bool has_number = false;
    double largest = 0;
    for (int cell = 0; cell < 2 * (sample->columns - start); cell++) {
        double value = rh_i_sample_number(sample, cell % 2, start + cell / 2);
        is_natural &= value >= 0 && value == floor(value);
        has_number |= !isnan(value);
        largest = fmax(largest, value);
    }
    /* Two edges with an equal value would read as a loop, and their times as outlying ids. */
    bool has_loop = false;
    for (int c = start + 2; c < sample->columns; c++)
        has_loop |= rh_i_sample_number(sample, 0, c) == rh_i_sample_number(sample, 1, c);
    bool has_outlier =
        largest > RH_I_FEW_RELATIONS * (fmax(edges->sources.max, edges->targets.max) + 1);
    rh_i_certainty certainty = RH_I_SURE;
    if (width > WIDE && (is_natural || (sample->rows == 2 && !edges->names)))
        certainty = sample->rows == 2 || width > RH_I_MANY_IDS ? RH_I_WRONG : RH_I_DOUBTFUL;
    else if (sample->rows > 2 ||
             (has_number && ((has_outlier && start == 0) || (has_loop && width < 5))))
        certainty = RH_I_SURE;
    else if (is_natural && largest <= width)
        certainty = width > 3 ? RH_I_WRONG : largest < width ? RH_I_DOUBTFUL : RH_I_SURE;
    else if (width > 3 && (is_natural || !has_number))
        certainty = RH_I_DOUBTFUL;
    return rh_i_verdict(
        edges->table, certainty,
        "it has %d rows of %d columns, like a transposed list with a row of sources "
        "and one of targets; write one edge on each line. " RH_I_AS_EDGES,
        sample->rows, width);
}

rh_status rh_i_check_node_table(rh_i_edge_table *edges)
{
    char *const *names = edges->names;
    int rows = edges->sample->rows;
    if (!edges->has_one_type || edges->table->divider || edges->sources.distinct < rows)
        return RH_OK;
    bool is_apart = rh_i_sample_shared(edges->sample, edges->source, edges->target) == 0;
    rh_i_certainty certainty = RH_I_SURE;
    if (names &&
        (rh_i_find_id(&names[edges->source], 1, NULL) == 0 ||
         rh_i_ends_in_id(names[edges->source])) &&
        !rh_i_ends_in_id(names[edges->target]))
        certainty = rh_i_names_node_value(names[edges->target]) ? RH_I_WRONG
                    : is_apart && rows > 1                      ? RH_I_DOUBTFUL
                                                                : RH_I_SURE;
    else if (!names && rows > 2 && edges->sources.counts_up && rh_i_are_words(edges, edges->target))
        certainty = RH_I_DOUBTFUL;
    else if (!names && rows >= RH_I_MANY_IDS && edges->sources.counts_up &&
             edges->targets.max * RH_I_MANY_ROWS <= rows && edges->targets.distinct > 1)
        certainty = RH_I_DOUBTFUL;
    return rh_i_verdict(edges->table, certainty,
                        "it looks like a table of nodes, with one row for each id; give that with "
                        "--nodes. " RH_I_AS_EDGES);
}

/* Whether each row lists other nodes, each once, and how many of them list its node in return. */
static bool lists_neighbours(const rh_i_edge_table *edges, int *mutual, int *listed)
{
    const rh_i_sample *sample = edges->sample;
    for (int row = 0; row < sample->rows; row++)
        for (int c = 1; c < sample->columns; c++) {
            double other = rh_i_sample_number(sample, row, c) - edges->sources.min;
            if (!rh_i_sample_at(sample, row, c).hash)
                continue;
            if (!(other >= 0 && other == floor(other)) ||
                (sample->is_whole && other >= sample->rows))
                return false;
            for (int before = 0; before < c; before++)
                if (rh_i_sample_number(sample, row, before) == rh_i_sample_number(sample, row, c))
                    return false;
            ++*listed;
            for (int back = 1; other < sample->rows && back < sample->columns; back++)
                *mutual += rh_i_sample_number(sample, (int)other, back) ==
                           rh_i_sample_number(sample, row, 0);
        }
    return true;
}

/* A first column that numbers the rows belongs to an adjacency list, or is an index. */
rh_status rh_i_check_numbered_rows(rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    if (edges->third < 0 || sample->rows < 3 || !edges->sources.counts_up ||
        edges->sources.min > 1 || !edges->has_one_type || rh_i_has_id_names(edges))
        return RH_OK;
    int mutual = 0;
    int listed = 0;
    bool is_path = true; /* Or a ring: each row but the last leads to the next. */
    for (int row = 0; row + 1 < sample->rows; row++)
        is_path &= rh_i_sample_number(sample, row, edges->target) == edges->sources.min + row + 1;
    bool is_varied = edges->thirds.distinct * RH_I_FEW_RELATIONS > edges->targets.distinct &&
                     edges->thirds.distinct > 1;
    if (!edges->names && is_varied && lists_neighbours(edges, &mutual, &listed)) {
        bool is_clear = sample->is_whole && sample->rows > 3 &&
                        (mutual == listed || (sample->columns > 3 && !edges->targets.counts_up));
        if (is_clear ||
            (sample->is_whole && (sample->rows >= RH_I_MANY_ROWS || !is_path || mutual == listed)))
            return rh_i_verdict(
                edges->table, is_clear ? RH_I_WRONG : RH_I_DOUBTFUL,
                "it looks like an adjacency list, with a row of neighbours for each "
                "node, or a list of edges after an index; write one edge on each "
                "line, or pass --source 2 --target 3. " RH_I_AS_EDGES);
    }
    int shared = rh_i_sample_shared(sample, edges->target, edges->third);
    bool is_alike = rh_i_are_naturals(edges->targets) && rh_i_are_naturals(edges->thirds) &&
                    !is_path && !edges->targets.counts_up && !edges->thirds.counts_up &&
                    edges->thirds.distinct > 2 && edges->thirds.max <= 2 * edges->targets.max &&
                    edges->targets.max <= 2 * edges->thirds.max && shared > 0;
    bool is_id = edges->names && rh_i_find_id(&edges->names[edges->source], 1, NULL) == 0;
    return rh_i_verdict(
        edges->table,
        is_alike && is_varied && (is_id || sample->rows >= RH_I_MANY_ROWS / 2) ? RH_I_DOUBTFUL
                                                                               : RH_I_SURE,
        "column %d numbers the rows, so the ends may be the next two, which --source "
        "%d --target %d reads. " RH_I_AS_EDGES,
        edges->source + 1, edges->target + 1, edges->third + 1);
}

/* Text past the ends is dropped, which loses edges if it names more neighbours. */
rh_status rh_i_check_listed_keys(rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    if (edges->third < 0 || !edges->has_one_type || !rh_i_are_words(edges, edges->source) ||
        !rh_i_are_words(edges, edges->third) || rh_i_has_id_names(edges) ||
        rh_i_sample_shared(sample, edges->source, edges->target) == 0)
        return RH_OK;
    int known = rh_i_sample_shared(sample, edges->source, edges->third) +
                rh_i_sample_shared(sample, edges->target, edges->third);
    bool has_row_each = !edges->names && sample->rows > 2 &&
                        edges->sources.distinct == sample->rows && known >= edges->thirds.distinct;
    return rh_i_verdict(edges->table,
                        has_row_each                                       ? RH_I_WRONG
                        : known * 2 >= edges->thirds.distinct && known > 0 ? RH_I_DOUBTFUL
                                                                           : RH_I_SURE,
                        "column %d names nodes too, as in an adjacency list, with a row of "
                        "neighbours for each node; write one edge on each line. " RH_I_AS_EDGES,
                        edges->third + 1);
}
