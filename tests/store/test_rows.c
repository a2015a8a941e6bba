/* The arithmetic under every lookup, at sizes that no test graph reaches. */
#include "api/ops.h"
#include "base/dtype.h"
#include "store/compare.h"
#include "store/graph/rows.h"
#include "store/route/route.h"

enum { ROWS = 41, WIDEST = 2100 };

/* Every width up to 140 bytes, and those around the longest that is copied in chunks. */
START_TEST(rows_of_any_width_are_copied_exactly)
{
    static unsigned char from[ROWS * WIDEST + 1], to[ROWS * WIDEST + 1], wanted[ROWS * WIDEST + 1];
    rh_i_random random = {1};
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)rh_i_random_bits(&random);
    uint64_t from_rows[ROWS / 2];
    uint32_t to_rows[ROWS / 2];
    for (uint32_t i = 0; i < ROWS / 2; i++) {
        from_rows[i] = ROWS - 1 - i * 7 % ROWS;
        to_rows[i] = 2 * i + 1;
    }
    for (size_t width = 0; width <= WIDEST; width = width == 140 ? 2040 : width + 1) {
        memset(to, 0, sizeof to);
        memset(wanted, 0, sizeof wanted);
        for (size_t i = 0; i < ROWS / 2; i++)
            for (size_t at = 0; at < width; at++)
                wanted[1 + to_rows[i] * width + at] = from[1 + from_rows[i] * width + at];
        rh_i_rows_copy(width, ROWS / 2, from + 1, (rh_i_ids){from_rows, true}, to + 1,
                       (rh_i_ids){to_rows, false});
        ck_assert_msg(memcmp(to, wanted, sizeof to) == 0, "rows of %zu bytes", width);
    }
}
END_TEST

/* Into an array that is written past the cache, or that is not aligned for it; as stored and as
 * doubles; scattered and gathered. */
START_TEST(a_thread_pool_moves_rows_into_a_large_array)
{
    enum { WIDTH = 100, COUNT = 1500, TO_COUNT = 30000 };
    rh_attr_info floats = {.dtype = RH_FLOAT32, .row_bytes = WIDTH * sizeof(float)};
    rh_attr_info doubles = {.dtype = RH_FLOAT64, .row_bytes = WIDTH * sizeof(double)};
    const rh_attr_info *form = _i == 2 ? &doubles : &floats;
    bool gathers = _i % 2;
    static float from[COUNT * WIDTH];
    static uint32_t reversed[COUNT];
    for (size_t i = 0; i < RH_I_COUNT_OF(from); i++)
        from[i] = (float)i + 1;
    for (uint32_t i = 0; i < COUNT; i++)
        reversed[i] = COUNT - 1 - i;
    char *memory = must_alloc(TO_COUNT, form->row_bytes);
    char *to = memory + (_i == 3 ? sizeof(float) : 0);
    rh_i_move move = {&floats, form, COUNT, from, .to = to, .to_count = TO_COUNT};
    *(gathers ? &move.from_rows : &move.to_rows) = (rh_i_ids){reversed, false};
    assert_ok(rh_i_thread_pool_create(3, &move.thread_pool));
    rh_i_rows_move(&move);
    bool same = rh_i_dtype_value(form->dtype, to, RH_I_COUNT_OF(from)) == 0;
    for (size_t i = 0; i < RH_I_COUNT_OF(from); i++)
        same &=
            rh_i_dtype_value(form->dtype, to, i) == from[reversed[i / WIDTH] * WIDTH + i % WIDTH];
    ck_assert(same);
    rh_i_thread_pool_destroy(&move.thread_pool);
    free(memory);
}
END_TEST

/* Rows past 2^32 in the second list, after an odd number of narrow ones. */
static const int64_t far_rows[2][3] = {{5, UINT32_MAX, 0},
                                       {7, INT64_C(1) << 32, RH_I_MAX_COUNT - 1}};

static rh_status plan_far_lists(void *user, rh_i_router *router)
{
    (void)user;
    for (int number = 0; number < 2; number++) {
        rh_i_address addresses[3];
        for (int i = 0; i < 3; i++)
            addresses[i] = rh_i_address_of(0, far_rows[number][i]);
        rh_i_item_list list = {&rh_i_op_rows, RH_I_NO_TYPE, 3, .addresses = addresses};
        assert_ok(rh_i_route(router, &list));
    }
    return RH_OK;
}

static rh_status note_far_rows(void *user, const rh_i_slice *slice)
{
    for (size_t i = 0; i < slice->count; i++)
        ((int64_t(*)[3])user)[slice->list][slice->items[i]] = (int64_t)rh_i_ids_at(slice->rows, i);
    return RH_OK;
}

START_TEST(a_router_keeps_rows_past_32_bits)
{
    static const rh_i_phase phase = {plan_far_lists, .work = note_far_rows};
    rh_world *world = test_world_create(&(test_setup){.layout = LAYOUT_COLLECTIVE});
    rh_builder *builder = NULL;
    rh_graph *graph = NULL;
    int64_t seen[2][3] = {{0}};
    assert_ok(rh_builder_create(world, &builder));
    assert_ok(rh_builder_put_ids(builder, RH_NODE, NULL, NULL, 0));
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    rh_i_exchange exchange = rh_i_graph_exchange(graph, (rh_i_signature){0}, &phase, 1, seen);
    assert_ok(rh_i_exchange_run_local(world, &exchange));
    ck_assert(memcmp(seen, far_rows, sizeof far_rows) == 0);
    rh_builder_destroy(&builder);
    assert_ok(rh_world_destroy(&world));

    rh_i_place last = rh_i_address_place(rh_i_address_of(RH_I_MAX_PARTS - 1, RH_I_MAX_COUNT - 1));
    ck_assert(last.part == RH_I_MAX_PARTS - 1 && last.row == RH_I_MAX_COUNT - 1);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, rows_of_any_width_are_copied_exactly);
    tcase_add_loop_test(tests, a_thread_pool_moves_rows_into_a_large_array, 0, 4);
    tcase_add_test(tests, a_router_keeps_rows_past_32_bits);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1", add);
}
