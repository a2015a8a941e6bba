/* Telling a list of edges from the other tables that people give in its place. */
#include <math.h>

#include <string.h>

#include "ingest/csv/verdict.h"

enum { WIDE = 8, FEW_RELATIONS = 4, MANY_IDS = 20 };

#define AS_EDGES "--source 1 reads it as edges"

/* A table, with its two ends and the column after them. */
typedef struct edge_table {
    rh_i_csv *table;
    const rh_i_sample *sample;
    char *const *names; /* Or NULL. */
    int source, target, third;
    rh_i_column_stats sources, targets, thirds; /* thirds is zeroed if there is none. */
    bool has_one_type;
} edge_table;

static bool are_naturals(rh_i_column_stats stats)
{
    return stats.filled > 0 && stats.naturals == stats.filled;
}

static bool has_id_names(const edge_table *edges)
{
    char *const *names = edges->names;
    return names &&
           (rh_i_are_paired(names[edges->source], names[edges->target]) ||
            (rh_i_ends_in_id(names[edges->source]) && rh_i_ends_in_id(names[edges->target])));
}

static bool are_words(const edge_table *edges, int column)
{
    return edges->table->columns[column].kind == RH_I_WORDS;
}

/* The first column of values in a table whose rows may have labels. */
static int matrix_start(const edge_table *edges)
{
    return edges->source > 0 || are_words(edges, 0);
}

static rh_i_certainty as_matrix(const edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    int start = matrix_start(edges);
    int size = edges->table->dialect.needed - start;
    int known = sample->columns - start < sample->rows ? sample->columns - start : sample->rows;
    bool is_square = sample->is_whole ? sample->rows == size : sample->rows <= size;
    if (!is_square || size < 2 || known < 2)
        return RH_I_SURE;
    bool has_labels = edges->names && are_words(edges, 0);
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
static bool is_numbered_matrix(const edge_table *edges)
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

static rh_status check_matrix(edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    rh_i_certainty certainty = is_numbered_matrix(edges) ? RH_I_WRONG : as_matrix(edges);
    int zeros = 0;
    for (int row = 0; row < sample->rows; row++)
        zeros += rh_i_sample_number(sample, row, edges->target) == 0 && edges->third >= 0 &&
                 rh_i_sample_number(sample, row, edges->third) == 0;
    bool is_binary = edges->third >= 0 && are_naturals(edges->targets) && edges->targets.max <= 1 &&
                     are_naturals(edges->thirds) && edges->thirds.max <= 1 &&
                     (are_words(edges, edges->source) || edges->sources.max <= 1);
    bool is_wide = edges->table->dialect.needed > WIDE && zeros * 2 > sample->rows;
    if (certainty == RH_I_SURE && sample->rows > 2 &&
        (is_wide || (is_binary && (sample->columns > 3 || sample->rows > 4))))
        certainty = sample->columns > 3 ? RH_I_WRONG : RH_I_DOUBTFUL;
    return rh_i_verdict(
        edges->table, certainty,
        "it looks like a dense adjacency matrix, or one of features, and not a list "
        "of edges; save its entries that are not 0 as edges or as a SciPy matrix, "
        "or give features with --node-attr. " AS_EDGES);
}

static rh_status check_transposed(edge_table *edges)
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
    bool has_outlier = largest > FEW_RELATIONS * (fmax(edges->sources.max, edges->targets.max) + 1);
    rh_i_certainty certainty = RH_I_SURE;
    if (width > WIDE && (is_natural || (sample->rows == 2 && !edges->names)))
        certainty = sample->rows == 2 || width > MANY_IDS ? RH_I_WRONG : RH_I_DOUBTFUL;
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
        "and one of targets; write one edge on each line. " AS_EDGES,
        sample->rows, width);
}

static void take_triples(edge_table *edges)
{
    rh_i_csv *table = edges->table;
    uint64_t ends = UINT64_C(1) << edges->source | UINT64_C(1) << edges->third;
    table->relation = edges->target;
    table->ids[1] = edges->third;
    table->has_keys |= (edges->sample->padded & ends) != 0;
}

