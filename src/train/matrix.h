/* Products of float32 matrices, stored row by row. */
#ifndef TRAIN_MATRIX_H
#define TRAIN_MATRIX_H

#include <stdbool.h>
#include <stddef.h>

/* A matrix as it enters a product: rows and columns are those after any transposing. */
typedef struct matrix {
    const float *values;
    size_t rows;
    size_t columns;
    bool transposed;
} matrix;

static inline matrix matrix_of(const float *values, size_t rows, size_t columns)
{
    return (matrix){values, rows, columns, false};
}

static inline matrix matrix_transpose(matrix a)
{
    return (matrix){a.values, a.columns, a.rows, !a.transposed};
}

/* sum += a b, by CBLAS where the build has it. */
void matrix_add_product(float *sum, matrix a, matrix b);

/* The same by plain loops. */
void matrix_add_product_plainly(float *sum, matrix a, matrix b);

/* Keep the threads of CBLAS to this rank's cores, unless the user has set a number. */
void matrix_limit_threads(int cores);

#endif
