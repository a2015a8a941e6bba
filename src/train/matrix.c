#include "train/matrix.h"

#include "config.h"

#include <limits.h>
#include <stdlib.h>

#include "train/rows.h"

#ifdef HAVE_CBLAS
#include <cblas.h>
#endif

/* Only OpenBLAS has these; with any other library they are NULL. */
/* NOLINTBEGIN(readability-redundant-declaration) */
int openblas_get_num_threads(void) __attribute__((weak));
void openblas_set_num_threads(int num_threads) __attribute__((weak));
/* NOLINTEND(readability-redundant-declaration) */

static float element(matrix a, size_t row, size_t column)
{
    return a.values[a.transposed ? column * a.rows + row : row * a.columns + column];
}

/* Row i of the sum gains a[i][k] times row k of b. Sparse features and ReLU leave many zeros. */
static void add_term(float *sum, matrix a, matrix b, size_t i, size_t k)
{
    const float scale = element(a, i, k);
    if (scale == 0)
        return;
    if (!b.transposed)
        rows_add(sum + i * b.columns, scale, b.values + k * b.columns, b.columns);
    else
        for (size_t j = 0; j < b.columns; j++)
            sum[i * b.columns + j] += scale * element(b, k, j);
}

/* It walks through a in stored order. */
void matrix_add_product_plainly(float *sum, matrix a, matrix b)
{
    const size_t lines = a.transposed ? a.columns : a.rows;
    const size_t length = a.transposed ? a.rows : a.columns;
    for (size_t line = 0; line < lines; line++)
        for (size_t at = 0; at < length; at++)
            add_term(sum, a, b, a.transposed ? at : line, a.transposed ? line : at);
}

void matrix_add_product(float *sum, matrix a, matrix b)
{
    if (a.rows == 0 || a.columns == 0 || b.columns == 0)
        return;
#ifdef HAVE_CBLAS
    if (a.rows <= INT_MAX && a.columns <= INT_MAX && b.columns <= INT_MAX) {
        cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                    b.transposed ? CblasTrans : CblasNoTrans, (int)a.rows, (int)b.columns,
                    (int)a.columns, 1, a.values, (int)(a.transposed ? a.rows : a.columns), b.values,
                    (int)(b.transposed ? b.rows : b.columns), 1, sum, (int)b.columns);
        return;
    }
#endif
    matrix_add_product_plainly(sum, a, b);
}

/* OpenBLAS starts with a thread for each core that it may use, and its idle threads spin. */
void matrix_limit_threads(int cores)
{
    if (!openblas_set_num_threads || getenv("OPENBLAS_NUM_THREADS") || getenv("OMP_NUM_THREADS"))
        return;
    if (cores < openblas_get_num_threads())
        openblas_set_num_threads(cores);
}
