/* Random graphs and values, written in every spelling, must read back the same. */
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ingest/reading.h"
#include "ingest/text/value.h"

enum { GRAPHS = 200, MOST_NODES = 30, VALUES = 100000, LATEST = 2000000000 };

static const char *const time_formats[] = {
    "%Y-%m-%d %H:%M:%S",      "%Y-%m-%dT%H:%M:%SZ",   "%Y/%m/%d %H:%M:%S +00:00",
    "%d.%m.%Y %H:%M:%S",      "%d %b %Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y %H:%M:%S UTC", "%a %b %e %H:%M:%S %Y", "%Y%m%dT%H%M%S",
    "%d-%b-%Y %H:%M:%S",      "%d/%m/%Y %H:%M:%S",    "%m/%d/%Y %I:%M:%S%p"};

static void write_time(char *out, size_t size, const char *format, int64_t seconds)
{
    struct tm parts;
    strftime(out, size, format, gmtime_r(&(time_t){seconds}, &parts));
}

typedef struct spelling {
    rh_i_random *random;
    const char *separator, *line_end, *id_format, *time_format, *encoding;
    bool quotes_all, has_header, has_index, has_decimal_comma, is_keyed;
    rh_i_buffer text;
    int column;
} spelling;

static spelling pick_spelling(rh_i_random *random)
{
    static const char *const separators[] = {",", ";", "\t", " ", "   ", ", ", "|"};
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    static const char *const id_formats[] = {"%.0f", "%.1f", "%.18e", "%03.0f", "né %.0f"};
    static const char *const encodings[] = {"UTF-8", "UTF-16", "UTF-16BE", "UTF-32", "LATIN1"};
    spelling how = {.random = random};
    how.separator = PICK(random, separators);
    how.line_end = PICK(random, line_ends);
    how.id_format = PICK(random, id_formats);
    how.time_format = PICK(random, time_formats);
    how.encoding = PICK(random, encodings);
    how.quotes_all = pick(random, 4) == 0;
    how.has_header = pick(random, 3) > 0;
    how.has_index = how.has_header && pick(random, 3) == 0;
    how.has_decimal_comma = pick(random, 3) == 0;
    how.is_keyed = *how.id_format == 'n';
    return how;
}

static void put_field(spelling *how, const char *text)
{
    bool is_quoted =
        how->quotes_all || strchr(text, *how->separator) || (!*text && *how->separator == ' ');
    rh_i_buffer_print(&how->text, is_quoted ? "%s\"%s\"" : "%s%s",
                      how->column++ ? how->separator : "", text);
}

static void put_number(spelling *how, const char *format, double value)
{
    char text[64];
    snprintf(text, sizeof text, format, value);
    if (how->has_decimal_comma && strchr(text, '.'))
        *strchr(text, '.') = ',';
    put_field(how, text);
}

static void end_line(spelling *how)
{
    static const char *const extras[] = {"", " ", "# a note, \"with; marks", "% note"};
    how->column = 0;
    rh_i_buffer_print(&how->text, "%s", how->line_end);
    if (pick(how->random, 10) == 0)
        rh_i_buffer_print(&how->text, "%s%s", PICK(how->random, extras), how->line_end);
}

static void put_header(spelling *how, const char *const *names)
{
    if (strcmp(how->encoding, "UTF-8") == 0 && pick(how->random, 2))
        say(&how->text, "\xef\xbb\xbf");
    if (!how->has_header)
        return;
    if (pick(how->random, 3) == 0)
        say(&how->text, "Exported from the warehouse last night%s%s", how->line_end, how->line_end);
    if (how->has_index)
        put_field(how, "");
    for (; *names; names++)
        put_field(how, *names);
    end_line(how);
}

static void save(spelling *how, const char *name)
{
    iconv_t encoder = iconv_open(how->encoding, "UTF-8");
    size_t room = 4 * how->text.size + 8;
    char *encoded = malloc(room);
    char *in = how->text.data;
    char *out = encoded;
    ck_assert(iconv(encoder, &in, &how->text.size, &out, &room) == 0);
    put_bytes(name, encoded, (size_t)(out - encoded));
    iconv_close(encoder);
    free(encoded);
    rh_i_buffer_free(&how->text);
}

