/* Files that hold the elements of an array and nothing else. */
#ifndef RH_INGEST_FORMATS_RAW_H
#define RH_INGEST_FORMATS_RAW_H

#include "ingest/text/stream.h"

/* The array of a layout such as "float32:100x8", in C order and this machine's byte order. The
 * first extent may be -1, for as many rows as the file has. */
rh_status rh_i_raw_open(rh_i_stream *stream, const char *layout, rh_i_array **out);

#endif
