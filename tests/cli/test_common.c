/* Lists and numbers, as users type and save them. */
#include <stdio.h>

#include "cli/common/list.h"
#include "cli/common/number.h"
#include "support/harness.h"

/* A literal, which may hold zeros, and its length. */
#define BYTES(literal) literal, sizeof(literal) - 1
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static const int64_t BIG = (INT64_C(1) << 53) + 1;

static rh_status parse_file(cli_parser *parse, const char *bytes, size_t size, cli_list *list)
{
    FILE *file = fopen(test_path("list"), "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    fclose(file);
    char argument[4096];
    snprintf(argument, sizeof argument, "@%s", test_path("list"));
    return parse(NULL, argument, list);
}

static const struct {
    const char *bytes;
    size_t size;
} spellings[] = {
    {BYTES("7,-1,1000")},
    {BYTES("7\n-1\n1000\n")},
    {BYTES("7\r\n-1\r\n\r\n1000\r\n")},
    {BYTES("7\r-1\r1000")},
    {BYTES(" 7; -1;\t1000;;")},
    {BYTES("\xef\xbb\xbf"
           "7 -1 1000")},
    {BYTES("\xff\xfe"
           "7\0,\0-\0001\0,\0001\0e\0003\0")},
    {BYTES("Seeds of caf\xe9\n\nid\n# from 2024\n\"7\"\n-1.0\n1.000000000000000000e+03\n")},
};

START_TEST(a_list_reads_alike_however_it_was_saved)
{
    cli_list list = {0};
    assert_ok(parse_file(cli_parse_integers, spellings[_i].bytes, spellings[_i].size, &list));
    ck_assert_uint_eq(list.count, 3);
    ck_assert_mem_eq(list.values, ((int64_t[]){7, -1, 1000}), 3 * sizeof(int64_t));
    cli_list_free(&list);
}
END_TEST

static const struct {
    cli_parser *parse;
    const char *bytes;
    size_t size;
    const char *message;
} refusals[] = {
    {cli_parse_integers, BYTES("1\n2\nx3\n"), "line 3: 'x3' is not a whole number"},
    {cli_parse_integers, BYTES("1.5"), "'1.5' is not a whole number"},
    {cli_parse_integers, BYTES("9223372036854775808"), "is not a whole number of 64 bits"},
    {cli_parse_integers, BYTES("1,,2"), "follows an empty item"},
    {cli_parse_integers, BYTES("0,5\n1,6\n"), "line 2: '1,6' is in a table"},
    {cli_parse_integers, BYTES("\x93NUMPY\1\0v\0"), "is not a text file"},
    {cli_parse_names, BYTES("\"open"), "lacks its closing quote"},
    {cli_parse_numbers, BYTES("9007199254740993,0.5"), "'9007199254740993' would be rounded"},
    {cli_parse_numbers, BYTES("0.5,9007199254740993"), "'9007199254740993' would be rounded"},
    {cli_parse_numbers, BYTES("9223372036854775809"), "'9223372036854775809' would be rounded"},
    {cli_parse_numbers, BYTES("18446744073709551615"), "would be rounded"},
    {cli_parse_numbers, BYTES("1,nan"), "'nan' is not a number"},
    {cli_parse_numbers, BYTES("time\nNaN\n1"), "line 2: 'NaN' is not a number"},
    {cli_parse_integers, BYTES("1\n#REF!\n2"), "line 2: '#REF!' is not a whole number"},
    {cli_parse_integers, BYTES("\xef\xbc\x95\n1"), "line 1: "},
    {cli_parse_integers, BYTES("id\n"), "holds no items"},
    {cli_parse_seeds, BYTES("1:2,3"), "'3' is a node among links"},
    {cli_parse_seeds, BYTES("3,1:2"), "'1:2' is a link among nodes"},
    {cli_parse_seeds, BYTES("1:2:3"), "'2:3' is not a whole number"},
};

START_TEST(a_bad_list_is_refused_with_its_cause)
{
    cli_list list = {0};
    ck_assert_int_eq(parse_file(refusals[_i].parse, refusals[_i].bytes, refusals[_i].size, &list),
                     RH_ERR_FORMAT);
    ck_assert_msg(strstr(cli_message(), refusals[_i].message), "got: %s", cli_message());
    cli_list_free(&list);
}
END_TEST

START_TEST(items_keep_their_values)
{
    cli_list list = {0};
    assert_ok(cli_parse_numbers(NULL, "9007199254740993,-9223372036854775808", &list));
    ck_assert(list.values[0] == BIG && list.values[1] == INT64_MIN && !list.reals);
    assert_ok(cli_parse_numbers(NULL, "2,.25,3", &list));
    ck_assert_mem_eq(list.reals, ((double[]){2, 0.25, 3}), 3 * sizeof(double));
    assert_ok(cli_parse_seeds(NULL, "1:2,9007199254740993:4", &list));
    ck_assert(list.count == 2 && list.values[1] == BIG && list.targets[1] == 4);
    assert_ok(cli_parse_names(NULL, "New York, \"a,\"\"b\"\"\",007", &list));
    ck_assert_uint_eq(list.count, 3);
    ck_assert_str_eq(list.items[0], "New York");
    ck_assert_str_eq(list.items[1], "a,\"b\"");
    ck_assert_str_eq(list.items[2], "007");
    assert_ok(cli_parse_seeds(NULL, "", &list));
    ck_assert(list.items && list.count == 0);
    cli_list_free(&list);
}
END_TEST

START_TEST(sizes_take_binary_units)
{
    size_t size = 0;
    assert_ok(cli_parse_size(NULL, "512M", &size));
    ck_assert_uint_eq(size, 512 << 20);
    assert_ok(cli_parse_size(NULL, "1.5GiB", &size));
    ck_assert_uint_eq(size, 3 << 29);
    const char *bad[] = {"", "-1", "M", "5X", "1e30"};
    for (int i = 0; i < COUNT(bad); i++)
        ck_assert_int_eq(cli_parse_size(NULL, bad[i], &size), RH_ERR_ARGUMENT);
}
END_TEST

START_TEST(numbers_are_printed_for_people)
{
    ck_assert_str_eq(cli_format_count(-123456).text, "-123,456");
    ck_assert_str_eq(cli_format_bytes(1536).text, "1.5 KiB");
    ck_assert_str_eq(cli_format_duration(185).text, "3 min 05 s");
    ck_assert_str_eq(cli_format_element(RH_FLOAT32, &(float){0.1F}).text, "0.1");
    ck_assert_str_eq(cli_format_element(RH_FLOAT32, &(float){16777215}).text, "16777215");
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_list_reads_alike_however_it_was_saved, 0, COUNT(spellings));
    tcase_add_loop_test(tests, a_bad_list_is_refused_with_its_cause, 0, COUNT(refusals));
    tcase_add_test(tests, items_keep_their_values);
    tcase_add_test(tests, sizes_take_binary_units);
    tcase_add_test(tests, numbers_are_printed_for_people);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
