#include "array/spill.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "array/stored.h"
#include "format/disk.h"

enum { PENDING_BYTES = 1 << 16 };

static const char spill_label[] = "a temporary file";

static rh_status fail_to_write(const rh_i_spill *spill)
{
    return rh_i_disk_fail("write a temporary file in", spill->task->spill_folder);
}

rh_status rh_i_spill_expect(const rh_i_task *task, int64_t bytes, const char *what)
{
    struct statvfs disk;
    if (statvfs(task->spill_folder, &disk) != 0 || disk.f_blocks == 0)
        return RH_OK;
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    if ((uint64_t)bytes > room)
        return rh_i_fail(RH_ERR_IO,
                         "no space on the disk of %s: %s needs %" PRIu64 " MiB, and %" PRIu64
                         " MiB are free",
                         task->spill_folder, what, ((uint64_t)bytes >> 20) + 1, room >> 20);
    return RH_OK;
}

static rh_status open_file(rh_i_spill *spill)
{
    char *path = rh_i_format("%s/.rankhop-spill-XXXXXX", spill->task->spill_folder);
    if (!path)
        return RH_ERR_NOMEM;
    spill->descriptor = mkostemp(path, O_CLOEXEC);
    spill->is_open = spill->descriptor >= 0;
    rh_status status = spill->is_open && unlink(path) == 0 ? RH_OK : fail_to_write(spill);
    free(path);
    return status;
}

static rh_status write_all(rh_i_spill *spill, int64_t offset, const char *data, size_t size)
{
    rh_status status = rh_i_disk_write(spill->descriptor, spill_label, offset, data, size);
    return rh_i_error_prefix(status, spill->task->spill_folder);
}

static rh_status flush(rh_i_spill *spill)
{
    size_t size = spill->pending.size;
    rh_status status = spill->is_open ? RH_OK : open_file(spill);
    spill->pending.size = 0;
    return status == RH_OK
               ? write_all(spill, spill->size - (int64_t)size, spill->pending.data, size)
               : status;
}

rh_status rh_i_spill_append(rh_i_spill *spill, const void *data, size_t size)
{
    rh_i_buffer *pending = &spill->pending;
    /* Most of what comes is single ids, which need no call. */
    if (size == sizeof(int64_t) &&
        pending->size + size <= rh_i_min(pending->capacity, PENDING_BYTES)) {
        memcpy(pending->data + pending->size, data, sizeof(int64_t));
        pending->size += size;
        spill->size += (int64_t)size;
        return RH_OK;
    }
    int64_t end = spill->size;
    rh_status status = spill->pending.size + size > PENDING_BYTES ? flush(spill) : RH_OK;
    if (status != RH_OK)
        return status;
    spill->size += (int64_t)size;
    return size > PENDING_BYTES ? write_all(spill, end, data, size)
                                : rh_i_buffer_append(&spill->pending, data, size);
}

rh_status rh_i_spill_extend(rh_i_spill *spill, int64_t size)
{
    rh_status status = flush(spill);
    if (status == RH_OK && ftruncate(spill->descriptor, size) != 0)
        return fail_to_write(spill);
    spill->size = size;
    return status;
}

rh_status rh_i_spill_write_at(rh_i_spill *spill, int64_t offset, const void *data, size_t size)
{
    rh_status status = flush(spill);
    return status == RH_OK ? write_all(spill, offset, data, size) : status;
}

rh_status rh_i_spill_read_at(rh_i_spill *spill, int64_t offset, size_t size, void *out)
{
    rh_status status = flush(spill);
    return status == RH_OK ? rh_i_disk_read(spill->descriptor, spill_label, offset, size, out)
                           : status;
}

static rh_status as_rows(rh_i_array *bytes, const rh_i_array *head, rh_i_array **out)
{
    rh_i_storage storage = {.dtype = head->dtype, .ndim = head->ndim + 1, .shape = {1}};
    int64_t row_bytes = 0;
    memcpy(storage.shape + 1, head->shape, sizeof head->shape);
    rh_status status = rh_i_storage_bytes(&storage, &row_bytes);
    if (status != RH_OK)
        return status;
    storage.shape[0] = row_bytes > 0 ? bytes->rows / row_bytes : head->rows;
    return rh_i_stored_open(bytes, 0, &storage, rh_i_array_label(head), out);
}

rh_status rh_i_spill_finish(rh_i_spill *spill, rh_status status, const rh_i_array *head,
                            rh_i_array **out)
{
    rh_i_array *bytes = NULL;
    rh_i_array *rows = NULL;
    if (status == RH_OK)
        status = flush(spill);
    if (status == RH_OK) {
        spill->is_open = false;
        bytes = rh_i_file_bytes(spill_label, spill->descriptor, spill->size);
        status = bytes ? RH_OK : RH_ERR_NOMEM;
    }
    if (status == RH_OK && head)
        status = as_rows(bytes, head, &rows);
    if (status == RH_OK)
        status = rh_i_array_replace(out, head ? rows : rh_i_array_share(bytes));
    rh_i_array_release(&bytes);
    rh_i_spill_free(spill);
    return status;
}

void rh_i_spill_free(rh_i_spill *spill)
{
    if (spill->is_open)
        close(spill->descriptor);
    rh_i_buffer_free(&spill->pending);
    *spill = (rh_i_spill){.task = spill->task};
}