/* The middle of a triple has few values that are no nodes, and its ends have values in common. */
static rh_status check_triples(edge_table *edges)
{
    if (edges->third < 0 || edges->thirds.filled < edges->sample->rows)
        return RH_OK;
    const rh_i_sample *sample = edges->sample;
    int heads = edges->sources.distinct;
    int relations = edges->targets.distinct;
    int tails = edges->thirds.distinct;
    int shared = rh_i_sample_shared(sample, edges->source, edges->third);
    bool is_text = are_words(edges, edges->third);
    bool is_alike = is_text ? are_words(edges, edges->source)
                            : are_naturals(edges->thirds) && are_naturals(edges->sources) &&
                                  tails * FEW_RELATIONS >= heads;
    bool has_few = relations * FEW_RELATIONS <= tails;
    bool is_sure = (edges->names && (rh_i_names_relation(edges->names[edges->target]) ||
                                     rh_i_names_triple(edges->names, sample->columns))) ||
                   (rh_i_stem_length(edges->table->label, ".sif") && sample->columns == 3);
    const char *middle = sample->shown[0][edges->target];
    bool is_arrow = relations == 1 && *middle && !middle[strspn(middle, "<-=>")];
    /* Items, as in a few rows of user, item and rating, mostly have digits in their keys. */
    bool may_be_item = strpbrk(middle, "0123456789") && tails < RH_I_MANY_ROWS;
    rh_i_certainty certainty = is_arrow ? RH_I_WRONG : RH_I_SURE;
    if (are_words(edges, edges->target) && is_alike &&
        rh_i_sample_shared(sample, edges->source, edges->target) * FEW_RELATIONS <= relations &&
        rh_i_sample_shared(sample, edges->target, edges->third) * FEW_RELATIONS <= relations) {
        bool is_padded = sample->padded >> edges->source & sample->padded >> edges->third & 1;
        if (is_text)
            is_sure |=
                (shared > 0 && relations <= tails) || (relations == 1 && tails > 2 && heads > 1);
        else
            is_sure |=
                is_padded || (edges->has_one_type && shared > 0 && has_few && tails >= MANY_IDS &&
                              edges->thirds.max * 2 > edges->sources.max);
        bool are_ids = !is_text && edges->has_one_type && !may_be_item && edges->thirds.max < 1e9;
        if (is_arrow ||
            (is_text ? shared > 0 : are_ids && shared * 3 >= tails * 2 && relations <= tails))
            certainty = RH_I_WRONG;
        else if (is_text ? relations <= heads &&
                               (has_few || (sample->rows < RH_I_MANY_ROWS && relations < tails))
                         : are_ids && (shared > 0 || has_few ||
                                       (sample->rows < RH_I_MANY_ROWS && relations < tails &&
                                        relations < heads)))
            certainty = RH_I_DOUBTFUL;
    } else if (is_alike && !is_text && edges->has_one_type && shared > 0 && has_few &&
               tails >= RH_I_MANY_ROWS && relations * FEW_RELATIONS <= heads &&
               edges->targets.max * FEW_RELATIONS <= edges->thirds.max &&
               !edges->thirds.counts_up) {
        bool has_same_range =
            fabs(edges->thirds.max - edges->sources.max) <= edges->sources.max / RH_I_MANY_ROWS;
        certainty =
            has_same_range && tails >= MANY_IDS && !edges->names ? RH_I_WRONG : RH_I_DOUBTFUL;
    }
    if (is_sure) {
        take_triples(edges);
        return RH_OK;
    }
    return rh_i_verdict(
        edges->table, certainty,
        "it looks like triples of head, relation and tail, which --target %d "
        "--edge-columns relation=%d reads; --target %d keeps the middle as the target",
        edges->third + 1, edges->target + 1, edges->target + 1);
}

static rh_status check_target_lists(edge_table *edges)
{
    const rh_i_csv_column *columns = edges->table->columns;
    const rh_i_list_stats *lists = &columns[edges->target].lists;
    if (edges->table->divider || lists->count == 0 || columns[edges->source].lists.count > 0 ||
        lists->has_reals || edges->targets.naturals == edges->targets.filled ||
        lists->count + edges->targets.naturals < edges->targets.filled)
        return RH_OK;
    return rh_i_verdict(
        edges->table,
        edges->has_one_type && are_naturals(edges->sources) ? RH_I_WRONG : RH_I_DOUBTFUL,
        "its targets look like lists, as in an adjacency list; --split-targets CHAR "
        "gives an edge for each item, and --target %d keeps each list as one node",
        edges->target + 1);
}

/* Fractions are ids only where they are codes, such as arXiv's 0704.0001. */
static rh_i_certainty as_measurements(const edge_table *edges, rh_i_column_stats stats)
{
    bool are_codes = stats.min >= 1 && edges->sources.fractions > 0 && edges->targets.fractions > 0;
    if (stats.fractions * 2 < stats.filled || stats.fractions == 0 || edges->table->has_keys ||
        (are_codes && edges->sample->columns < 4 &&
         rh_i_sample_shared(edges->sample, edges->source, edges->target) > 0))
        return RH_I_SURE;
    return stats.min >= 100 || (are_codes && edges->sample->columns == 2) ? RH_I_DOUBTFUL
                                                                          : RH_I_WRONG;
}

