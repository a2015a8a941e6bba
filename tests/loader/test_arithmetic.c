/* Shuffling and dealing, on plain numbers. */
#include <stdlib.h>

#include "base/memory.h"
#include "loader/seed_list.h"
#include "support/harness.h"
#include "util/random.h"

enum { MOST_PARTS = 9, MOST_RANKS = 9, MOST_SEEDS = 12 };

START_TEST(a_shuffle_is_a_permutation)
{
    static const uint64_t counts[] = {1, 2, 3, 255, 256, 257, 511, 513, 70001};
    for (size_t i = 0; i < RH_I_COUNT_OF(counts); i++) {
        rh_i_shuffle shuffle = rh_i_shuffle_make(i, counts[i]);
        bool *hit = rh_i_alloc(counts[i], sizeof *hit);
        for (uint64_t index = 0; index < counts[i]; index++)
            hit[rh_i_shuffle_at(&shuffle, index)] = true;
        ck_assert_ptr_null(memchr(hit, false, counts[i]));
        free(hit);
    }
    rh_i_shuffle huge = rh_i_shuffle_make(1, UINT64_C(1) << 45);
    ck_assert_uint_gt(rh_i_shuffle_at(&huge, 0), UINT32_MAX);
    ck_assert_uint_lt(rh_i_shuffle_at(&huge, 0), huge.count);
}
END_TEST

START_TEST(every_order_is_equally_likely)
{
    enum { ORDERS = 24, EXPECTED = 500 };
    int seen[4 * 4 * 4] = {0};
    for (uint64_t key = 0; key < ORDERS * EXPECTED; key++) {
        rh_i_shuffle shuffle = rh_i_shuffle_make(key, 4);
        seen[rh_i_shuffle_at(&shuffle, 0) * 16 + rh_i_shuffle_at(&shuffle, 1) * 4 +
             rh_i_shuffle_at(&shuffle, 2)]++;
    }
    double chi_square = -ORDERS * EXPECTED;
    for (size_t order = 0; order < RH_I_COUNT_OF(seen); order++)
        chi_square += (double)seen[order] * seen[order] / EXPECTED;
    ck_assert_double_lt(chi_square, 49.7); /* 23 degrees of freedom, p = 0.001. */
}
END_TEST

/* Seed by seed: each to the first rank of its group that has room, and then the rest to any. */
static void deal_plainly(const rh_i_share *shares, int parts, int ranks,
                         int takers[MOST_PARTS][MOST_SEEDS])
{
    int groups = parts < ranks ? parts : ranks;
    size_t room[MOST_RANKS] = {0};
    for (int part = 0, next = 0; part < parts; part++)
        for (size_t seed = 0; seed < shares[part].count; seed++, next++) {
            room[next % ranks]++;
            takers[part][seed] = -1;
        }
    for (int anywhere = 0; anywhere < 2; anywhere++)
        for (int group = 0; group < groups; group++)
            for (int part = group; part < parts; part += groups)
                for (size_t seed = 0; seed < shares[part].count; seed++)
                    for (int rank = 0; rank < ranks && takers[part][seed] < 0; rank++)
                        if (room[rank] > 0 && (anywhere || rank % groups == group)) {
                            takers[part][seed] = rank;
                            room[rank]--;
                        }
}

START_TEST(shares_match_dealing_seed_by_seed)
{
    rh_i_random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        int parts = 1 + (int)rh_i_random_below(&random, MOST_PARTS);
        int ranks = 1 + (int)rh_i_random_below(&random, MOST_RANKS);
        rh_i_share shares[MOST_PARTS];
        for (int part = 0; part < parts; part++)
            shares[part].count =
                rh_i_random_below(&random, 1 + rh_i_random_below(&random, MOST_SEEDS));
        int takers[MOST_PARTS][MOST_SEEDS];
        deal_plainly(shares, parts, ranks, takers);

        bool same = true;
        for (int rank = 0; rank < ranks; rank++) {
            size_t left = rh_i_share_deal(shares, parts, rank, ranks);
            for (int part = 0; part < parts; part++)
                for (size_t seed = 0; seed < shares[part].count; seed++) {
                    bool taken = seed >= shares[part].first && seed < shares[part].end;
                    same &= taken == (takers[part][seed] == rank);
                    left -= taken;
                }
            same &= left == 0;
        }
        ck_assert_msg(same, "trial %d: %d parts on %d ranks", trial, parts, ranks);
    }
}
END_TEST

START_TEST(an_epoch_can_pass_2_to_the_32_seeds)
{
    size_t count = ((size_t)1 << 40) + 5;
    rh_i_schedule schedule = {
        .rank = 1, .ranks = 2, .counts = (size_t[]){count, count}, .batch_size = 2, .global = true};
    int64_t steps = rh_i_schedule_steps(&schedule);
    ck_assert_int_eq(steps, (INT64_C(1) << 38) + 2);
    rh_i_epoch epoch = rh_i_schedule_epoch(&schedule, 0, 0);
    rh_i_seed_slice slice = rh_i_schedule_slice(&schedule, &epoch, steps - 2);
    ck_assert(slice.first == count - 3 && slice.count == 2 && slice.step_count == 4);
    slice = rh_i_schedule_slice(&schedule, &epoch, steps - 1);
    ck_assert(slice.count == 0 && slice.step_count == 1);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_shuffle_is_a_permutation);
    tcase_add_test(tests, every_order_is_equally_likely);
    tcase_add_test(tests, shares_match_dealing_seed_by_seed);
    tcase_add_test(tests, an_epoch_can_pass_2_to_the_32_seeds);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
