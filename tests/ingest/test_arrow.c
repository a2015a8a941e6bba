/* Tables of typed columns, edges that dangle, and raw arrays. */
#include <stdlib.h>
#include <string.h>

#include "ingest/reading.h"
#include "ingest/streams.h"

#define ENDS "src=l=0,1,2 dst=l=1,2,0 "
#define RING "node 3; node__to__node 0>1 1>2 2>0"
#define LONG_KEY "longer-than-a-view-holds"

/* The files are tables as make_stream() takes them. */
static const reading_case typed[] = {
    {"--edges a", {"dst=c=1,2,0 src=I=0,1,2"}, RING, "a: 3 rows\n"},
    {"a", {"src=g=0,1,2 dst=u=1,2,0"}, RING, NULL},
    {"--edges a",
     {"src=vu=x," LONG_KEY ",007 dst=s>U=007,x,twelve-bytes"},
     "node 4 [x 007 " LONG_KEY " twelve-bytes]; node__to__node 0>1 2>0 1>3",
     NULL},
    {"--edges a --keys",
     {"src=l=-5,7 dst=L=18446744073709551615,7"},
     "node 3 [-5 18446744073709551615 7]; node__to__node 0>1 2>2",
     NULL},
    {"--edges a",
     {ENDS "a=c=-1,2,3 b=S=65535,0,1 c=f=0.5,_,inf d=b=1,0,1 e=L=18446744073709551615,0,1"},
     RING " a:int8=-1 2 3 b:uint16=65535 0 1 c:float32=0.5 nan inf d:bool=1 0 1 "
          "e:uint64=1.844674407370955e+19 0 1",
     NULL},
    {"--edges a",
     {ENDS "w=i=1,_,3 t=b=_,1,0"},
     RING " w:float64=1 nan 3 t:float64=nan 1 0",
     "1 missing value"},
    {"--edges a --fill w=-1",
     {ENDS "w=l=9007199254740993,_,3"},
     RING " w:int64=9007199254740993 -1 3",
     NULL},
    {"--edges a",
     {ENDS "t=tsn:UTC=1700000000000000001,_,-1 d=tdD=-3,0,9"},
     RING " t:int64=1700000000000000001 -9223372036854775808 -1 d:int64=-3 0 9",
     "stored as NaT"},
    {"--edges a",
     {ENDS "v=+w:2/f=1;2,_,5;_ w=+l/s=1;2,3;4,5;6 z=+L/g=7,8,9"},
     RING " v:float32=1,2 nan,nan 5,nan w:int16=1,2 3,4 5,6 z:float64=7 8 9",
     NULL},
    {"--edges a --edge-columns x=w,v",
     {ENDS "v=+w:2/f=1;2,3;4,5;6 w=i=7,8,9"},
     RING " x:float64=7,1,2 8,3,4 9,5,6",
     NULL},
    {"--edges a --text-columns n,r",
     {ENDS "n=i=10,9,_ r=f=0.1,2,0.1 s=u=p,q,r"},
     RING " n:int64=010 19 -1 r:int64=00.1 12 00.1",
     "skipped column 5 (s)"},
    {"--edges a --nodes b",
     {"src=u=x,y dst=u=y,x", "kind=c>vu=q,_,p id=U=y,x,z"},
     "node 3 [y x z] kind:int64=1q -1 0p; node__to__node 1>0 0>1",
     NULL},
    {"--edges a --node-attr x=b --node-set train=c",
     {"src=l=0 dst=l=1", "v=+l/f=1;2,3;4", "id=i=1"},
     "node 2 x:float32=1,2 3,4 {train 1}; node__to__node 0>1",
     NULL},
    {"--edges a",
     {"who=u=x,y relation=u=likes,knows whom=u=y,x"},
     "node 2 [x y]; node__to__node 0>1 1>0 relation:int64=1likes 0knows",
     NULL},
    {"--edges a", {"__index_level_0__=l=4,5,6 u=l=0,1,2 v=l=1,2,0"}, RING, "an index with no name"},
    {"--edges a --skip-columns p,q", {ENDS "p=d:9=1,2,3 q=+l/u=a,b;c,d"}, RING, NULL},
    {"--edges a,b,c",
     {"src=l=0 dst=l=1 w=n=_", "w=f=2 dst=l=2 src=l=1", "src=l=2 dst=l=0 w=n=_"},
     RING " w:float32=nan 2 nan",
     NULL},
    {"--edges a,b",
     {"src=u= dst=u= v=+l/f=", "src=U=x dst=c>u=y v=+w:2/f=1;2"},
     "node 2 [x y]; node__to__node 0>1 v:float32=1,2",
     NULL},
    {"--edges a", {"src=l= dst=l="}, "node 0; node__to__node", NULL},
    {"--edges a --nodes b --dangling drop",
     {"src=l=5,5,6,6 dst=g=_,6,9,5 w=i=1,2,3,4", "id=l=6,5"},
     "node 2 [6 5]; node__to__node 1>0 0>1 w:int32=2 4",
     "left out 2 of 4 edges"},

    {"--edges a",
     {ENDS "p=d:9=1,2,3"},
     "!column 3 (p) holds decimals, which cannot be stored as numbers; convert it, or leave",
     NULL},
    {"--edges a", {ENDS "p=+l/u=a,b,c"}, "!holds lists of text", NULL},
    {"--edges a", {"src=+l/l=1,2 dst=l=1,2"}, "!cannot be stored as ids", NULL},
    {"--edges a --list-columns s",
     {ENDS "s=u=a,b,c"},
     "!holds text, which cannot be stored as numbers",
     NULL},
    {"--edges a", {ENDS "v=+l/f=1;2,3;4,5"}, "!a, row 3: column 3 (v) has a list of 1", NULL},
    {"--edges a", {ENDS "w=l=1,9007199254740993,_"}, "!a, row 2: float64 would change", NULL},
    {"--edges a", {ENDS "w=L=18446744073709551615,1,_"}, "!only uint64 holds", NULL},
    {"--edges a", {"src=l=0,1,2 dst=l=1,2,_"}, "!a, row 3: the id in column 2 (dst) is null", NULL},
    {"--edges a",
     {"src=l=0,-1 dst=l=1,2"},
     "!row 2: '-1' in column 1 (src) is not a row number",
     NULL},
    {"--edges a", {"src=f=0,16777216 dst=l=1,2"}, "!may have been rounded", NULL},
    {"--edges a,b",
     {ENDS "t=tss:=1,2,3", ENDS "t=tsm:=1,2,3"},
     "!b: column 3 (t) holds times in ms, but times in s in a; write all shards with one",
     NULL},
    {"--edges a,b",
     {ENDS "v=i=1,2,3", ENDS "w=i=1,2,3"},
     "!b: its column 'w' is not in a; write",
     NULL},
    {"--edges a --nodes b",
     {"src=u=x dst=u=y", "id=u=x,y,x"},
     "!b, row 3: the node 'x' is repeated from b, row 1",
     NULL},
    {"--edges a --nodes b --dangling error",
     {"src=u=x,x dst=u=y,z", "id=u=x,y"},
     "!a, row 2: 'z' is not a key of 'node'; --dangling drop",
     NULL},
    {"--edges a --nodes b --dangling drop",
     {"src=u=x dst=u=y", "id=u=x,_"},
     "!give each row one",
     NULL},
    {"--edges a", {ENDS "fails=i=1,2,3"}, "!cannot read a: a page is damaged", NULL},
};

