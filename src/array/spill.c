#include "array/spill.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "array/cursor.h"
#include "array/stored.h"
#include "format/disk.h"

#define NAME_PATTERN RH_I_TEMPORARY_MARK "XXXXXX"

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

static bool needs_name(const rh_i_spill *spill)
{
    return spill->is_shared && spill->task->group && spill->task->group->size > 1;
}

static rh_status open_file(rh_i_spill *spill)
{
    char *path = rh_i_format("%s/" NAME_PATTERN, spill->task->spill_folder);
    if (!path)
        return RH_ERR_NOMEM;
    spill->descriptor = mkostemp(path, O_CLOEXEC);
    spill->is_open = spill->descriptor >= 0;
    if (spill->is_open && needs_name(spill)) {
        spill->path = path;
        return RH_OK;
    }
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

/* One rank's file of a shared spill. */
typedef struct piece {
    int64_t end; /* Its size, until those before it are added. */
    char name[sizeof NAME_PATTERN];
} piece;

/* The bytes of all the pieces. Only the one that was read last is open. */
typedef struct shared_bytes {
    rh_i_array head;
    char *folder;
    int open_rank, descriptor;
    int count;
    piece pieces[];
} shared_bytes;

static rh_status open_piece(shared_bytes *self, int rank)
{
    if (self->open_rank >= 0)
        close(self->descriptor);
    char *path = rh_i_format("%s/%s", self->folder, self->pieces[rank].name);
    self->descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    self->open_rank = self->descriptor >= 0 ? rank : -1;
    rh_status status = self->descriptor >= 0 ? RH_OK
                       : path                ? rh_i_disk_fail("read", path)
                                             : RH_ERR_NOMEM;
    free(path);
    return status;
}

static rh_status read_shared(rh_i_array *array, int64_t first, size_t count, void *out)
{
    shared_bytes *self = (shared_bytes *)array;
    rh_status status = RH_OK;
    for (int rank = 0; status == RH_OK && count > 0 && rank < self->count; rank++) {
        if (self->pieces[rank].end <= first)
            continue;
        const int64_t start = rank > 0 ? self->pieces[rank - 1].end : 0;
        const size_t step = rh_i_min(count, (size_t)(self->pieces[rank].end - first));
        status = rank == self->open_rank ? RH_OK : open_piece(self, rank);
        if (status == RH_OK)
            status = rh_i_disk_read(self->descriptor, spill_label, first - start, step, out);
        out = (char *)out + step;
        first += (int64_t)step;
        count -= step;
    }
    return status;
}

static void close_shared(rh_i_array *array)
{
    shared_bytes *self = (shared_bytes *)array;
    if (self->open_rank >= 0)
        close(self->descriptor);
    free(self->folder);
}

/* On NFS, a file can be read by other hosts once it is closed. */
static rh_status close_piece(rh_i_spill *spill, piece *own)
{
    own->end = spill->size;
    rh_status status = spill->size > 0 ? flush(spill) : RH_OK;
    if (status != RH_OK || spill->size == 0)
        return status;
    snprintf(own->name, sizeof own->name, "%s", rh_i_disk_last_step(spill->path));
    spill->is_open = false;
    return close(spill->descriptor) == 0 ? RH_OK : fail_to_write(spill);
}

static rh_status share_pieces(rh_i_spill *spill, rh_status status, rh_i_array **out)
{
    const rh_i_array head = {
        .dtype = RH_UINT8, .label = spill_label, .read = read_shared, .close = close_shared};
    const int count = rh_i_group_size(spill->task->group);
    shared_bytes *self =
        status == RH_OK ? rh_i_array_create(&head, sizeof *self + (size_t)count * sizeof(piece))
                        : NULL;
    if (!self)
        return rh_i_group_agree(spill->task->group, status == RH_OK ? RH_ERR_NOMEM : status);
    *out = &self->head;
    self->open_rank = -1;
    self->count = count;
    self->folder = rh_i_copy_text(spill->task->spill_folder);
    piece own;
    memset(&own, 0, sizeof own);
    status = rh_i_group_all_gather(spill->task->group,
                                   self->folder ? close_piece(spill, &own) : RH_ERR_NOMEM, &own,
                                   sizeof own, self->pieces);
    for (int rank = 0; rank < count; rank++)
        self->pieces[rank].end = self->head.rows += self->pieces[rank].end;
    return status;
}

static rh_status take_file(rh_i_spill *spill, rh_i_array **out)
{
    rh_status status = flush(spill);
    if (status != RH_OK)
        return status;
    spill->is_open = false;
    return rh_i_array_replace(out, rh_i_file_bytes(spill_label, spill->descriptor, spill->size));
}

rh_status rh_i_spill_finish(rh_i_spill *spill, rh_status status, const rh_i_array *head,
                            rh_i_array **out)
{
    rh_i_array *bytes = NULL;
    rh_i_array *rows = NULL;
    if (needs_name(spill))
        status = share_pieces(spill, status, &bytes);
    else if (status == RH_OK)
        status = take_file(spill, &bytes);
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
    if (spill->is_open && spill->path)
        unlink(spill->path);
    free(spill->path);
    rh_i_buffer_free(&spill->pending);
    *spill = (rh_i_spill){.task = spill->task, .is_shared = spill->is_shared};
}

typedef struct copying {
    rh_i_spill spill;
    size_t row_bytes;
} copying;

static rh_status copy_block(void *user, const rh_i_row_block *block)
{
    copying *copy = user;
    return rh_i_spill_append(&copy->spill, block->rows[0], block->count * copy->row_bytes);
}

rh_status rh_i_array_broadcast(const rh_i_task *task, rh_status status, rh_i_array **array)
{
    if (rh_i_group_size(task->group) == 1)
        return status;
    copying copy = {.spill = {.task = task, .is_shared = true}};
    rh_i_array head = {0};
    rh_i_location label = {""};
    if (status == RH_OK && rh_i_group_is_root(task->group)) {
        rh_i_progress progress = {task, "sharing an array", 0, (*array)->rows};
        head = rh_i_array_like(*array);
        snprintf(label.text, sizeof label.text, "%s", rh_i_array_label(*array));
        copy.row_bytes = (*array)->row_bytes;
        status = rh_i_walk(&progress, 1, *array, NULL, copy_block, &copy);
    }
    status = rh_i_group_broadcast(task->group, status, 0, &head, sizeof head);
    status = rh_i_group_broadcast(task->group, status, 0, &label, sizeof label);
    head.label = label.text;
    status = rh_i_spill_finish(&copy.spill, status, &head, array);
    if (status == RH_OK)
        (*array)->time_unit = head.time_unit;
    return status;
}
