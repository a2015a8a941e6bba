/* What graphs of a test's size cannot reach: 64-bit ids, the ends of number ranges, damage. */
#include <math.h>
#include <stdlib.h>

#include "sample/draw.h"
#include "sample/pick.h"
#include "sample/state.h"
#include "support/harness.h"

static bool qualifies(rh_i_time_rule rule, rh_dtype dtype, long double seed, long double time)
{
    rh_i_time_range time_range = rh_i_time_range_of(&rule, dtype, seed);
    uint64_t time_key = dtype == RH_INT64    ? rh_i_time_key(dtype, &(int64_t){(int64_t)time}, 0)
                        : dtype == RH_UINT64 ? rh_i_time_key(dtype, &(uint64_t){(uint64_t)time}, 0)
                                             : rh_i_time_key(dtype, &(double){(double)time}, 0);
    return time_key >= time_range.first && time_key <= time_range.last;
}

static bool can_hold(rh_dtype dtype, long double value)
{
    if (dtype == RH_FLOAT64)
        return (double)value == value;
    long double least = dtype == RH_UINT64 ? 0 : -0x1p63L;
    return value == floorl(value) && value >= least && value < least + 0x1p64L;
}

START_TEST(time_ranges_agree_with_exact_comparison)
{
    static const long double values[] = {
        -INFINITY,   -0x1p63L,    -0x1p53L - 1, -2.5L,       -1,
        -0.0L,       0,           0.5L,         1,           3,
        0x1p53L,     0x1p53L + 1, 0x1p53L + 2,  0x1p63L - 1, 0x1p63L,
        0x1p64L - 1, INFINITY};
    static const rh_dtype dtypes[] = {RH_INT64, RH_UINT64, RH_FLOAT64};
    static const long double windows[] = {-1, 0, 1, 2.5L, 0x1p53L};
    const size_t count = RH_I_COUNT_OF(values);
    for (size_t i = 0; i < count * count * 3 * 2 * 5; i++) {
        long double seed = values[i % count];
        long double time = values[i / count % count];
        size_t form = i / count / count;
        rh_dtype dtype = dtypes[form % 3];
        rh_i_time_rule rule = {windows[form / 6], windows[form / 6] >= 0, .strict = form / 3 % 2};
        bool wanted = (rule.strict ? time < seed : time <= seed) &&
                      (!rule.windowed || time == seed || seed - time <= rule.window);
        if (can_hold(dtype, time) && qualifies(rule, dtype, seed, time) != wanted)
            ck_abort_msg("%s time %Lg, seed %Lg, window %Lg, strict %d", rh_dtype_name(dtype), time,
                         seed, rule.window, rule.strict);
    }
}
END_TEST

START_TEST(both_ways_of_picking_give_one_subset)
{
    static const size_t sizes[][2] = {{2, 1}, {64, 63}, {65, 64}, {1000, 999}, {200000, 40}};
    static uint64_t taken[200000 / 64 + 1];
    uint64_t searched[999];
    uint64_t marked[999];
    size_t n = sizes[_i][0];
    size_t k = sizes[_i][1];
    for (uint64_t key = 0; key < 20; key++) {
        rh_i_pick_few((rh_i_random){key}, n, k, searched);
        rh_i_pick_subset((rh_i_random){key}, n, k, taken, marked);
        ck_assert_mem_eq(searched, marked, k * sizeof *marked);
        size_t wrong = 0;
        for (size_t i = 0; i < k; i++)
            for (size_t j = 0; j <= i; j++)
                wrong += j < i ? marked[j] == marked[i] : marked[i] >= n;
        ck_assert_uint_eq(wrong, 0);
    }
}
END_TEST

