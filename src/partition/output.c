#include "partition/job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "format/dataset.h"
#include "format/disk.h"

/* Other jobs may be publishing to the same path at the same moment. */
enum { PUBLISH_ATTEMPTS = 8, ATTRIBUTE_BYTES = 4096 };

/* Remove a data set's files, and the folder if that empties it. Nothing else is ever removed. */
static void remove_dataset(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const char *name; (name = rh_i_disk_next_name(folder));)
        if (rh_i_is_dataset_file(name) || strcmp(name, RH_I_LOCK_FILE) == 0)
            unlinkat(dirfd(folder), name, 0);
    closedir(folder);
    rmdir(path);
}

/* Whether a data set stands at the path, to be replaced. An empty folder is as good as none. */
static rh_status check_place(const rh_i_output *output, bool *replaces)
{
    const char *path = output->path;
    struct stat about;
    *replaces = false;
    if (lstat(path, &about) != 0)
        return errno == ENOENT ? RH_OK : rh_i_disk_fail("write", path);
    DIR *folder = opendir(path);
    const char *name = rh_i_disk_next_name(folder);
    *replaces = !folder || name;
    while (name && rh_i_is_dataset_file(name))
        name = rh_i_disk_next_name(folder);
    rh_status status = RH_OK;
    if (*replaces && !rh_i_is_dataset(path))
        status = rh_i_fail(
            RH_ERR_EXISTS,
            "%s exists and is not a rankhop data set, so not even --force replaces it", path);
    else if (*replaces && !output->force)
        status = rh_i_fail(RH_ERR_EXISTS, "%s exists; --force replaces it", path);
    else if (name)
        status = rh_i_fail(RH_ERR_EXISTS,
                           "%s holds %s, which is not part of the data set; move that away first",
                           path, name);
    if (folder)
        closedir(folder);
    return status;
}

static rh_status make_parents(char *path)
{
    rh_status status = RH_OK;
    for (char *slash = path; status == RH_OK && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            status = rh_i_disk_fail("create the folder", path);
        *slash = '/';
    }
    return status;
}

static rh_status remove_abandoned(const void *task, const char *partial, bool is_abandoned)
{
    if (!is_abandoned)
        return rh_i_task_notice(
            task, "%s is left alone, as another job may be writing it; if none is, remove it",
            partial);
    remove_dataset(partial);
    return RH_OK;
}

static bool is_mount_point(const char *path, const char *parent)
{
    struct stat own;
    struct stat above;
    return stat(path, &own) == 0 && stat(parent, &above) == 0 && own.st_dev != above.st_dev;
}

/* Access lists and Lustre's striping are extended attributes. */
static void copy_extended_attributes(const char *from, const char *to)
{
#ifdef __linux__
    char names[ATTRIBUTE_BYTES];
    char value[ATTRIBUTE_BYTES];
    ssize_t size = listxattr(from, names, sizeof names);
    for (const char *name = names; name - names < size; name += strlen(name) + 1) {
        bool is_setting = strncmp(name, "system.", 7) == 0 || strcmp(name, "lustre.lov") == 0;
        ssize_t length = is_setting ? getxattr(from, name, value, sizeof value) : -1;
        if (length >= 0)
            setxattr(to, name, value, (size_t)length, 0);
    }
#else
    (void)from, (void)to;
#endif
}

/* This comes before any file is written, so that none is ever open to more people than the old
 * ones were, and each has the folder's group. */
static rh_status inherit_access(const rh_i_task *task, rh_i_output *output)
{
    struct stat old;
    if (stat(output->path, &old) != 0)
        return RH_OK;
    bool has_group = chown(output->partial, old.st_uid, old.st_gid) == 0 ||
                     chown(output->partial, (uid_t)-1, old.st_gid) == 0;
    copy_extended_attributes(output->path, output->partial);
    output->mode =
        (int)(old.st_mode & ALLPERMS & (has_group ? ALLPERMS : ~(mode_t)(S_IRWXG | S_ISGID)));
    chmod(output->partial, (mode_t)output->mode | S_IRWXU | (has_group ? S_ISGID : 0));
    return has_group
               ? RH_OK
               : rh_i_task_notice(
                     task,
                     "%s cannot keep a group that you are not in, so its new group gets no access",
                     output->path);
}