static rh_status check_kinds(edge_table *edges)
{
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2; end++) {
        int c = edges->table->ids[end];
        const rh_i_csv_column *column = &edges->table->columns[c];
        bool is_time = column->kind == RH_I_TIME;
        bool is_named = edges->names && edges->third >= 0 && rh_i_names_edge_value(edges->names[c]);
        rh_i_certainty certainty = as_measurements(edges, end ? edges->targets : edges->sources);
        if (is_time || is_named || column->kind == RH_I_TRUTH)
            certainty = edges->third >= 0 && (edges->has_one_type || end == 0) ? RH_I_WRONG
                        : edges->has_one_type                                  ? RH_I_DOUBTFUL
                                                                               : RH_I_SURE;
        rh_i_location place;
        status = rh_i_verdict(edges->table, certainty,
                              "%s holds %s, and no ids of nodes; name the ends with --source and "
                              "--target, or give a table of nodes with --nodes or --node-attr",
                              rh_i_column_describe(edges->table, column, &place),
                              is_time ? "dates" : "values");
        if (certainty != RH_I_SURE)
            break;
    }
    return status;
}

/* Two later columns may have names that go together, as Person1.id and Person2.id do. */
static rh_status check_names(edge_table *edges)
{
    char *const *names = edges->names;
    if (!names || rh_i_are_paired(names[edges->source], names[edges->target]))
        return RH_OK;
    for (int a = 0; a < edges->sample->columns; a++)
        for (int b = a + 1; b < edges->sample->columns; b++) {
            bool is_ldbc = rh_i_stem_length(names[a], ".id") && rh_i_stem_length(names[b], ".id");
            if ((a == edges->source && b == edges->target) ||
                !(is_ldbc || rh_i_are_paired(names[a], names[b]) ||
                  (strcmp(names[a], "i") == 0 && strcmp(names[b], "j") == 0)))
                continue;
            bool is_first = a <= edges->target || is_ldbc || rh_i_find_id(names, 1, NULL) == 0;
            if (is_ldbc && a == edges->source)
                return RH_OK;
            bool are_ids = rh_i_ends_in_id(names[a]) || rh_i_names_direction(names[a]);
            bool are_ends = edges->has_one_type &&
                            rh_i_sample_shared(edges->sample, edges->source, edges->target) > 0;
            if (!is_ldbc && !are_ids && are_ends &&
                (a > edges->target || (a == edges->target && !edges->sources.counts_up)))
                continue;
            return rh_i_verdict(edges->table,
                                is_first               ? RH_I_WRONG
                                : are_ids && !are_ends ? RH_I_DOUBTFUL
                                                       : RH_I_SURE,
                                "'%s' and '%s' look like its ends, which --source %d --target %d "
                                "reads; --source %d --target %d keeps the first two columns",
                                names[a], names[b], a + 1, b + 1, edges->source + 1,
                                edges->target + 1);
        }
    return RH_OK;
}

static rh_status check_node_table(edge_table *edges)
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
    else if (!names && rows > 2 && edges->sources.counts_up && are_words(edges, edges->target))
        certainty = RH_I_DOUBTFUL;
    else if (!names && rows >= MANY_IDS && edges->sources.counts_up &&
             edges->targets.max * RH_I_MANY_ROWS <= rows && edges->targets.distinct > 1)
        certainty = RH_I_DOUBTFUL;
    return rh_i_verdict(edges->table, certainty,
                        "it looks like a table of nodes, with one row for each id; give that with "
                        "--nodes. " AS_EDGES);
}