/* Write the nodes in a random order, and give each its row: its id, or its place if it is a key. */
static void write_nodes(spelling *how, int count, int *rows, rh_i_buffer *wanted)
{
    static const char *const labels[] = {"café", "tea, hot"};
    int order[MOST_NODES] = {0};
    int nodes[MOST_NODES];
    for (int i = 0; i < count; i++) {
        int j = pick(how->random, (size_t)i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    put_header(how, (const char *const[]){"Node_ID", "X", "Y", NULL});
    for (int i = 0; i < count; i++) {
        rows[order[i]] = how->is_keyed ? i : order[i];
        nodes[rows[order[i]]] = order[i];
        if (how->has_index)
            put_number(how, "%.0f", i);
        put_number(how, how->id_format, order[i]);
        put_number(how, "%.2f", order[i] - 2.25);
        put_field(how, labels[order[i] % 2]);
        end_line(how);
    }
    save(how, "nodes.txt");
    say(wanted, "node %d", count);
    for (int i = 0; how->is_keyed && i < count; i++)
        rh_i_buffer_print(wanted, "%sné %d%s", i ? " " : " [", nodes[i], i + 1 < count ? "" : "]");
    for (int i = 0; i < count; i++)
        rh_i_buffer_print(wanted, "%s%g", i ? " " : " x:float64=", nodes[i] - 2.25);
    for (int i = 0; i < count; i++)
        rh_i_buffer_print(wanted, "%s%d%s", i ? " " : " y:int64=", nodes[i] % 2,
                          labels[nodes[i] % 2]);
}

static void write_edges(spelling *how, int nodes, const int *rows, int count, rh_i_buffer *wanted)
{
    static const char *const headers[][5] = {{"source", "target", "w", "t", NULL},
                                             {"SRC", "DST", "W", "T", NULL},
                                             {"From Node", "To Node", "w", "t", NULL}};
    rh_i_buffer weights = {0};
    rh_i_buffer times = {0};
    put_header(how, PICK(how->random, headers));
    say(wanted, "; node__to__node");
    for (int i = 0; i < count; i++) {
        int source = pick(how->random, (size_t)nodes);
        int target = pick(how->random, (size_t)nodes);
        double weight = rh_i_random_unit(how->random) * 2000 - 1000;
        /* The first falls on the 14th, which settles the order of day and month. */
        int64_t seconds = i ? pick(how->random, LATEST) : 1700000000;
        char time[64];
        write_time(time, sizeof time, how->time_format, seconds);
        if (how->has_index)
            put_number(how, "%.0f", i);
        put_number(how, how->id_format, source);
        put_number(how, how->id_format, target);
        put_number(how, "%.17g", weight);
        put_field(how, time);
        end_line(how);
        rh_i_buffer_print(wanted, " %d>%d", rows[source], rows[target]);
        rh_i_buffer_print(&weights, "%s%.16g", i ? " " : "", weight);
        rh_i_buffer_print(&times, "%s%" PRId64, i ? " " : "", seconds);
    }
    say(wanted, " w:float64=%s t:int64=%s", weights.data, times.data);
    rh_i_buffer_free(&weights);
    rh_i_buffer_free(&times);
}

/* The last few graphs span several windows of text and groups of cells. */
START_TEST(a_graph_reads_back_from_any_spelling)
{
    rh_i_random random = {rh_i_subkey(1, (uint64_t)_i)};
    spelling how = pick_spelling(&random);
    int nodes = 2 + pick(&random, MOST_NODES - 2);
    int rows[MOST_NODES];
    rh_i_buffer wanted = {0};
    bool is_packed = pick(&random, 2);
    write_nodes(&how, nodes, rows, &wanted);
    write_edges(&how, nodes, rows, _i < GRAPHS - 2 ? 1 + pick(&random, 60) : 100000, &wanted);
    save(&how, is_packed ? "edges.gz" : "edges");

    char words[128];
    snprintf(words, sizeof words, "--nodes nodes.txt --edges edges%s %s", is_packed ? ".gz" : "",
             how.has_header ? "" : "--edge-columns w=3 --edge-columns t=4");
    check_case(&(reading_case){.words = words, .result = wanted.data});
    rh_i_buffer_free(&wanted);
}
END_TEST

static rh_i_value read_value(const char *text, rh_i_style style)
{
    return rh_i_value_read((rh_i_bytes){text, strlen(text)}, &style);
}

START_TEST(reals_round_as_strtod_does)
{
    static const char *const formats[] = {"%.17g", "%.18e", "%.6f", "%.25f", "%.9E", "%.16e"};
    rh_i_random random = {2};
    for (int i = 0; i < VALUES; i++) {
        char text[400];
        double real = ldexp(rh_i_random_unit(&random) - 0.5,
                            i % 50 ? pick(&random, 120) - 60 : pick(&random, 2000) - 1070);
        snprintf(text, sizeof text, PICK(&random, formats), real);
        rh_i_value value = read_value(text, (rh_i_style){.mark = '.'});
        if (value.kind != RH_I_NUMBER ||
            (value.is_real ? value.real : (double)value.integer) != strtod(text, NULL))
            ck_abort_msg("%s gave %.17g", text, value.real);
    }
}
END_TEST

START_TEST(times_agree_with_the_c_library)
{
    rh_i_random random = {3};
    for (int i = 0; i < VALUES; i++) {
        char text[64];
        const char *format = PICK(&random, time_formats);
        int64_t seconds = (int64_t)rh_i_random_below(&random, 20000000000) - 10000000000;
        write_time(text, sizeof text, format, seconds);
        rh_i_value value = read_value(text, (rh_i_style){.first = format[1] == 'm' ? 'm' : 'd'});
        if (value.kind != RH_I_TIME || value.integer != seconds)
            ck_abort_msg("%s gave %" PRId64 ", not %" PRId64, text, value.integer, seconds);
    }
}
END_TEST

START_TEST(odd_values_are_read_or_left_as_words)
{
    static const struct {
        const char *text;
        double value;
    } known[] = {{"+5", 5},
                 {"\xe2\x88\x92"
                  "2.5",
                  -2.5},
                 {"1 234,5", 1234.5},
                 {"1'234'567", 1234567},
                 {"-Inf", -INFINITY},
                 {"5.", 5},
                 {"1e-400", 0},
                 {"1970-01-01T01:30+01:30", 0},
                 {"1970-01-01 12:00 AM", 0},
                 {"Jan 2nd, 1970", 86400},
                 {"2-Jan-70", 86400},
                 {"Thu Jan 01 00:00:00 -0100 1970", 3600},
                 {"1969-12-31 23:59:59.5", -0.5}};
    static const char *const words[] = {"1e",
                                        "e5",
                                        "1.2.3",
                                        "12,34,567",
                                        "0x10",
                                        "1e400",
                                        "--1",
                                        "9223372036854775808",
                                        "2023-02-29",
                                        "2024-13-01",
                                        "10:30",
                                        "2024-01-01 25:00",
                                        "2024-01-01 10:00 EST",
                                        "May",
                                        "1-2-3"};
    for (size_t i = 0; i < RH_I_COUNT_OF(known); i++) {
        rh_i_value value = read_value(known[i].text, (rh_i_style){0});
        ck_assert_msg(value.kind != RH_I_WORDS &&
                          (value.is_real ? value.real : (double)value.integer) == known[i].value,
                      "%s", known[i].text);
    }
    for (size_t i = 0; i < RH_I_COUNT_OF(words); i++)
        ck_assert_msg(read_value(words[i], (rh_i_style){0}).kind == RH_I_WORDS, "%s", words[i]);
}
END_TEST

static void add_tests(TCase *tests)
{
    add_reading_fixture(tests);
    tcase_add_loop_test(tests, a_graph_reads_back_from_any_spelling, 0, GRAPHS);
    tcase_add_test(tests, reals_round_as_strtod_does);
    tcase_add_test(tests, times_agree_with_the_c_library);
    tcase_add_test(tests, odd_values_are_read_or_left_as_words);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