/* Forms: ids that soon fit an indexed table, ids beyond 32 bits, and trees. */
START_TEST(nodes_are_numbered_as_they_appear)
{
    enum { COUNT = 4000 };
    static int64_t ids[COUNT], trees[COUNT], numbers[COUNT];
    int64_t stride = _i == 1 ? INT64_C(1) << 32 : 1;
    rh_i_random random = {7};
    for (size_t i = 0; i < COUNT; i++) {
        numbers[i] = ids[i] = (int64_t)rh_i_random_below(&random, 1500) * stride;
        trees[i] = _i == 2 ? (int64_t)rh_i_random_below(&random, 3) : 0;
    }
    rh_i_buffer list = {0};
    rh_i_buffer tree_list = {0};
    rh_i_id_map id_map = {0};
    rh_i_id_map_start(&id_map, 1501 * stride, &list, _i == 2 ? &tree_list : NULL);
    for (size_t done = 0, step = 1; done < COUNT; done += step, step *= 3)
        assert_ok(
            rh_i_id_map_add(&id_map, numbers + done, trees + done, rh_i_min(step, COUNT - done)));

    int64_t distinct = 0;
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++) {
        size_t first = 0;
        while (ids[first] != ids[i] || trees[first] != trees[i])
            first++;
        wrong += numbers[i] != (first == i ? distinct++ : numbers[first]);
        wrong += ((const rh_id *)list.data)[numbers[i]] != ids[i];
    }
    ck_assert_uint_eq(wrong, 0);
    ids[0] = 1500 * stride;
    numbers[0] = -1;
    assert_ok(rh_i_id_map_find(&id_map, ids, trees, COUNT));
    ck_assert_mem_eq(ids, numbers, sizeof ids);
    rh_i_id_map_free(&id_map);
    rh_i_buffer_free(&list);
    rh_i_buffer_free(&tree_list);
}
END_TEST

START_TEST(draws_carry_wide_ids_and_notice_damage)
{
    const uint64_t big = UINT64_C(1) << 40;
    uint64_t sources[] = {big + 1, 2, big + 3};
    uint64_t edge_ids[] = {big + 4, big + 5, 6};
    rh_i_draw draw = {.rule = {.fanout = 2, .max_edges = 3, .positions = true, .wide = true},
                      .edges = {.csc = {.offsets = (int64_t[]){0, 1, 3}},
                                .targets = {(uint64_t[]){big, 0}, true},
                                .sources = {sources, true},
                                .edge_ids = {edge_ids, true},
                                .source_count = 2 * big,
                                .edge_count = 2 * big},
                      .count = 2,
                      .rows = {(uint64_t[]){1, 0}, true}};
    rh_i_buffer scratch = {0};
    rh_i_buffer out = {0};
    assert_ok(rh_i_draw_edges(&draw, NULL, &scratch, &out, &(uint64_t){0}));
    const uint32_t degrees[] = {2, 1};
    const uint64_t records[] = {2, big + 5, 1, big + 3, 6, 2, big + 1, big + 4, 0};
    ck_assert_uint_eq(out.size, sizeof degrees + sizeof records);
    ck_assert_mem_eq(out.data, degrees, sizeof degrees);
    ck_assert_mem_eq(out.data + sizeof degrees, records, sizeof records);

    sources[1] = 2 * big;
    ck_assert_int_eq(rh_i_draw_edges(&draw, NULL, &scratch, &out, &(uint64_t){0}), RH_ERR_FORMAT);
    sources[1] = 2;
    edge_ids[0] = 2 * big;
    ck_assert_int_eq(rh_i_draw_edges(&draw, NULL, &scratch, &out, &(uint64_t){0}), RH_ERR_FORMAT);
    rh_i_buffer_free(&scratch);
    rh_i_buffer_free(&out);
}
END_TEST

static rh_status count_or_fail(void *user, int thread, size_t task)
{
    int *runs = user;
    runs[task] += thread < 4;
    return task >= 900 ? rh_i_fail(RH_ERR_RANGE, "task %zu", task) : RH_OK;
}

START_TEST(a_thread_pool_runs_each_task_once_and_reports_the_first_failure)
{
    static int runs[1000];
    rh_i_thread_pool *thread_pool = NULL;
    assert_ok(rh_i_thread_pool_create(4, &thread_pool));
    for (int i = 0; i < 50; i++) {
        assert_ok(rh_i_thread_pool_run(thread_pool, count_or_fail, runs, 900));
        assert_fails(rh_i_thread_pool_run(thread_pool, count_or_fail, runs, 1000), RH_ERR_RANGE,
                     "task 900");
    }
    rh_i_thread_pool_destroy(&thread_pool);
    int right = 0;
    for (int i = 0; i < 900; i++)
        right += runs[i] == 100;
    ck_assert_int_eq(right, 900);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, time_ranges_agree_with_exact_comparison);
    tcase_add_loop_test(tests, both_ways_of_picking_give_one_subset, 0, 5);
    tcase_add_loop_test(tests, nodes_are_numbered_as_they_appear, 0, 3);
    tcase_add_test(tests, draws_carry_wide_ids_and_notice_damage);
    tcase_add_test(tests, a_thread_pool_runs_each_task_once_and_reports_the_first_failure);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
