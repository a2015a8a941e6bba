/* Telling a list of edges from other formats, by its first lines. */
#include <math.h>

#include "ingest/csv/other_formats.h"
#include "ingest/csv/verdict.h"

static bool is_ragged(const rh_i_sample *sample)
{
    return sample->rows > 1 && (sample->least_width != sample->first_width ||
                                sample->most_width != sample->first_width);
}

rh_status rh_i_csv_check_format(const rh_i_csv *table, rh_i_bytes file, rh_i_bytes rows)
{
    /* Some formats are a title above a plain list, whose ids from 1 an option has seen to. */
    if (rh_i_csv_has_given_ends(table) ||
        (table->sample.is_integer && !is_ragged(&table->sample) && rh_i_csv_has_origin(table)))
        return RH_OK;
    const rh_i_other_format *format = NULL;
    rh_status status = rh_i_other_format_find(file, rows, &format);
    if (status == RH_OK && format)
        return rh_i_verdict(
            table, RH_I_WRONG,
            "it is %s, and not a list of edges; %s. --source and --target read it as a table",
            format->name, format->advice);
    return status;
}

rh_status rh_i_csv_check_count_line(const rh_i_csv *table, int64_t rows)
{
    const rh_i_sample *sample = &table->sample;
    if (table->dialect.names || sample->rows < 2 || sample->columns > 3 || table->divider ||
        rh_i_csv_setting(table, RH_I_SKIP_LINES) || rh_i_csv_setting(table, RH_I_HEADER))
        return RH_OK;
    rh_i_column_stats sources = rh_i_sample_stats(sample, 0, 1);
    rh_i_column_stats targets = rh_i_sample_stats(sample, 1, 1);
    double edges = (double)rows - 1;
    bool is_matrix = sample->columns == 3 && rh_i_sample_number(sample, 0, 2) == edges;
    bool is_swapped = !is_matrix && rh_i_sample_number(sample, 0, 1) != edges &&
                      rh_i_sample_number(sample, 0, 0) == edges;
    double nodes = rh_i_sample_number(sample, 0, is_swapped);
    double stated = rh_i_sample_number(sample, 0, is_matrix ? 2 : !is_swapped);
    double from_zero = fmin(sources.min, targets.min) < 1;
    double least = fmax(sources.max, is_matrix ? -1 : targets.max) + from_zero;
    bool are_words = sources.numbers == 0 && targets.numbers == 0;
    if (!(nodes >= least && nodes > 1) || (!are_words && nodes > 2 * least) ||
        (is_matrix && !(rh_i_sample_number(sample, 0, 1) >= targets.max + from_zero)) ||
        (stated != edges && (stated * 2 != edges || stated <= nodes)) ||
        (sample->columns == 3 && !is_matrix && rh_i_sample_number(sample, 0, 2) > 111))
        return RH_OK;
    /* A path or a tree that is listed from its last node opens with such a row too. */
    bool may_be_edge = !is_matrix && !are_words && stated < nodes;
    bool is_path = may_be_edge && (rh_i_sample_number(sample, 1, 0) >= stated ||
                                   rh_i_sample_number(sample, 1, 1) >= stated || is_swapped);
    bool is_clear =
        is_matrix
            ? rows > 3 && (nodes == rh_i_sample_number(sample, 0, 1) || rows >= RH_I_MANY_ROWS)
            : are_words || (rows > 3 && (!may_be_edge || (rows >= RH_I_MANY_ROWS && !is_path)));
    return rh_i_verdict(
        table,
        is_clear   ? RH_I_WRONG
        : rows > 2 ? RH_I_DOUBTFUL
                   : RH_I_SURE,
        "its first row looks like the counts of nodes and edges, as above a list of "
        "edges, a METIS graph or a Matrix Market file with no banner; --skip-lines 1 "
        "passes it, and --skip-lines 0 keeps it as an edge");
}

const char *rh_i_ragged_format(const rh_i_csv *table)
{
    const rh_i_sample *sample = &table->sample;
    if (table->spec->role != RH_I_ROLE_EDGES || !is_ragged(sample) || sample->columns < 2)
        return "";
    if (rh_i_stem_length(table->label, ".sif"))
        return ". It is SIF with several targets on a line; write one triple on each";
    bool is_even = sample->least_width == sample->most_width;
    double nodes = rh_i_sample_number(sample, 0, 0);
    double edges = rh_i_sample_number(sample, 0, 1);
    bool may_be_metis = sample->is_integer && sample->first_width > 1 && sample->first_width < 5 &&
                        sample->rows - 1 <= nodes && sample->rows > 2;
    if (may_be_metis &&
        (sample->is_whole ? 2 * edges == (double)sample->later_fields ||
                                (!is_even && sample->first_width > 2 && sample->rows - 1 == nodes)
                          : !is_even))
        return ". It looks like a graph of METIS or Chaco, with a line of neighbours for each "
               "node; write one edge on each line";
    if (is_even && nodes >= 0 &&
        (sample->first_width == 1 || edges == sample->rows - 1 || !sample->is_whole ||
         (sample->columns > 2 && rh_i_sample_number(sample, 0, 2) == sample->rows - 1)))
        return ". Its first line looks like counts, as in OpenKE's train2id.txt or Matrix Market "
               "with no banner; --skip-lines 1 passes it";
    if (rh_i_sample_stats(sample, 0, 0).distinct == sample->rows &&
        (sample->most_width > 2 || sample->first_width > 2))
        return ". If it is an adjacency list, with the neighbours of a node on each line, write "
               "one edge on each";
    return "";
}
