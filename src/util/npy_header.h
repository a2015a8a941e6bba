#ifndef RH_UTIL_NPY_HEADER_H
#define RH_UTIL_NPY_HEADER_H

#include <stddef.h>
#include <stdint.h>

enum { RH_I_NPY_HEADER_ROOM = 1024 }; /* Enough for 32 dimensions. */

/* Write the header of a .npy file in C order and this machine's byte order, and return its length.
 * kind is NumPy's letter for the elements, and each row has ndim extents. */
size_t rh_i_npy_header(char kind, size_t element_bytes, int64_t rows, int ndim,
                       const int64_t *row_shape, char header[RH_I_NPY_HEADER_ROOM]);

#endif
