#include "ingest/formats/raw.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/stored.h"
#include "base/dtype.h"
#include "ingest/formats/npy.h"
#include "ingest/text/value.h"

enum { NAME_BYTES = 32 };

static bool parse_layout(const char *layout, rh_i_storage *storage)
{
    char name[NAME_BYTES];
    const char *at = layout + strcspn(layout, ":");
    snprintf(name, sizeof name, "%.*s", (int)(at - layout), layout);
    storage->dtype = rh_i_dtype_named(name);
    while (*at == (storage->ndim == 0 ? ':' : 'x') && storage->ndim <= RH_MAX_ROW_DIMS &&
           (rh_i_is_digit(at[1]) || (storage->ndim == 0 && at[1] == '-'))) {
        char *end = NULL;
        storage->shape[storage->ndim++] = strtoll(at + 1, &end, 10);
        at = end;
    }
    return !*at && storage->ndim > 0 && storage->shape[0] >= -1 &&
           storage->dtype != RH_DTYPE_NONE && !rh_i_dtype_is_narrow(storage->dtype);
}

static rh_status fit_size(const rh_i_stream *stream, const char *layout, rh_i_storage *storage)
{
    bool counts_rows = storage->shape[0] < 0;
    int64_t bytes = 0;
    storage->shape[0] = counts_rows ? 1 : storage->shape[0];
    rh_status status = rh_i_error_prefix(rh_i_storage_bytes(storage, &bytes), stream->label);
    if (status != RH_OK)
        return status;
    if (counts_rows && bytes > 0)
        storage->shape[0] = stream->file_size / bytes;
    if (stream->file_size != (counts_rows ? storage->shape[0] * bytes : bytes))
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s has %" PRId64 " bytes, but %s takes %s%" PRId64
                         "; check --raw, and that the file is whole",
                         stream->label, stream->file_size, layout,
                         counts_rows ? "a multiple of " : "", bytes);
    return RH_OK;
}

rh_status rh_i_raw_open(rh_i_stream *stream, const char *layout, rh_i_array **out)
{
    rh_i_storage storage = {0};
    if (!parse_layout(layout, &storage))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "--raw takes a type and shape such as float32:100x8 or int64:-1, not '%s'",
                         layout);
    if (!stream->is_plain_file)
        return rh_i_fail(RH_ERR_FORMAT, "%s is raw, so it must be a file, and not gzipped",
                         stream->label);
    if (memcmp(stream->head, RH_I_NPY_MAGIC, strlen(RH_I_NPY_MAGIC)) == 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s has NumPy's header; read it without --raw",
                         stream->label);
    rh_i_array *bytes = NULL;
    rh_status status = fit_size(stream, layout, &storage);
    if (status == RH_OK)
        status = rh_i_stream_bytes(stream, &bytes);
    if (status == RH_OK)
        status = rh_i_stored_open(bytes, 0, &storage, stream->label, out);
    rh_i_array_release(&bytes);
    return status;
}
