/* The model against a plain one in doubles, which computes every node in every layer. */
#include <math.h>
#include <stdlib.h>

#include "support/harness.h"
#include "train/adam.h"
#include "train/matrix.h"
#include "train/rows.h"
#include "train/sage.h"
#include "util/random.h"

enum { NODES = 10, EDGES = 14, SEEDS = 4, FEATURES = 11, WIDEST = 11, MOST_PARAMETERS = 600 };

/* Three hops. Seed 2 has no edge, seed 3 no label, node 4 a loop, and one edge comes twice. */
static const int64_t ROW_PTR[] = {0, 3, 5, 5, 7, 9, 9, 11, 13, 14};
static const int64_t EDGE_INDEX[2][EDGES] = {{4, 5, 5, 0, 4, 6, 1, 4, 7, 8, 0, 9, 2, 7},
                                             {0, 0, 0, 1, 1, 3, 3, 4, 4, 6, 6, 7, 7, 8}};
static const double LABELS[SEEDS] = {2, 0, 1, NAN};

static sage_batch batch_for(int layers, const float *features)
{
    static const int64_t nodes_by_hop[] = {SEEDS, 7, 9, NODES};
    sage_batch batch = {.features = features, .labels = LABELS};
    for (int hop = 0; hop < layers; hop++)
        batch.blocks[layers - 1 - hop] = (rh_block){
            nodes_by_hop[hop + 1], nodes_by_hop[hop], ROW_PTR[nodes_by_hop[hop]], ROW_PTR,
            EDGE_INDEX[0],         EDGE_INDEX[1]};
    return batch;
}

static bool keeps(sage_dropout dropout, int layer, size_t index)
{
    return rh_i_random_unit_at(rh_i_random_at(dropout.key, (uint64_t)layer), index) >=
           dropout.share;
}

static void fill(float *values, size_t count, uint64_t key)
{
    for (size_t i = 0; i < count; i++)
        values[i] = i % 5 == 3 ? 0 : (float)(4 * rh_i_random_unit_at(key, i) - 2);
}

static double plain_mean(double rows[NODES][WIDEST], int node, size_t column)
{
    double sum = 0;
    int degree = 0;
    for (int edge = 0; edge < EDGES; edge++) {
        if (EDGE_INDEX[1][edge] == node) {
            sum += rows[EDGE_INDEX[0][edge]][column];
            degree++;
        }
    }
    return degree > 0 ? sum / degree : 0;
}

static void plain_layer(const double *weights, size_t inputs, size_t outputs,
                        double rows[NODES][WIDEST])
{
    double next[NODES][WIDEST] = {{0}};
    for (int node = 0; node < NODES; node++) {
        for (size_t j = 0; j < outputs; j++) {
            next[node][j] = weights[2 * inputs * outputs + j];
            for (size_t i = 0; i < inputs; i++)
                next[node][j] += plain_mean(rows, node, i) * weights[i * outputs + j] +
                                 rows[node][i] * weights[(inputs + i) * outputs + j];
        }
    }
    memcpy(rows, next, sizeof next);
}

static sage_score plain_score(sage_shape shape, const double *parameters, const float *features,
                              sage_dropout dropout)
{
    double rows[NODES][WIDEST];
    for (int i = 0; i < NODES * FEATURES; i++)
        rows[i / FEATURES][i % FEATURES] = features[i];
    size_t inputs = shape.features;
    for (int layer = 0; layer < shape.layers - 1; layer++) {
        plain_layer(parameters, inputs, shape.hidden, rows);
        parameters += (2 * inputs + 1) * shape.hidden;
        inputs = shape.hidden;
        for (size_t i = 0; i < NODES * inputs; i++) {
            double *value = &rows[i / inputs][i % inputs];
            *value = keeps(dropout, layer, i) ? fmax(*value, 0) / (1 - dropout.share) : 0;
        }
    }
    plain_layer(parameters, inputs, shape.classes, rows);
    sage_score score = {.seeds = SEEDS - 1};
    for (int seed = 0; seed < SEEDS - 1; seed++) {
        const double own = rows[seed][(int)LABELS[seed]];
        double total = 0;
        bool beaten = false;
        for (size_t j = 0; j < shape.classes; j++) {
            total += exp(rows[seed][j]);
            beaten |= rows[seed][j] > own;
        }
        score.loss += log(total) - own;
        score.correct += !beaten;
    }
    return score;
}

