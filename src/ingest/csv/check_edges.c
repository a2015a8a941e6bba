/* Judging which columns of a table of edges are its ends. */
#include <math.h>
#include <string.h>

#include "ingest/csv/edge_table.h"

static void take_triples(rh_i_edge_table *edges)
{
    rh_i_csv *table = edges->table;
    uint64_t ends = UINT64_C(1) << edges->source | UINT64_C(1) << edges->third;
    table->relation = edges->target;
    table->ids[1] = edges->third;
    table->has_keys |= (edges->sample->padded & ends) != 0;
}

static bool have_one_range(rh_i_column_stats a, rh_i_column_stats b)
{
    return rh_i_are_naturals(a) && rh_i_are_naturals(b) && fabs(b.max - a.max) <= a.max / 10;
}

/* The middle of a triple has few values that are no nodes, and its ends have values in common. */
static rh_status check_triples(rh_i_edge_table *edges)
{
    if (edges->third < 0 || edges->thirds.filled < edges->sample->rows)
        return RH_OK;
    const rh_i_sample *sample = edges->sample;
    int heads = edges->sources.distinct;
    int relations = edges->targets.distinct;
    int tails = edges->thirds.distinct;
    int shared = rh_i_sample_shared(sample, edges->source, edges->third);
    bool is_text = rh_i_are_words(edges, edges->third);
    bool is_alike = is_text
                        ? rh_i_are_words(edges, edges->source)
                        : rh_i_are_naturals(edges->thirds) && rh_i_are_naturals(edges->sources) &&
                              tails * RH_I_FEW_RELATIONS >= heads;
    bool has_few = relations * RH_I_FEW_RELATIONS <= tails;
    bool is_sure = (edges->names && (rh_i_names_relation(edges->names[edges->target]) ||
                                     rh_i_names_triple(edges->names, sample->columns))) ||
                   (rh_i_stem_length(edges->table->label, ".sif") && sample->columns == 3);
    const char *middle = sample->shown[0][edges->target];
    bool is_arrow = relations == 1 && *middle && !middle[strspn(middle, "<-=>")];
    /* Items, as in a few rows of user, item and rating, mostly have digits in their keys. */
    bool may_be_item = strpbrk(middle, "0123456789") && tails < RH_I_MANY_ROWS;
    bool may_be_verb = !strpbrk(middle, "0123456789") && !edges->names && edges->has_one_type &&
                       relations <= tails;
    rh_i_certainty certainty = is_arrow ? RH_I_WRONG : RH_I_SURE;
    if (rh_i_are_words(edges, edges->target) && is_alike &&
        rh_i_sample_shared(sample, edges->source, edges->target) * RH_I_FEW_RELATIONS <=
            relations &&
        rh_i_sample_shared(sample, edges->target, edges->third) * RH_I_FEW_RELATIONS <= relations) {
        bool is_padded = sample->padded >> edges->source & sample->padded >> edges->third & 1;
        if (is_text)
            is_sure |=
                (shared > 0 && relations <= tails) || (relations == 1 && tails > 2 && heads > 1);
        else
            is_sure |=
                is_padded || (edges->has_one_type && shared > 0 && has_few &&
                              tails >= RH_I_MANY_IDS && edges->thirds.max * 2 > edges->sources.max);
        bool are_ids = !is_text && edges->has_one_type && !may_be_item && edges->thirds.max < 1e9;
        if (is_arrow ||
            (is_text ? shared > 0 : are_ids && shared * 3 >= tails * 2 && relations <= tails))
            certainty = RH_I_WRONG;
        else if (is_text ? may_be_verb ||
                               (relations <= heads &&
                                (has_few || (sample->rows < RH_I_MANY_ROWS && relations < tails)))
                         : are_ids && (shared > 0 || has_few ||
                                       (sample->rows < RH_I_MANY_ROWS && relations < tails &&
                                        relations < heads)))
            certainty = RH_I_DOUBTFUL;
    } else if (is_alike && !is_text && edges->has_one_type && shared > 0 && has_few &&
               tails >= RH_I_MANY_ROWS && relations * RH_I_FEW_RELATIONS <= heads &&
               edges->targets.max * RH_I_FEW_RELATIONS <= edges->thirds.max &&
               !edges->thirds.counts_up) {
        certainty =
            have_one_range(edges->sources, edges->thirds) && tails >= RH_I_MANY_IDS && !edges->names
                ? RH_I_WRONG
                : RH_I_DOUBTFUL;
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

static rh_status check_target_lists(rh_i_edge_table *edges)
{
    const rh_i_csv_column *columns = edges->table->columns;
    const rh_i_list_stats *lists = &columns[edges->target].lists;
    const rh_i_list_stats *sources = &columns[edges->source].lists;
    bool are_numbers = lists->count > 0 && sources->count == 0 && !lists->has_reals &&
                       edges->targets.naturals < edges->targets.filled &&
                       lists->count + edges->targets.naturals >= edges->targets.filled;
    bool are_keys = lists->divided > 0 && lists->divided * 4 >= lists->cells &&
                    sources->divided == 0 && !lists->has_reals &&
                    rh_i_are_words(edges, edges->target);
    if (edges->table->divider || !(are_numbers || are_keys))
        return RH_OK;
    return rh_i_verdict(
        edges->table,
        are_numbers && edges->has_one_type && rh_i_are_naturals(edges->sources) ? RH_I_WRONG
                                                                                : RH_I_DOUBTFUL,
        "its targets look like lists, as in an adjacency list; --split-targets CHAR "
        "gives an edge for each item, and --target %d keeps each list as one node",
        edges->target + 1);
}

/* Fractions are ids only where they are codes, such as arXiv's 0704.0001. */
static rh_i_certainty as_measurements(const rh_i_edge_table *edges, rh_i_column_stats stats)
{
    bool are_codes = stats.min >= 1 && edges->sources.fractions > 0 && edges->targets.fractions > 0;
    if (stats.fractions * 2 < stats.filled || stats.fractions == 0 || edges->table->has_keys ||
        (are_codes && edges->sample->columns < 4 &&
         rh_i_sample_shared(edges->sample, edges->source, edges->target) > 0))
        return RH_I_SURE;
    return stats.min >= 100 || (are_codes && edges->sample->columns == 2) ? RH_I_DOUBTFUL
                                                                          : RH_I_WRONG;
}

static rh_status check_kinds(rh_i_edge_table *edges)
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
static rh_status check_names(rh_i_edge_table *edges)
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

/* The first column has some ids of the second by chance, where the next two are more alike: in
 * their names, as in idx,a,b, or in their ids, as after a relation's number or a time. */
static rh_status check_likelier_ends(rh_i_edge_table *edges, int shared, int by_chance)
{
    char *const *names = edges->names;
    bool are_named = names && rh_i_are_successive(names[edges->target], names[edges->third]) &&
                     !rh_i_are_successive(names[edges->source], names[edges->target]);
    bool are_alike = have_one_range(edges->targets, edges->thirds) && shared >= RH_I_MANY_IDS &&
                     !edges->thirds.counts_up && by_chance * RH_I_FEW_RELATIONS <= shared &&
                     !have_one_range(edges->targets, edges->sources);
    return rh_i_verdict(edges->table,
                        shared > 0 && (are_named || are_alike) ? RH_I_DOUBTFUL : RH_I_SURE,
                        "columns %d and %d are more alike than %d and %d, so the ends may be "
                        "--source %d --target %d. " RH_I_AS_EDGES,
                        edges->target + 1, edges->third + 1, edges->source + 1, edges->target + 1,
                        edges->target + 1, edges->third + 1);
}

/* The ends of edges have nodes in common, and the first column may have none of them. */
static rh_status check_later_ends(rh_i_edge_table *edges)
{
    const rh_i_sample *sample = edges->sample;
    if (edges->third < 0 || !edges->has_one_type || rh_i_has_id_names(edges))
        return RH_OK;
    int shared = rh_i_sample_shared(sample, edges->target, edges->third);
    int with_first = rh_i_sample_shared(sample, edges->source, edges->target);
    bool are_text = rh_i_are_words(edges, edges->target) && rh_i_are_words(edges, edges->third);
    bool is_alike = shared * RH_I_FEW_RELATIONS >= edges->targets.distinct &&
                    shared * RH_I_FEW_RELATIONS >= edges->thirds.distinct;
    int kinds = edges->sources.distinct;
    bool are_kinds = rh_i_are_words(edges, edges->source) && kinds <= edges->targets.distinct;
    bool is_time = edges->sources.numbers > 0 && edges->sources.min >= 1e9;
    bool is_clear =
        are_text || is_time ||
        (are_kinds && shared >= RH_I_MANY_ROWS && kinds * RH_I_FEW_RELATIONS <= shared) ||
        (are_kinds && kinds == 1 && sample->columns == 3 &&
         strlen(sample->shown[0][edges->source]) == 1);
    if (with_first > 0 || shared == 0 || !is_alike ||
        !(is_clear || are_kinds || (shared >= RH_I_MANY_ROWS && kinds > 1)))
        return check_likelier_ends(edges, shared, with_first);
    return rh_i_verdict(edges->table, is_clear ? RH_I_WRONG : RH_I_DOUBTFUL,
                        "columns %d and %d have ids in common, and column %d has none of them, so "
                        "the ends look like --source %d --target %d. " RH_I_AS_EDGES,
                        edges->target + 1, edges->third + 1, edges->source + 1, edges->target + 1,
                        edges->third + 1);
}

/* Words under no header may be one, whose names are not among the usual. */
static rh_status check_first_row(rh_i_edge_table *edges)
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
    for (int row = 1; is_alone && row < sample->rows && row <= RH_I_MANY_IDS; row++)
        is_alone = rh_i_sample_recurs(sample, row, ids);
    return rh_i_verdict(edges->table,
                        is_named && rh_i_names_direction(source) ? RH_I_WRONG
                        : is_named || is_alone                   ? RH_I_DOUBTFUL
                                                                 : RH_I_SURE,
                        "its first row looks like a header; pass --header yes or no");
}

/* KONECT's first line says what its list means, and its ids start at 1, as TUDataset's do. */
static rh_status check_conventions(rh_i_edge_table *edges, rh_i_bytes file)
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
static rh_status check_columns(rh_i_edge_table *edges, bool is_third_listed)
{
    static rh_status (*const checks[])(rh_i_edge_table *) = {check_triples,
                                                             rh_i_check_matrix,
                                                             rh_i_check_transposed,
                                                             check_target_lists,
                                                             check_names,
                                                             check_kinds,
                                                             rh_i_check_node_table,
                                                             rh_i_check_numbered_rows,
                                                             rh_i_check_listed_keys,
                                                             check_later_ends};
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
    rh_i_edge_table edges = {.table = table,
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
