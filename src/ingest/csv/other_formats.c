#include "ingest/csv/other_formats.h"

#include <regex.h>
#include <stdlib.h>

enum { HEAD_BYTES = 1 << 14 };

#define LINE "(^|\n) ?"
#define CONVERT "write its edges one on each line, as NetworkX's write_edgelist() does"
#define FROM_ONE "where it ends in a list of edges, read that with --skip-lines and --first-id 1"
#define ONE_A_LINE "write one edge on each line"

/* The patterns see lower case, and a single space for each run of blanks. */
static const rh_i_other_format formats[] = {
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

rh_status rh_i_other_format_find(rh_i_bytes file, rh_i_bytes rows, const rh_i_other_format **out)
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