START_TEST(gradients_match_finite_differences)
{
    const sage_shape shape = {FEATURES, 9, 3, 1 + _i % 3};
    const sage_dropout dropout = {_i < 3 ? 0 : 0.4, (uint64_t)_i};
    float features[NODES * FEATURES];
    fill(features, NODES * FEATURES, (uint64_t)_i);
    sage_model model;
    assert_ok(sage_create(&model, shape, (uint64_t)_i + 100));
    ck_assert_uint_le(model.parameter_count, MOST_PARAMETERS);

    /* Each run finds the rows of the one before in place. */
    const sage_batch batch = batch_for(shape.layers, features);
    assert_ok(sage_run(&model, &batch, (sage_dropout){0}, &(sage_score){0}, NULL));
    float gradient[MOST_PARAMETERS] = {0};
    sage_score score = {0};
    for (int run = 0; run < 2; run++)
        assert_ok(sage_run(&model, &batch, dropout, &score, gradient));

    double parameters[MOST_PARAMETERS];
    for (size_t i = 0; i < model.parameter_count; i++)
        parameters[i] = model.parameters[i];
    const sage_score expected = plain_score(shape, parameters, features, dropout);
    ck_assert_double_eq(score.seeds, 2 * expected.seeds);
    ck_assert_double_eq(score.correct, 2 * expected.correct);
    ck_assert_double_eq_tol(score.loss, 2 * expected.loss, 1e-4);

    const double step = 1e-6;
    size_t sloping = 0;
    for (size_t i = 0; i < model.parameter_count; i++) {
        parameters[i] = model.parameters[i] + step;
        const double above = plain_score(shape, parameters, features, dropout).loss;
        parameters[i] = model.parameters[i] - step;
        const double below = plain_score(shape, parameters, features, dropout).loss;
        parameters[i] = model.parameters[i];
        ck_assert_double_eq_tol(gradient[i] / 2, (above - below) / (2 * step), 1e-5);
        sloping += fabsf(gradient[i]) > 1e-3F;
    }
    ck_assert_uint_gt(sloping, model.parameter_count / 4);
    sage_free(&model);
}
END_TEST

START_TEST(an_empty_batch_adds_nothing)
{
    const sage_batch batch = {0};
    sage_model model;
    assert_ok(sage_create(&model, (sage_shape){2, 2, 2, 2}, 0));
    float gradient[MOST_PARAMETERS] = {0};
    sage_score score = {0};
    assert_ok(sage_run(&model, &batch, (sage_dropout){0.5, 0}, &score, gradient));
    ck_assert_double_eq(score.seeds + score.loss, 0);
    for (size_t i = 0; i < model.parameter_count; i++)
        ck_assert_float_eq(gradient[i], 0);
    sage_free(&model);
}
END_TEST

/* Copies of the small batch, interleaved, fill several tiles. Their gradients must add up. */
START_TEST(a_large_batch_is_the_sum_of_its_pieces)
{
    enum { COPIES = 300 };
    static int64_t row_ptr[NODES * COPIES + 1], sources[EDGES * COPIES];
    static float features[NODES * COPIES * FEATURES];
    static double labels[SEEDS * COPIES];
    float few_features[NODES * FEATURES];
    fill(few_features, NODES * FEATURES, 1);
    const sage_batch small = batch_for(3, few_features);
    sage_batch large = {.features = features, .labels = labels};
    for (int64_t row = 0, edges = 0; row < NODES * COPIES; row++) {
        const int64_t node = row / COPIES;
        memcpy(features + row * FEATURES, few_features + node * FEATURES, FEATURES * sizeof(float));
        for (int edge = 0; edge < EDGES; edge++)
            if (EDGE_INDEX[1][edge] == node)
                sources[edges++] = EDGE_INDEX[0][edge] * COPIES + row % COPIES;
        row_ptr[row + 1] = edges;
        if (node < SEEDS)
            labels[row] = LABELS[node];
    }
    for (int layer = 0; layer < 3; layer++) {
        const rh_block *one = &small.blocks[layer];
        large.blocks[layer] = (rh_block){one->num_sources * COPIES,
                                         one->num_targets * COPIES,
                                         one->num_edges * COPIES,
                                         row_ptr,
                                         sources,
                                         NULL};
    }
    sage_model model;
    assert_ok(sage_create(&model, (sage_shape){FEATURES, 9, 3, 3}, 5));
    float once[MOST_PARAMETERS] = {0};
    float all[MOST_PARAMETERS] = {0};
    assert_ok(sage_run(&model, &small, (sage_dropout){0}, &(sage_score){0}, once));
    assert_ok(sage_run(&model, &large, (sage_dropout){0}, &(sage_score){0}, all));
    for (size_t i = 0; i < model.parameter_count; i++)
        ck_assert_float_eq_tol(all[i] / COPIES, once[i], 1e-4F);
    sage_free(&model);
}
END_TEST