/* Whether each row lists other nodes, each once, and how many of them list its node in return. */
static bool lists_neighbours(const edge_table *edges, int *mutual, int *listed)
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
static rh_status check_numbered_rows(edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    if (edges->third < 0 || sample->rows < 3 || !edges->sources.counts_up ||
        edges->sources.min > 1 || !edges->has_one_type || has_id_names(edges))
        return RH_OK;
    int mutual = 0;
    int listed = 0;
    bool is_path = true; /* Or a ring: each row but the last leads to the next. */
    for (int row = 0; row + 1 < sample->rows; row++)
        is_path &= rh_i_sample_number(sample, row, edges->target) == edges->sources.min + row + 1;
    bool is_varied = edges->thirds.distinct * FEW_RELATIONS > edges->targets.distinct &&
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
                "line, or pass --source 2 --target 3. " AS_EDGES);
    }
    int shared = rh_i_sample_shared(sample, edges->target, edges->third);
    bool is_alike = are_naturals(edges->targets) && are_naturals(edges->thirds) && !is_path &&
                    !edges->targets.counts_up && !edges->thirds.counts_up &&
                    edges->thirds.distinct > 2 && edges->thirds.max <= 2 * edges->targets.max &&
                    edges->targets.max <= 2 * edges->thirds.max && shared > 0;
    bool is_id = edges->names && rh_i_find_id(&edges->names[edges->source], 1, NULL) == 0;
    return rh_i_verdict(
        edges->table,
        is_alike && is_varied && (is_id || sample->rows >= RH_I_MANY_ROWS / 2) ? RH_I_DOUBTFUL
                                                                               : RH_I_SURE,
        "column %d numbers the rows, so the ends may be the next two, which --source "
        "%d --target %d reads. " AS_EDGES,
        edges->source + 1, edges->target + 1, edges->third + 1);
}

/* The ends of edges have nodes in common, and the first column may have none of them. */
static rh_status check_later_ends(edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    if (edges->third < 0 || !edges->has_one_type || has_id_names(edges) ||
        rh_i_sample_shared(sample, edges->source, edges->target) > 0)
        return RH_OK;
    int shared = rh_i_sample_shared(sample, edges->target, edges->third);
    bool are_text = are_words(edges, edges->target) && are_words(edges, edges->third);
    bool is_alike = shared * FEW_RELATIONS >= edges->targets.distinct &&
                    shared * FEW_RELATIONS >= edges->thirds.distinct;
    int kinds = edges->sources.distinct;
    bool are_kinds = are_words(edges, edges->source) && kinds <= edges->targets.distinct;
    bool is_time = edges->sources.numbers > 0 && edges->sources.min >= 1e9;
    bool is_clear = are_text || is_time ||
                    (are_kinds && shared >= RH_I_MANY_ROWS && kinds * FEW_RELATIONS <= shared) ||
                    (are_kinds && kinds == 1 && sample->columns == 3 &&
                     strlen(sample->shown[0][edges->source]) == 1);
    return rh_i_verdict(edges->table,
                        shared == 0 || !is_alike                               ? RH_I_SURE
                        : is_clear                                             ? RH_I_WRONG
                        : are_kinds || (shared >= RH_I_MANY_ROWS && kinds > 1) ? RH_I_DOUBTFUL
                                                                               : RH_I_SURE,
                        "columns %d and %d have ids in common, and column %d has none of them, so "
                        "the ends look like --source %d --target %d. " AS_EDGES,
                        edges->target + 1, edges->third + 1, edges->source + 1, edges->target + 1,
                        edges->third + 1);
}

/* Words under no header may be one, whose names are not among the usual. */
static rh_status check_first_row(edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    const int *ids = edges->table->ids;
    if (edges->names || sample->rows < 3 || rh_i_csv_setting(edges->table, RH_I_HEADER) ||
        !isnan(rh_i_sample_number(sample, 0, ids[0])) ||
        !isnan(rh_i_sample_number(sample, 0, ids[1])) || rh_i_sample_recurs(sample, 0, ids))
        return RH_OK;
    for (int c = 0; c < sample->columns; c++)
        if (edges->table->columns[c].kind != RH_I_WORDS && c != ids[0] && c != ids[1] &&
            rh_i_sample_at(sample, 0, c).hash)
            return RH_OK;
    const char *source = sample->shown[0][ids[0]];
    const char *next = sample->shown[1][ids[0]];
    bool is_named = rh_i_are_paired(source, sample->shown[0][ids[1]]) && strlen(source) > 2 &&
                    strncasecmp(source, next, 2) != 0;
    bool is_alone = sample->is_whole;
    for (int row = 1; is_alone && row < sample->rows && row <= MANY_IDS; row++)
        is_alone = rh_i_sample_recurs(sample, row, ids);
    return rh_i_verdict(edges->table,
                        is_named && rh_i_names_direction(source) ? RH_I_WRONG
                        : is_named || is_alone                   ? RH_I_DOUBTFUL
                                                                 : RH_I_SURE,
                        "its first row looks like a header; pass --header yes or no");
}

