/* Writing input files, reading them as a graph, and showing that graph as text. */
#ifndef TESTS_INGEST_READING_H
#define TESTS_INGEST_READING_H

#include "base/buffer.h"
#include "ingest/input.h"
#include "support/harness.h"
#include "util/random.h"

/* What the latest read gave. */
extern rh_i_input_graph graph;
extern rh_i_buffer notices;

/* The limit on memory, which each test starts with at 64 MiB. */
extern size_t memory_limit;

/* Give each test an empty current folder, and check that it leaves no descriptor open. */
void add_reading_fixture(TCase *tests);

/* Write a file, and the folders above it. One whose name ends in .gz is gzipped. */
void put_bytes(const char *name, const void *data, size_t size);
void put_text(const char *name, const char *text);

/* Append to text. */
#define say(text, ...) assert_ok(rh_i_buffer_print(text, __VA_ARGS__))

/* Add the words of a command line, divided by spaces, to input, and destroy it. Then read every
 * array of the graph, which is empty or has been read before. */
rh_status read_more(rh_i_input *input, const char *words);

/* The same from nothing. */
rh_status read_graph(const char *words);

/* The graph as in "node 2 [a b] x:int64=1,2 3,4 {train 0}; node__to__node 0>1 w:float64=0.5". */
const char *show_graph(void);

void assert_notice(const char *text);

/* One line of a table of cases: up to three files named a, b and c, how they are read, and either
 * the graph or "!" and a part of the error. A part of a notice may follow,
 * after "?" if it is a warning. No other case may give a warning. */
typedef struct reading_case {
    const char *words;
    const char *files[3];
    const char *result;
    const char *notice;
} reading_case;

void check_case(const reading_case *example);

#define TEST_EACH(name, cases)                                                                     \
    START_TEST(name)                                                                               \
    {                                                                                              \
        check_case(&(cases)[_i]);                                                                  \
    }                                                                                              \
    END_TEST

static inline int pick(rh_i_random *random, size_t count)
{
    return (int)rh_i_random_below(random, count);
}

#define PICK(random, choices) ((choices)[pick(random, RH_I_COUNT_OF(choices))])

#endif
