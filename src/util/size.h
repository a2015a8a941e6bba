#ifndef RH_UTIL_SIZE_H
#define RH_UTIL_SIZE_H

#include <stdbool.h>
#include <stddef.h>

/* Read a number of bytes, such as 1048576, 512M, 512MiB or 1.5g. Units are powers of 1024. */
bool rh_i_parse_size(const char *text, size_t *size);

#endif