/* KONECT's first line says what its list means, and its ids start at 1, as TUDataset's do. */
static rh_status check_conventions(edge_table *edges, rh_i_bytes file)
{
    rh_i_csv *table = edges->table;
    bool is_bipartite = file.size > 6 && memcmp(file.data, "% bip ", 6) == 0;
    bool is_symmetric = file.size > 6 && memcmp(file.data, "% sym ", 6) == 0;
    bool is_konect =
        is_bipartite || is_symmetric || (file.size > 7 && memcmp(file.data, "% asym ", 7) == 0);
    size_t stem = rh_i_stem_length(table->label, "_A.txt");
    bool has_types = edges->names && rh_i_names_two_spaces(edges->names[edges->source],
                                                           edges->names[edges->target]);
    rh_status status = RH_OK;
    if ((is_bipartite || has_types) && edges->has_one_type)
        status = rh_i_verdict(
            table,
            is_bipartite || rh_i_sample_shared(edges->sample, edges->source, edges->target)
                ? RH_I_WRONG
                : RH_I_DOUBTFUL,
            "its %s says that its ends are of two types, whose equal ids would be "
            "one node; --edges left__to__right=FILE keeps them apart, and --source %d does not",
            is_bipartite ? "KONECT header" : "header", edges->source + 1);
    if (status == RH_OK && is_symmetric && !rh_i_input_has(table->staging->input, RH_I_UNDIRECTED))
        status = rh_i_verdict(
            table, RH_I_DOUBTFUL,
            "its KONECT header says that each edge goes both ways, which --undirected adds");
    if (status == RH_OK && (is_konect || (stem && table->label[stem + 1] == 'A')) &&
        !rh_i_csv_has_origin(table) && edges->sources.min >= 1 && edges->targets.min >= 1)
        status =
            rh_i_verdict(table, RH_I_DOUBTFUL,
                         "%s numbers nodes from 1, so without --first-id 1 there is a node 0 too",
                         is_konect ? "KONECT" : "TUDataset");
    return status;
}

/* Whether an option gives a use to a column, which then is no end, entry or neighbour. */
static rh_status is_listed(rh_i_csv *table, int column, bool *listed)
{
    static const rh_i_option options[] = {RH_I_EDGE_COLUMNS, RH_I_SKIP_COLUMNS, RH_I_TEXT_COLUMNS,
                                          RH_I_LIST_COLUMNS};
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && !*listed && i < RH_I_COUNT_OF(options); i++)
        status = rh_i_column_is_listed(table, options[i], column, listed);
    return status;
}

/* An option that gives the third column a use settles the first three checks. */
static rh_status check_columns(edge_table *edges, bool is_third_listed)
{
    static rh_status (*const checks[])(edge_table *) = {
        check_triples, check_matrix,     check_transposed,    check_target_lists, check_names,
        check_kinds,   check_node_table, check_numbered_rows, check_later_ends};
    rh_status status = RH_OK;
    for (size_t i = is_third_listed ? 3 : 0;
         status == RH_OK && edges->table->relation < 0 && i < RH_I_COUNT_OF(checks); i++)
        status = checks[i](edges);
    return status;
}

rh_status rh_i_csv_check_edges(rh_i_csv *table, rh_i_bytes file)
{
    const rh_i_sample *sample = &table->sample;
    const int *ids = table->ids;
    bool is_given = rh_i_csv_has_given_ends(table);
    if (sample->rows == 0 || ids[0] >= sample->columns || ids[1] >= sample->columns)
        return RH_OK;
    edge_table edges = {.table = table,
                        .sample = sample,
                        .names = table->dialect.names,
                        .source = ids[0],
                        .target = ids[1],
                        .third = (ids[0] > ids[1] ? ids[0] : ids[1]) + 1,
                        .sources = rh_i_sample_stats(sample, ids[0], 0),
                        .targets = rh_i_sample_stats(sample, ids[1], 0),
                        .has_one_type = rh_i_same_text(table->ends[0], table->ends[1])};
    bool listed = false;
    rh_status status = is_listed(table, edges.third, &listed);
    if (listed || edges.third >= sample->columns || edges.third >= table->dialect.needed)
        edges.third = -1;
    else
        edges.thirds = rh_i_sample_stats(sample, edges.third, 0);
    bool is_guess = !is_given && !table->has_named_ends;
    bool will_fail = sample->rows > 1 && (sample->least_width < table->dialect.needed ||
                                          sample->first_width < table->dialect.needed);
    if (status == RH_OK && is_guess && !will_fail && sample->most_width <= table->dialect.count + 1)
        status = check_columns(&edges, listed);
    else if (status == RH_OK && !is_given)
        status = check_target_lists(&edges);
    if (status == RH_OK && !is_given)
        status = check_conventions(&edges, file);
    return status == RH_OK ? check_first_row(&edges) : status;
}
