/* Inputs larger than the memory allowed, pipes, and stated limits. */
#include <stdlib.h>
#include <unistd.h>

#include "ingest/reading.h"
#include "ingest/text/text.h"

static void put_repeated(const char *name, const char *before, const char *unit, size_t count,
                         const char *after)
{
    rh_i_buffer text = {0};
    say(&text, "%s", before);
    for (size_t i = 0; i < count; i++)
        rh_i_buffer_append(&text, unit, strlen(unit));
    say(&text, "%s", after);
    put_text(name, text.data);
    rh_i_buffer_free(&text);
}

START_TEST(merges_and_reverses_in_many_buckets)
{
    enum { NODES = 200, EDGES = 20000 };
    static bool seen[NODES][NODES];
    static int ends[2 * EDGES][3];
    rh_i_random random = {4};
    rh_i_buffer text = {0};
    rh_i_buffer weights = {0};
    int count = EDGES;
    for (int i = 0; i < EDGES; i++) {
        ends[i][0] = pick(&random, NODES);
        ends[i][1] = pick(&random, NODES);
        ends[i][2] = i;
        rh_i_buffer_print(&text, "%d %d %d\n", ends[i][0], ends[i][1], i);
        if (ends[i][0] != ends[i][1])
            memcpy(ends[count++], (int[]){ends[i][1], ends[i][0], i}, sizeof *ends);
    }
    put_text("a", text.data);
    text.size = 0;
    say(&text, "node %d; node__to__node", NODES);
    for (int i = 0; i < count; i++)
        if (!seen[ends[i][0]][ends[i][1]]) {
            seen[ends[i][0]][ends[i][1]] = true;
            rh_i_buffer_print(&text, " %d>%d", ends[i][0], ends[i][1]);
            rh_i_buffer_print(&weights, "%s%d", i ? " " : "", ends[i][2]);
        }
    say(&text, " column3:int64=%s", weights.data);
    memory_limit = 64 << 10;
    check_case(&(reading_case){.words = "a --undirected --merge-edges", .result = text.data});
    rh_i_buffer_free(&text);
    rh_i_buffer_free(&weights);
}
END_TEST

START_TEST(joins_a_table_larger_than_memory)
{
    enum { NODES = 10007, STRIDE = 7919 };
    rh_i_buffer text = {0};
    for (int i = 0; i < NODES; i++) {
        int id = i * STRIDE % NODES;
        rh_i_buffer_print(&text, "%d,%d,%d,%d\n", id, id, -id, 7);
    }
    put_text("a", text.data);
    text.size = 0;
    say(&text, "node %d x:int64=", NODES);
    for (int id = 0; id < NODES; id++)
        rh_i_buffer_print(&text, "%s%d,%d,7", id ? " " : "", id, -id);
    memory_limit = 64 << 10;
    check_case(&(reading_case){.words = "--nodes a --node-count 10007", .result = text.data});
    rh_i_buffer_free(&text);
}
END_TEST

static void put_names(int count)
{
    rh_i_buffer text = {0};
    say(&text, "id,name\n");
    for (int i = 0; i < count; i++)
        rh_i_buffer_print(&text, "%d,n%d\n", i, i);
    put_text("a", text.data);
    rh_i_buffer_free(&text);
}

/* The size that a refusal names must do, and a quarter of it must not. */
static void assert_advice_is_enough(const char *words)
{
    memory_limit = 1 << 20;
    assert_fails(read_graph(words), RH_ERR_LIMIT, "raise --memory to ");
    size_t advised = strtoul(strrchr(rh_last_error(), ' '), NULL, 10) << 20;
    memory_limit = advised / 4;
    assert_fails(read_graph(words), RH_ERR_LIMIT, "raise --memory to ");
    memory_limit = advised;
    assert_ok(read_graph(words));
}

START_TEST(keys_and_labels_are_bounded)
{
    put_names(300);
    check_case(&(reading_case){"--nodes a", {0}, "node 300", "its texts mostly differ"});
    put_names(70000);
    check_case(&(reading_case){"--nodes a", {0}, "node 70000", "too many or too long"});
    assert_fails(read_graph("--nodes a --text-columns name"), RH_ERR_FORMAT, "line 65538");
    assert_advice_is_enough("--edges a --source id");
    assert_advice_is_enough("--nodes a --keys --skip-columns name");
}
END_TEST

/* Words are numbered without a search, and integers with one, in the same run of numbers. */
START_TEST(words_and_integers_share_their_numbers)
{
    enum { KEYS = 3000, WORDS_FIRST = 1000 };
    rh_i_buffer text = {0};
    rh_i_buffer wanted = {0};
    say(&wanted, "node %d [", KEYS);
    for (int i = 0; i < 2 * KEYS; i++) {
        int key = i < KEYS ? i : (i * 7) % KEYS;
        const char *stem = key < WORDS_FIRST || key % 3 ? "k" : "";
        rh_i_buffer_print(&text, "%s%d%s", stem, key, i % 2 ? "\n" : ",");
        if (i < KEYS)
            rh_i_buffer_print(&wanted, "%s%d%s", stem, key,
                              i + 1 < KEYS ? " " : "]; node__to__node");
    }
    for (int i = 0; i < 2 * KEYS; i++)
        rh_i_buffer_print(&wanted, "%s%d", i % 2 ? ">" : " ", i < KEYS ? i : (i * 7) % KEYS);
    check_case(&(reading_case){.words = "a", .files = {text.data}, .result = wanted.data});
    rh_i_buffer_free(&text);
    rh_i_buffer_free(&wanted);
}
END_TEST

