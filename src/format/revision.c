#include "format/revision.h"

#include <stdlib.h>
#include <string.h>

#include "format/dataset.h"
#include "format/disk.h"

static bool is_written(rh_i_slot slot, rh_i_is_new_fn is_new, const void *user)
{
    if (slot.content == RH_I_SET_POSITIONS)
        slot.content = RH_I_SET_IDS;
    return (slot.content == RH_I_ATTR || slot.content == RH_I_SET_IDS) && is_new(user, slot);
}

/* Arrays mostly keep their order, so each search goes on from the last, at *index. */
static rh_status find_kept(const rh_dataset *base, const char *path, size_t *index)
{
    const rh_i_manifest *old = &base->part_manifest;
    for (size_t tried = 0; tried < old->count; tried++, *index = (*index + 1) % old->count)
        if (strcmp(old->arrays[*index].path, path) == 0)
            return RH_OK;
    return rh_i_fail(RH_ERR_NOT_FOUND, "%s has no %s to keep", base->path, path);
}

static void keep_file(rh_i_revision *revision, uint64_t file)
{
    for (size_t i = 0; i < revision->kept_count; i++)
        if (revision->kept_files[i] == file)
            return;
    revision->kept_files[revision->kept_count++] = file;
}

rh_status rh_i_revision_plan(const rh_dataset *base, uint64_t id, rh_i_is_new_fn is_new,
                             const void *user, rh_i_manifest *parts, rh_i_revision *out)
{
    *out = (rh_i_revision){.origins = rh_i_alloc(parts->count, sizeof *out->origins),
                           .array_count = parts->count,
                           .kept_files = rh_i_alloc(parts->count, sizeof *out->kept_files)};
    if (!out->origins || !out->kept_files)
        return RH_ERR_NOMEM;
    rh_status status = RH_OK;
    parts->count = 0;
    for (size_t i = 0, old = 0; i < out->array_count; i++) {
        const rh_i_stored array = parts->arrays[i];
        if (is_written(array.slot, is_new, user)) {
            out->origins[i] = (rh_i_origin){id, parts->count};
            parts->arrays[parts->count++] = array;
            continue;
        }
        if (status == RH_OK)
            status = find_kept(base, array.path, &old);
        out->origins[i] = rh_i_dataset_origin(base, old);
        keep_file(out, out->origins[i].file);
        free((void *)array.path);
    }
    return status;
}

void rh_i_revision_free(rh_i_revision *revision)
{
    free(revision->origins);
    free(revision->kept_files);
    *revision = (rh_i_revision){0};
}

rh_status rh_i_revision_link(const rh_i_revision *revision, const char *from, const char *to,
                             int part, bool *has_copied)
{
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < revision->kept_count; i++) {
        char *old = rh_i_manifest_origin_file(from, part, revision->kept_files[i]);
        char *new = rh_i_manifest_origin_file(to, part, revision->kept_files[i]);
        bool is_copy = false;
        status = old && new ? rh_i_disk_link(old, new, &is_copy) : RH_ERR_NOMEM;
        *has_copied |= is_copy;
        free(old);
        free(new);
    }
    return status;
}
