/* The passes over rows that a layer makes besides its matrix products, in vector code. */
#ifndef TRAIN_ROWS_H
#define TRAIN_ROWS_H

#include <rankhop.h>

/* For targets first to first + count of a block: the mean of each one's source rows, or zeros. */
void rows_average(const rh_block *block, size_t first, size_t count, const float *sources,
                  size_t width, float *means);

/* Its transpose: add to each source's row its share of the gradients of the means. */
void rows_average_backward(const rh_block *block, size_t first, size_t count, const float *by_mean,
                           size_t width, float *by_source);

/* sum += scale x row */
void rows_add(float *sum, float scale, const float *row, size_t width);

/* ReLU and dropout. Value i is dropped if the key's random number first + i is below share. */
void rows_activate(float *values, size_t count, double share, uint64_t key, size_t first);

/* An output is above 0 just where ReLU and dropout both let it through. */
void rows_activate_backward(const float *outputs, size_t count, double share, float *gradients);

#endif