static const reading_case *current;
static int batch_rows;

static const char *open_table(void *user, const char *path, struct ArrowArrayStream *out)
{
    (void)user;
    *out = make_stream(current->files[*path - 'a'], batch_rows);
    return NULL;
}

static rh_i_input *new_input(void)
{
    rh_i_input *input = NULL;
    rh_i_input_graph_free(&graph);
    assert_ok(rh_i_input_create(&input));
    return input;
}

static void assert_result(rh_status status, const char *wanted)
{
    const char *got = status == RH_OK ? show_graph() : rh_last_error();
    ck_assert_msg(*wanted == '!' ? status != RH_OK && strstr(got, wanted + 1)
                                 : strcmp(got, wanted) == 0,
                  "gave   %.1000s\nwanted %.1000s", got, wanted);
    ck_assert_int_eq(unreleased, 0);
}

START_TEST(reads_typed_files)
{
    current = &typed[_i];
    put_text("a", "PAR1\x15");
    put_bytes("b", "ARROW1\0", 8);
    put_text("c", "\xff\xff\xff\xff");
    for (batch_rows = 1; batch_rows <= 4; batch_rows++) {
        rh_i_input *input = new_input();
        rh_i_input_set_opener(input, open_table, NULL);
        assert_result(read_more(input, current->words), current->result);
        if (current->notice)
            assert_notice(current->notice);
    }
}
END_TEST