START_TEST(lines_columns_and_keys_have_limits)
{
    put_repeated("a", "0,1,a\n1,2,", "x", RH_I_MAX_LINE - 4, "\n2,0,b");
    check_case(&(reading_case){.words = "a", .result = "node 3; node__to__node 0>1 1>2 2>0"});
    put_repeated("a", "0,1,a\n1,2,", "x", RH_I_MAX_LINE, "\n");
    assert_fails(read_graph("a"), RH_ERR_LIMIT, "line 2: the line passes the limit of 4 MiB");
    put_repeated("a", "0,1\n1,\"2\n", "0,1\n", RH_I_MAX_LINE / 3, "");
    assert_fails(read_graph("a"), RH_ERR_FORMAT, "line 2: a quote opens here");
    put_repeated("a", "1", ",2", RH_I_MAX_COLUMNS - 1, "\n");
    assert_ok(read_graph("--node-attr x=a"));
    ck_assert_int_eq(graph.types[RH_NODE][0]->attrs.items[0].array->shape[0], RH_I_MAX_COLUMNS);
    assert_fails(read_graph("a"), RH_ERR_LIMIT, "4096 attributes; --edge-columns");
    put_repeated("a", "1", ",2", RH_I_MAX_COLUMNS, "\n");
    assert_fails(read_graph("--node-attr x=a"), RH_ERR_LIMIT, "limit of 65536 columns");
    put_repeated("a", "x,", "y", 4097, "\n");
    assert_fails(read_graph("a"), RH_ERR_LIMIT, "line 1: a key may have up to 4096 bytes");
}
END_TEST

START_TEST(a_late_fault_names_its_line)
{
    put_repeated("a.gz", "u,v,w\r\n", "0,1,2\r\n\r\n", 500000, "0,5,2\r\n");
    assert_fails(read_graph("a.gz --node-count 2"), RH_ERR_RANGE, "a.gz, line 1000002: the id 5");
    ck_assert_int_eq(truncate("a.gz", 2000), 0);
    assert_fails(read_graph("a.gz"), RH_ERR_FORMAT, "a.gz is a truncated gzip file");
    put_bytes("b",
              "\xff\xfe"
              "0\0,\0"
              "1\0\n",
              9);
    assert_fails(read_graph("b"), RH_ERR_FORMAT, "truncated or damaged UTF-16LE");
}
END_TEST

START_TEST(reads_a_pipe_and_a_folder_of_shards)
{
    const char *path = "node 3; node__to__node 0>1 1>2";
    int input = dup(STDIN_FILENO);
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], "0 1\n1 2\n", 8) == 8 &&
              dup2(ends[0], STDIN_FILENO) == 0);
    ck_assert(close(ends[0]) == 0 && close(ends[1]) == 0);
    check_case(&(reading_case){"--edges -", {0}, path, "standard input: 2 rows"});
    ck_assert(dup2(input, STDIN_FILENO) == 0 && close(input) == 0);

    put_text("day=1,2/part-9.csv", "0,1\n");
    put_text("day=1,2/part-10.csv.gz", "1,2\n");
    put_text("day=1,2/_SUCCESS", "done");
    put_text("day=1,2/.part-9.csv.crc", "junk");
    check_case(&(reading_case){.words = "--edges day=1,2", .result = path});
    assert_fails(read_graph("day=1,2"), RH_ERR_FORMAT, "name tables with --edges");
}
END_TEST

START_TEST(adds_to_a_graph_by_its_keys)
{
    rh_i_input *input = NULL;
    check_case(&(reading_case){"a",
                               {"x 7\n7 z\n", "id,w\nz,1\n7,2\nx,3\n", "q\n"},
                               "node 3 [x 7 z]; node__to__node 0>1 1>2",
                               NULL});
    assert_ok(rh_i_input_create(&input));
    assert_ok(read_more(input, "--nodes b"));
    ck_assert_str_eq(show_graph(), "node 3 [x 7 z] w:int64=3 2 1; node__to__node 0>1 1>2");
    assert_ok(rh_i_input_create(&input));
    assert_fails(read_more(input, "--nodes c"), RH_ERR_NOT_FOUND, "'q' is not a key");
}
END_TEST

static bool cancel(void *user, const rh_partition_event *event)
{
    (void)user;
    (void)event;
    return false;
}

START_TEST(stops_when_cancelled_or_unable_to_spill)
{
    rh_i_input *input = NULL;
    put_text("a", "0 1\n");
    assert_ok(rh_i_input_create(&input));
    assert_ok(rh_i_input_add_path(input, "a"));
    assert_fails(
        rh_i_input_resolve(input, &(rh_i_task){".", memory_limit, .callback = cancel}, &graph),
        RH_ERR_CANCELLED, "cancelled");
    assert_fails(rh_i_input_resolve(input, &(rh_i_task){"gone", .memory = memory_limit}, &graph),
                 RH_ERR_IO, "a temporary file in gone");
    rh_i_input_destroy(&input);
    put_text("b", "%%MatrixMarket matrix coordinate real general\n100000000 100000000 0\n");
    assert_fails(read_graph("--node-attr x=b"), RH_ERR_IO, "no space on the disk");
}
END_TEST

static void add_tests(TCase *tests)
{
    add_reading_fixture(tests);
    tcase_add_test(tests, merges_and_reverses_in_many_buckets);
    tcase_add_test(tests, joins_a_table_larger_than_memory);
    tcase_add_test(tests, keys_and_labels_are_bounded);
    tcase_add_test(tests, words_and_integers_share_their_numbers);
    tcase_add_test(tests, lines_columns_and_keys_have_limits);
    tcase_add_test(tests, a_late_fault_names_its_line);
    tcase_add_test(tests, reads_a_pipe_and_a_folder_of_shards);
    tcase_add_test(tests, adds_to_a_graph_by_its_keys);
    tcase_add_test(tests, stops_when_cancelled_or_unable_to_spill);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
