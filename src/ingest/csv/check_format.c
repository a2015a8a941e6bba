/* Telling a list of edges from other formats, by its first lines. */
#include <math.h>
#include <regex.h>
#include <stdlib.h>

#include "ingest/csv/verdict.h"

/* A text format that would parse as a table. */
typedef struct other_format {
    const char *name;
    const char *advice; /* How to get its graph read. */
    bool is_in_rows;    /* The pattern is for the first rows of data, and not the file's start. */
    const char *pattern;
} other_format;

enum { HEAD_BYTES = 1 << 14 };

#define LINE "(^|\n) ?"
#define CONVERT "write its edges one on each line, as NetworkX's write_edgelist() does"
#define FROM_ONE "where it ends in a list of edges, read that with --skip-lines and --first-id 1"
#define ONE_A_LINE "write one edge on each line"

/* The patterns see lower case, and a single space for each run of blanks. */
static const other_format formats[] = {
    {"XML, such as GraphML or GEXF", CONVERT, false,
     "^ ?<(\\?xml|graphml|gexf|!doctype|html)[ >\n]"},
    {"JSON, JSON lines or a Python literal", "write it as CSV", false,
     "^ ?(\\{[ \n]*[\"']|\\{ ?[0-9]+ ?:|\\[[ \n]*([{\"]|[[(][ \n]*[-0-9\"'])|[{[] ?\n)"},
    {"pairs in brackets, as in JSON lines", "write them without the brackets", true,
     "^ ?[[(][^])\n]*[^])\n ][, ]+[^])\n, ][^])\n]*[])],? ?\n"},
    {"RDF in Turtle", "write it as a table of triples", false,
     "^ ?(@prefix |@base |prefix [a-z]*: ?<)"},
    {"N-Triples",
     "where it has no literals, --source 1 --target 3 --edge-columns relation=2 reads it", false,
     "^ ?(<[^>\n]*>|_:[^ \n]+) <[^>\n]*> [^\n]*\\. ?\n"},
    {"Graphviz DOT", CONVERT, false,
     LINE "(strict )?(di)?graph( [^ \n{,]+| \"[^\"\n]*\")?[ \n]*\\{( |\n|[^\n]*(->|--))"},
    {"GML", CONVERT, false, LINE "graph[ \n]*\\[( |\n)"},
    {"a Pajek network", FROM_ONE, false, LINE "\\*(vertices [0-9]|(arcs|edges)(list)? ?\n)"},
    {"UCINET's DL", FROM_ONE, false, "^ ?dl[ ,\n]+(n[rcm]?[ =]+[0-9]|format ?=)"},
    {"a LEDA graph", CONVERT, false, "^ ?leda\\.graph"},
    {"DIMACS", "its lines of edges alone are read with --source 2 --target 3 --first-id 1", false,
     "^(c( [^\n]*)?\n)*p (edges?|col|sp|max|min|asn|tw|td|ds|mat) [0-9]+ [0-9]+ ?\n"},
    {"DIMACS", "pass --source 2 --target 3 --first-id 1", true,
     "^(e [0-9]+ [0-9]+( [-0-9.]+)? ?\n){3}(e [^\n]*\n)*$|^(a [0-9]+ [0-9]+ [-0-9.]+ ?\n){3}(a "
     "[^\n]*\n)*$"},
    {"gSpan's lists of vertices and edges", ONE_A_LINE, false, "^t [#0-9][^\n]*\nv [0-9]"},
    {"the Trivial Graph Format", "--skip-lines passes its nodes and its #", false,
     "^[0-9]+ [a-z\"][^\n]*\n([0-9][^\n]*\n)*# ?\n[0-9]+ [0-9]"},
    {"GDF, VNA or Tulip", CONVERT, false, "^ ?(nodedef>|\\*(node|tie) data|\\(tlp )"},
    {"ARFF", "write it as CSV", false, "^ ?@relation "},
    {"Cypher", CONVERT, false, "^ ?(create|merge) ?\\([a-z0-9_]*[ :]"},
    {"libsvm's INDEX:VALUE pairs",
     "save the matrix with SciPy, and give it as --node-attr or --edges", true,
     "^ ?[-+0-9.]+( (qid|[0-9]+):[-+0-9.e]+)+ ?(#[^\n]*)?\n"},
    {"an adjacency list", ONE_A_LINE, true, "^ ?[^ ,;\n]+ ?:( [^\n]*)?\n ?[^ ,;\n]+ ?:[ \n]"},
};

/* Copy the first whole lines as the patterns see them, less blank ones and comments at the start.
 */
static void copy_head(rh_i_bytes text, char *head)
{
    size_t size = 0;
    size_t lines_end = 0;
    bool is_comment = false;
    for (size_t i = 0; i <= text.size && size < HEAD_BYTES; i++) {
        char c = i == text.size || text.data[i] == '\r' ? '\n'
                 : text.data[i] == '\t'                 ? ' '
                                                        : text.data[i];
        is_comment = c != '\n' && (is_comment || (size == 0 && (c == '#' || c == '%')));
        if (is_comment || (c == '\n' && size == lines_end) ||
            (c == ' ' && size > 0 && head[size - 1] == ' '))
            continue;
        head[size++] = c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : (signed char)c > 0 ? c : '_';
        lines_end = c == '\n' ? size : lines_end;
    }
    head[lines_end > 0 ? lines_end : size] = 0;
}

/* The format of a file, or NULL. */
static rh_status find_format(rh_i_bytes file, rh_i_bytes rows, const other_format **out)
{
    char(*heads)[HEAD_BYTES + 1] = rh_i_alloc(2, sizeof *heads);
    if (!heads)
        return RH_ERR_NOMEM;
    copy_head(file, heads[0]);
    copy_head(rows, heads[1]);
    *out = NULL;
    int code = REG_NOMATCH;
    for (size_t i = 0; code == REG_NOMATCH && i < RH_I_COUNT_OF(formats); i++) {
        regex_t pattern;
        if ((code = regcomp(&pattern, formats[i].pattern, REG_EXTENDED | REG_NOSUB)) != 0)
            break;
        code = regexec(&pattern, heads[formats[i].is_in_rows], 0, NULL, 0);
        *out = code == 0 ? &formats[i] : NULL;
        regfree(&pattern);
    }
    free(heads);
    return code == 0 || code == REG_NOMATCH
               ? RH_OK
               : rh_i_fail(RH_ERR_NOMEM, "out of memory while looking at the format");
}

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
    const other_format *format = NULL;
    rh_status status = find_format(file, rows, &format);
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
        (sample->columns == 3 && !is_matrix && rh_i_sample_at(sample, 0, 2).hash &&
         !(rh_i_sample_number(sample, 0, 2) <= 111)))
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