static rh_status read_table(const char *table, int rows, const char *words)
{
    rh_i_input *input = new_input();
    struct ArrowArrayStream stream = make_stream(table, rows);
    assert_ok(rh_i_input_add_table(input, "t,*", &stream));
    ck_assert(!stream.release);
    return read_more(input, words);
}

START_TEST(reads_a_table_from_memory_once)
{
    assert_result(read_table(ENDS "t=tsu:=1,2,3", 2, "--edges t,*"), RING " t:int64=1 2 3");
    ck_assert_int_eq(graph.types[RH_EDGE][0]->attrs.items[0].array->time_unit,
                     RH_UNIT_MICROSECONDS);
    assert_result(read_table("src=l=0 dst=l=1", 2, "--edges t,* --edges t,*"), "!only once");
    put_text("a", "src,dst\n0,1\n");
    assert_result(read_table("src=l=0 dst=l=1", 2, "--edges a"), "!names the table 't,*'");
    assert_result(read_table("src=l=0 dst=l=1", 2, "--edges a --edges t,*"), "!all be text");
}
END_TEST

/* Enough rows for batches to straddle the groups in which cells are spilled. */
START_TEST(equals_the_same_table_as_text)
{
    static const char *const headings[] = {"src=u=", " dst=vu=", " w=l="};
    rh_i_buffer table = {0};
    rh_i_buffer text = {0};
    say(&text, "src,dst,w\n");
    for (int c = 0; c < 3; c++)
        for (int row = 0; row < 50000; row++) {
            int values[] = {row * 7 % 1009, row * 13 % 4001, row % 11 - 5};
            rh_i_buffer_print(&table, "%s%s%d", row ? "," : headings[c], c < 2 ? "k" : "",
                              values[c]);
            if (c == 0)
                rh_i_buffer_print(&text, "k%d,k%d,%d\n", values[0], values[1], values[2]);
        }
    put_text("a", text.data);
    assert_ok(read_graph("--edges a"));
    char *wanted = strdup(show_graph());
    assert_result(read_table(table.data, 9973, "--edges t,*"), wanted);
    free(wanted);
    rh_i_buffer_free(&table);
    rh_i_buffer_free(&text);
}
END_TEST

static const reading_case others[] = {
    {"--edges a --nodes b --dangling drop",
     {"src,dst,w\nx,y,1\nx,,2\nz,x,3\n", "id\ny\nx\n"},
     "node 2 [y x]; node__to__node 1>0 w:int64=1",
     "left out 2 of 3 edges"},
    {"--node-attr x=a --raw a=uint8:2x2", {"ABCD"}, "node 2 x:uint8=65,66 67,68", NULL},
    {"--node-attr x=./a --raw a=int16:-1", {"AABBCC"}, "node 3 x:int16=16705 16962 17219", NULL},
    {"--edges a --raw a=int8:-1x2", {"\1\2\2\3\3\1"}, "node 4; node__to__node 1>2 2>3 3>1", NULL},
    {"--node-attr x=a --raw a=uint8:3x2", {"ABCD"}, "!a has 4 bytes, but uint8:3x2 takes 6", NULL},
    {"--node-attr x=a --raw a=uint8:-1x3", {"ABCD"}, "!takes a multiple of 3", NULL},
    {"--node-attr x=a --raw a=uint8:2x", {"ABCD"}, "!--raw takes a type and shape", NULL},
    {"--node-attr x=a --raw a=uint8:-1", {"\x93NUMPY"}, "!has NumPy's header", NULL},
    {"--edges a --raw b=uint8:-1", {"0,1\n"}, "!matches no file", NULL},
    {"--edges a", {"PAR1\x15"}, "!use the rankhop command that pip installs", NULL},
};
TEST_EACH(reads_other_files, others)

static void add_tests(TCase *tests)
{
    add_reading_fixture(tests);
    tcase_add_loop_test(tests, reads_typed_files, 0, RH_I_COUNT_OF(typed));
    tcase_add_test(tests, reads_a_table_from_memory_once);
    tcase_add_test(tests, equals_the_same_table_as_text);
    tcase_add_loop_test(tests, reads_other_files, 0, RH_I_COUNT_OF(others));
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