static rh_status make_partial(const rh_i_task *task, rh_i_output *output)
{
    char *parent = rh_i_disk_parent(output->path);
    output->partial = rh_i_partial_name(output->path);
    output->lock_path = output->partial ? rh_i_format("%s/" RH_I_LOCK_FILE, output->partial) : NULL;
    rh_status status = parent && output->lock_path ? make_parents(output->path) : RH_ERR_NOMEM;
    if (status == RH_OK && is_mount_point(output->path, parent))
        status = rh_i_fail(RH_ERR_IO, "%s is a mount point; name a folder inside it", output->path);
    if (status == RH_OK)
        status = rh_i_partial_each(output->path, remove_abandoned, task);
    free(parent);
    if (status != RH_OK)
        return status;
    if (mkdir(output->partial, 0777) != 0 ||
        (output->lock = open(output->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return rh_i_disk_fail("write", output->path);
    rh_i_partial_lock(output->lock);
    return inherit_access(task, output);
}

/* Renaming acts on the last step of a path, which therefore must be the folder's own name. */
static char *true_name(const char *path)
{
    char *trimmed = rh_i_disk_trim(path);
    if (!trimmed)
        return NULL;
    struct stat about;
    const char *last = rh_i_disk_last_step(trimmed);
    bool indirect = strcmp(last, ".") == 0 || strcmp(last, "..") == 0 ||
                    (lstat(trimmed, &about) == 0 && S_ISLNK(about.st_mode));
    char *resolved = indirect ? realpath(trimmed, NULL) : NULL;
    if (!resolved)
        return trimmed;
    free(trimmed);
    return resolved;
}

rh_status rh_i_output_begin(const rh_i_task *task, const char *path, bool force, rh_i_output *out)
{
    *out = (rh_i_output){.lock = -1, .mode = -1, .force = force};
    if (!*path)
        return rh_i_fail(RH_ERR_ARGUMENT, "the output's path is empty");
    out->path = true_name(path);
    bool replaces = false;
    rh_status status = out->path ? check_place(out, &replaces) : RH_ERR_NOMEM;
    return status == RH_OK ? make_partial(task, out) : status;
}

/* Move the data set to path.old or, if that is taken, to a longer name. To be freed. On NFS, a
 * folder stays for as long as this host has one of its removed files open. */
static rh_status move_aside(const char *path, char **old)
{
    *old = rh_i_format("%s" RH_I_OLD_MARK "-%016" PRIx64, path, rh_i_unique_bits());
    if (!*old)
        return RH_ERR_NOMEM;
    char *dash = strrchr(*old, '-');
    *dash = '\0';
    if (rename(path, *old) == 0)
        return RH_OK;
    *dash = '-';
    return rename(path, *old) == 0 ? RH_OK : rh_i_disk_fail("replace", path);
}

/* For file systems that cannot exchange folders, such as NFS and Lustre. */
static rh_status replace_in_steps(const char *partial, const char *path)
{
    char *old = NULL;
    rh_status status = move_aside(path, &old);
    if (status == RH_OK && rename(partial, path) != 0) {
        status = rh_i_disk_fail("replace", path);
        if (rename(old, path) != 0 && rh_i_is_dataset(path)) /* Another job has replaced it. */
            remove_dataset(old);
    } else if (status == RH_OK) {
        remove_dataset(old);
    }
    free(old);
    return status;
}

static bool exchange(const char *one, const char *other)
{
#ifdef RENAME_EXCHANGE
    return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) == 0;
#else
    (void)one, (void)other;
    return false;
#endif
}

static rh_status move_into_place(const rh_i_output *output)
{
    bool replaces = false;
    rh_status status = check_place(output, &replaces); /* Again: the job may have taken hours. */
    if (status != RH_OK)
        return status;
    if (!replaces)
        return rename(output->partial, output->path) == 0 ? RH_OK
                                                          : rh_i_disk_fail("write", output->path);
    return exchange(output->partial, output->path)
               ? RH_OK
               : replace_in_steps(output->partial, output->path);
}

static rh_status publish(const rh_i_output *output)
{
    rh_status status = rh_i_disk_sync(output->partial);
    if (status != RH_OK)
        return status;
    status = move_into_place(output);
    for (int attempt = 1; status != RH_OK && status != RH_ERR_NOMEM && attempt < PUBLISH_ATTEMPTS;
         attempt++)
        status = move_into_place(output);
    if (status != RH_OK)
        return status;
    if (output->mode >= 0)
        chmod(output->path, (mode_t)output->mode);
    rh_i_disk_sync_name(output->path);
    return RH_OK;
}

rh_status rh_i_output_end(rh_i_output *output, rh_status status)
{
    if (output->lock >= 0) { /* In this order, or NFS would keep it under another name. */
        close(output->lock);
        unlink(output->lock_path);
    }
    if (status == RH_OK)
        status = publish(output);
    if (output->partial) /* After an exchange, this is the old data set. */
        remove_dataset(output->partial);
    free(output->lock_path);
    free(output->partial);
    free(output->path);
    return status;
}