START_TEST(dropout_drops_its_share)
{
    enum { COUNT = 10001, FIRST = 77 };
    static float values[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] = 0.75F;
    rows_activate(values, COUNT, 0.25, rh_i_random_at(7, 0), FIRST);
    int kept = 0;
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert_float_eq(values[i], keeps((sage_dropout){0.25, 7}, 0, FIRST + i));
        kept += values[i] > 0;
    }
    ck_assert_int_lt(abs(kept - 7500), 200);
}
END_TEST

START_TEST(both_products_follow_the_definition)
{
    enum { M = 5, K = 3, N = 19 };
    float a[M * K];
    float b[K * N];
    float sum[M * N];
    float before[M * N];
    fill(a, M * K, 1);
    fill(b, K * N, 2);
    fill(sum, M * N, 3);
    fill(before, M * N, 3);
    const bool turn_a = _i & 1;
    const bool turn_b = _i & 2;
    (_i & 4 ? matrix_add_product : matrix_add_product_plainly)(
        sum, turn_a ? matrix_transpose(matrix_of(a, K, M)) : matrix_of(a, M, K),
        turn_b ? matrix_transpose(matrix_of(b, N, K)) : matrix_of(b, K, N));
    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++) {
            float expected = before[i * N + j];
            for (int k = 0; k < K; k++)
                expected += a[turn_a ? k * M + i : i * K + k] * b[turn_b ? j * K + k : k * N + j];
            ck_assert_float_eq_tol(sum[i * N + j], expected, 1e-5F);
        }
    }
}
END_TEST

/* The values are those of torch.optim.Adam(lr=0.1, weight_decay=0.5) for half these gradients. */
START_TEST(adam_steps_as_pytorch_does)
{
    const float gradients[3][2] = {{2, -8}, {-6, 0}, {1, 4}};
    float parameters[2] = {1, -2};
    adam optimizer;
    assert_ok(adam_create(&optimizer, 2, 0.1, 0.5));
    for (int step = 0; step < 3; step++)
        adam_step(&optimizer, gradients[step], 0.5F, parameters);
    ck_assert_float_eq_tol(parameters[0], 0.932547F, 1e-5F);
    ck_assert_float_eq_tol(parameters[1], -1.773407F, 1e-5F);
    adam_free(&optimizer);
}
END_TEST

int openblas_get_num_threads(void) __attribute__((weak));
void openblas_set_num_threads(int num_threads) __attribute__((weak));

/* As when ranks share a mask, in which OpenBLAS counts more cores than are this rank's. */
START_TEST(openblas_takes_this_ranks_cores_unless_told)
{
    openblas_set_num_threads(4);
    setenv("OPENBLAS_NUM_THREADS", "4", 1);
    int threads = openblas_get_num_threads();
    matrix_limit_threads(1);
    ck_assert_int_eq(openblas_get_num_threads(), threads);
    unsetenv("OPENBLAS_NUM_THREADS");
    unsetenv("OMP_NUM_THREADS");
    matrix_limit_threads(1);
    ck_assert_int_eq(openblas_get_num_threads(), 1);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, gradients_match_finite_differences, 0, 6);
    tcase_add_test(tests, an_empty_batch_adds_nothing);
    tcase_add_test(tests, a_large_batch_is_the_sum_of_its_pieces);
    tcase_add_test(tests, dropout_drops_its_share);
    tcase_add_loop_test(tests, both_products_follow_the_definition, 0, 8);
    tcase_add_test(tests, adam_steps_as_pytorch_does);
    if (openblas_set_num_threads)
        tcase_add_test(tests, openblas_takes_this_ranks_cores_unless_told);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
