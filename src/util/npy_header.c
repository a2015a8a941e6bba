#include "util/npy_header.h"

#include <inttypes.h>
#include <stdio.h>

enum { PREFIX = 10, ALIGNMENT = 64, ROOM = RH_I_NPY_HEADER_ROOM };

size_t rh_i_npy_header(char kind, size_t element_bytes, int64_t rows, int ndim,
                       const int64_t *row_shape, char header[RH_I_NPY_HEADER_ROOM])
{
    int order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
    /* The dots become the length of what follows them. */
    int used = snprintf(header, ROOM,
                        "\x93NUMPY\1%c..{'descr': '%c%c%zu', 'fortran_order': False, "
                        "'shape': (%" PRId64 ",",
                        0, element_bytes > 1 ? order : '|', kind, element_bytes, rows);
    for (int axis = 0; axis < ndim; axis++)
        used += snprintf(header + used, (size_t)(ROOM - used), " %" PRId64 ",", row_shape[axis]);
    int total = (used + (int)sizeof "), }" + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    snprintf(header + used, (size_t)(ROOM - used), "%-*s\n", total - used - 1, "), }");
    header[PREFIX - 2] = (char)((total - PREFIX) % 256);
    header[PREFIX - 1] = (char)((total - PREFIX) / 256);
    return (size_t)total;
}
