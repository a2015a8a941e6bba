/* Whatever the ranks, parts, roles and ways of loading, a graph answers as the plain one does. */
#include "store/compare.h"

/* The layouts, ways of loading and round sizes rotate against one another and the parts. */
START_TEST(any_parts_open_on_any_ranks)
{
    static const size_t round_sizes[] = {0, 700, 0};
    int parts = _i;
    plain_graph *plain =
        plain_graph_create(parts % 2 ? PLAIN_HETERO : PLAIN_RANDOM, 60, 200, (uint64_t)parts);
    plain_graph_write(plain, test_path("graph"), parts, parts % 3 ? "random" : "range");
    for (int turn = 0; turn < 2; turn++) {
        int way = parts + turn + test_size();
        test_setup setup = {.layout = (test_layout)(2 * turn + (parts + test_size() / 2) % 2),
                            .storage_ranks = 1 + parts % (int)rh_i_max((size_t)test_size() - 1, 1),
                            .round_bytes = round_sizes[way % 3],
                            .load = way % 2 ? RH_LOAD_MAP : RH_LOAD_MEMORY,
                            .share = way % 5 == 0 ? RH_SHARE_HOST : RH_SHARE_RANK,
                            .replicate_structure = way % 4 == 1};
        test_on_graph(&setup, test_path("graph"), compare_everything, plain);
    }
    plain_graph_destroy(plain);
}
END_TEST

START_TEST(two_nodes_fit_in_four_parts)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 2, 3, 1);
    on_every_layout(plain, 4, "range", 0, compare_everything);
    plain_graph_destroy(plain);
}
END_TEST

START_TEST(as_many_edges_as_nodes_travel_in_rounds_smaller_than_a_row)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 9, 9, 2);
    on_every_layout(plain, 3, "random", 16, compare_lookups);
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, any_parts_open_on_any_ranks, 1, 8);
    tcase_add_test(tests, two_nodes_fit_in_four_parts);
    tcase_add_test(tests, as_many_edges_as_nodes_travel_in_rounds_smaller_than_a_row);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 2 3 4 5", add);
}
