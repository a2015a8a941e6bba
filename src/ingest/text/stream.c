#include "ingest/text/stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "array/stored.h"
#include "format/disk.h"

enum { ZLIB_BUFFER = 1 << 16 };

static rh_status read_file(rh_i_stream *stream, void *out, size_t size, size_t *got)
{
    int count = gzread(stream->file, out, (unsigned)size);
    int code = Z_OK;
    gzerror(stream->file, &code);
    if (code == Z_ERRNO)
        return rh_i_disk_fail("read", stream->label);
    if (code == Z_MEM_ERROR)
        return rh_i_fail(RH_ERR_NOMEM, "out of memory while unpacking %s", stream->label);
    if (code != Z_OK || count < 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s is a %s gzip file", stream->label,
                         code == Z_BUF_ERROR ? "truncated" : "damaged");
    *got = (size_t)count;
    return RH_OK;
}

rh_status rh_i_stream_open(const rh_i_task *task, const char *path, rh_i_stream *stream)
{
    bool is_input = strcmp(path, "-") == 0;
    *stream = (rh_i_stream){.task = task, .label = is_input ? "standard input" : path};
    struct stat about;
    if (task->group && task->group->size > 1 &&
        (is_input ||
         (stat(path, &about) == 0 && (S_ISFIFO(about.st_mode) || S_ISCHR(about.st_mode)))))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s can be read only once, so --parallel cannot take it; save it to files",
                         stream->label);
    stream->descriptor =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (stream->descriptor < 0)
        return rh_i_disk_fail("read", stream->label);
    stream->file = gzdopen(stream->descriptor, "rb");
    if (!stream->file) {
        close(stream->descriptor);
        return rh_i_fail(RH_ERR_NOMEM, "out of memory while opening %s", path);
    }
    gzbuffer(stream->file, ZLIB_BUFFER);
    if (fstat(stream->descriptor, &about) == 0 && S_ISREG(about.st_mode))
        stream->file_size = about.st_size;
    rh_status status = read_file(stream, stream->head, RH_I_HEAD_BYTES, &stream->head_size);
    stream->is_plain_file = !is_input && stream->file_size > 0 && gzdirect(stream->file);
    return status;
}

void rh_i_stream_close(rh_i_stream *stream)
{
    if (stream->file)
        gzclose(stream->file);
    stream->file = NULL;
}

rh_status rh_i_stream_read(rh_i_stream *stream, void *out, size_t size, size_t *got)
{
    size_t early = rh_i_min(size, stream->head_size - stream->head_read);
    memcpy(out, stream->head + stream->head_read, early);
    stream->head_read += early;
    rh_status status = read_file(stream, (char *)out + early, size - early, got);
    if (status != RH_OK)
        return status;
    *got += early;
    int64_t done = stream->file_size > 0 ? gzoffset(stream->file) : gztell(stream->file);
    return rh_i_task_progress(stream->task, "reading the input", done, stream->file_size);
}

rh_status rh_i_stream_bytes(rh_i_stream *stream, rh_i_array **out)
{
    int descriptor = fcntl(stream->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return rh_i_disk_fail("read", stream->label);
    return rh_i_array_replace(out, rh_i_file_bytes(stream->label, descriptor, stream->file_size));
}
