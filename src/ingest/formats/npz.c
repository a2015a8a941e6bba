#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "array/spill.h"
#include "array/stored.h"
#include "ingest/formats/npy.h"

typedef struct member {
    zip_uint64_t index;
    const char *name;
    int64_t offset, size, written; /* Once unpacked. */
    char *label;
    rh_i_array *array;
} member;

typedef struct archive {
    const char *path;
    zip_t *zip;
    member *members;
    size_t count;
    int64_t total;
    rh_i_spill spill;
    zip_file_t *current;
} archive;

static rh_status fail_zip(const char *path, zip_error_t *error)
{
    return rh_i_fail(RH_ERR_FORMAT, "%s is a truncated or damaged archive: %s", path,
                     zip_error_strerror(error));
}

static rh_status open_zip(archive *file)
{
    int code = 0;
    file->zip = zip_open(file->path, ZIP_RDONLY, &code);
    if (file->zip)
        return RH_OK;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    rh_status status = fail_zip(file->path, &error);
    zip_error_fini(&error);
    return status;
}

static rh_status list_members(archive *file)
{
    zip_uint64_t entries = (zip_uint64_t)zip_get_num_entries(file->zip, 0);
    file->members = rh_i_alloc(entries, sizeof *file->members);
    if (!file->members)
        return RH_ERR_NOMEM;
    for (zip_uint64_t i = 0; i < entries; i++) {
        zip_stat_t about;
        if (zip_stat_index(file->zip, i, 0, &about) != 0)
            return fail_zip(file->path, zip_get_error(file->zip));
        size_t length = strlen(about.name);
        if (length < 4 || strcmp(about.name + length - 4, ".npy") != 0)
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s is a zip archive that holds '%s', and not only .npy arrays. "
                             "Unpack an archive, save a spreadsheet as CSV, or give PyTorch "
                             "data to rankhop.partition() in Python",
                             file->path, about.name);
        if (about.size > (uint64_t)(INT64_MAX - file->total))
            return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: its sizes are absurd", file->path);
        char *label = rh_i_format("%s (%.*s)", file->path, (int)length - 4, about.name);
        if (!label)
            return RH_ERR_NOMEM;
        file->members[file->count++] =
            (member){i, about.name, .size = (int64_t)about.size, .label = label};
        file->total += (int64_t)about.size;
    }
    return RH_OK;
}

static rh_status read_current(void *from, void *out, size_t size, size_t *got)
{
    archive *file = from;
    zip_int64_t count = 1;
    for (*got = 0; count > 0 && *got < size; *got += (size_t)count) {
        count = zip_fread(file->current, (char *)out + *got, size - *got);
        if (count < 0)
            return fail_zip(file->path, zip_file_get_error(file->current));
    }
    return rh_i_task_progress(file->spill.task, "unpacking the input", file->spill.size,
                              file->total);
}

static rh_status unpack(archive *file, member *item)
{
    file->current = zip_fopen_index(file->zip, item->index, 0);
    if (!file->current)
        return fail_zip(file->path, zip_get_error(file->zip));
    const int64_t start = file->spill.size;
    rh_status status = rh_i_npy_unpack(read_current, file, item->label, &file->spill);
    zip_fclose(file->current);
    item->written = file->spill.size - start;
    if (status == RH_ERR_UNSUPPORTED)
        return rh_i_array_replace(&item->array, rh_i_array_unreadable(rh_last_error()));
    if (status == RH_OK && item->written != item->size)
        return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: '%s' is not of the size that it states",
                         file->path, item->name);
    return status;
}

/* Each rank has unpacked a share of the members. Tell the others what came of one of them. */
static rh_status share_outcome(archive *file, size_t index, int64_t *offset)
{
    rh_i_group *group = file->spill.task->group;
    member *item = &file->members[index];
    struct {
        int64_t written;
        char cause[RH_I_MESSAGE_SIZE];
    } outcome = {.written = item->written};
    snprintf(outcome.cause, sizeof outcome.cause, "%s", item->array ? item->array->label : "");
    const int rank = rh_i_group_rank_of(group, (int64_t)index, (int64_t)file->count);
    rh_status status = rh_i_group_broadcast(group, RH_OK, rank, &outcome, sizeof outcome);
    item->offset = *offset;
    *offset += outcome.written;
    return status == RH_OK && *outcome.cause && !item->array
               ? rh_i_array_replace(&item->array, rh_i_array_unreadable(outcome.cause))
               : status;
}

static rh_status unpack_all(archive *file)
{
    const rh_i_range share = rh_i_group_share(file->spill.task->group, (int64_t)file->count);
    rh_status status = RH_OK;
    for (int64_t i = share.first; status == RH_OK && i < share.end; i++)
        status = unpack(file, &file->members[i]);
    int64_t offset = 0;
    for (size_t i = 0; status == RH_OK && i < file->count; i++)
        status = share_outcome(file, i, &offset);
    return status;
}

static rh_status add_member(const archive *file, member *item, rh_i_array *bytes,
                            rh_i_named_list *arrays)
{
    char *name = rh_i_format("%.*s", (int)strlen(item->name) - 4, item->name);
    rh_status status = name ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK && !item->array)
        status = rh_i_npy_open(file->spill.task, bytes, item->offset, item->size, item->label,
                               &item->array);
    if (status == RH_OK)
        status = rh_i_error_prefix(rh_i_named_add(arrays, name, item->array), file->path);
    free(name);
    return status;
}

rh_status rh_i_npz_open(const rh_i_task *task, const char *path, rh_i_named_list *arrays)
{
    archive file = {.path = path, .spill = {.task = task, .is_shared = true}};
    rh_i_array *bytes = NULL;
    rh_status status = open_zip(&file);
    if (status == RH_OK)
        status = list_members(&file);
    if (status == RH_OK)
        status = rh_i_spill_expect(task, file.total, path);
    status = rh_i_group_agree(task->group, status);
    if (status == RH_OK)
        status = unpack_all(&file);
    status = rh_i_spill_finish(&file.spill, status, NULL, &bytes);
    for (size_t i = 0; i < file.count; i++) {
        if (status == RH_OK)
            status = add_member(&file, &file.members[i], bytes, arrays);
        rh_i_array_release(&file.members[i].array);
        free(file.members[i].label);
    }
    rh_i_array_release(&bytes);
    if (file.zip)
        zip_discard(file.zip);
    free(file.members);
    return status;
}
