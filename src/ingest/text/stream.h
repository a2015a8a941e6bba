/* A file, a pipe or standard input ("-"), plain or gzipped, read once from its start. */
#ifndef RH_INGEST_TEXT_STREAM_H
#define RH_INGEST_TEXT_STREAM_H

#include "array/array.h"
#include "array/task.h"

enum { RH_I_HEAD_BYTES = 512 };

typedef struct rh_i_stream {
    const rh_i_task *task;
    const char *label; /* The path, borrowed, or "standard input". */
    bool is_plain_file;
    char
        head[RH_I_HEAD_BYTES + 1]; /* The first bytes, and then zeros. They are still to be read. */
    size_t head_size;

    size_t head_read;
    struct gzFile_s *file;
    int descriptor;
    int64_t file_size; /* 0 for a pipe. */
} rh_i_stream;

/* The caller closes the stream, also after a failure. */
rh_status rh_i_stream_open(const rh_i_task *task, const char *path, rh_i_stream *stream);
void rh_i_stream_close(rh_i_stream *stream);

/* Read up to 1 GiB, and report progress. Only at the end is got less than size. */
rh_status rh_i_stream_read(rh_i_stream *stream, void *out, size_t size, size_t *got);

/* All of a plain file as raw bytes. */
rh_status rh_i_stream_bytes(rh_i_stream *stream, rh_i_array **out);

#endif
