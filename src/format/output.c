#include "format/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "format/dataset.h"
#include "format/disk.h"

/* Other jobs may be publishing to the same path at the same moment. */
enum { PUBLISH_ATTEMPTS = 8, ATTRIBUTE_BYTES = 4096 };

const rh_i_folder_kind rh_i_dataset_folder = {"data set", rh_i_is_dataset, rh_i_is_dataset_file};

static rh_status give_notice(const rh_i_output *output, const char *path, const char *about_it)
{
    char text[RH_I_MESSAGE_SIZE];
    snprintf(text, sizeof text, "%s %s", path, about_it);
    return output->options.notice ? output->options.notice(output->options.user, text) : RH_OK;
}

/* Processes that fill one folder hand each other files in it. */
static void remove_temporary_files(const char *path)
{
    DIR *folder = opendir(path);
    for (const char *name; (name = rh_i_disk_next_name(folder));)
        if (strncmp(name, RH_I_TEMPORARY_MARK, strlen(RH_I_TEMPORARY_MARK)) == 0)
            unlinkat(dirfd(folder), name, 0);
    if (folder)
        closedir(folder);
}

/* Remove the files of this kind, and the folder if that empties it. Nothing else is ever removed.
 */
static void remove_folder(const rh_i_folder_kind *kind, const char *path)
{
    remove_temporary_files(path);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const char *name; (name = rh_i_disk_next_name(folder));)
        if (kind->is_file(name) || strcmp(name, RH_I_LOCK_FILE) == 0)
            unlinkat(dirfd(folder), name, 0);
    closedir(folder);
    rmdir(path);
}

/* Whether a folder stands at the path, to be replaced. An empty one is as good as none. */
static rh_status check_place(const rh_i_output *output, bool *replaces)
{
    const char *path = output->path;
    const rh_i_folder_kind *kind = output->options.kind;
    const char *option = output->options.replace_option;
    struct stat about;
    *replaces = false;
    if (lstat(path, &about) != 0)
        return errno == ENOENT ? RH_OK : rh_i_disk_fail("write", path);
    DIR *folder = opendir(path);
    const char *name = rh_i_disk_next_name(folder);
    *replaces = !folder || name;
    while (name && kind->is_file(name))
        name = rh_i_disk_next_name(folder);
    rh_status status = RH_OK;
    if (*replaces && !kind->is_folder(path))
        status =
            rh_i_fail(RH_ERR_EXISTS, "%s exists and is not a rankhop %s, so %s%s replaces it", path,
                      kind->noun, option ? "not even " : "nothing", option ? option : "");
    else if (*replaces && !output->options.replace)
        status = rh_i_fail(RH_ERR_EXISTS, "%s exists; %s replaces it", path, option);
    else if (name)
        status = rh_i_fail(RH_ERR_EXISTS,
                           "%s holds %s, which is not part of the %s; move that away first", path,
                           name, kind->noun);
    if (folder)
        closedir(folder);
    return status;
}

/* Fail if the output has a base, and that is not the one in folder. */
static rh_status check_base(const rh_i_output *output, const char *folder)
{
    if (!output->base_id)
        return RH_OK;
    rh_dataset *found = NULL;
    rh_status status = rh_dataset_open(folder, &found);
    if (status != RH_ERR_NOMEM && (!found || strcmp(found->id, output->base_id) != 0))
        status = rh_i_fail(RH_ERR_STATE,
                           "another job has changed %s meanwhile, so this one's changes were not "
                           "made; run it again",
                           output->path);
    rh_dataset_close(&found);
    return status;
}

/* The lock only saves the work of a job that would lose. It may not reach other hosts, so what
 * keeps every change is the check of the folder that publishing takes away. */
rh_status rh_i_output_set_base(rh_i_output *output, const char *id)
{
    if (output->is_joined)
        return RH_OK;
    output->base_id = id;
    output->base_lock = open(output->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (output->base_lock >= 0 && flock(output->base_lock, LOCK_EX | LOCK_NB) != 0 &&
        errno == EWOULDBLOCK)
        return rh_i_fail(RH_ERR_STATE, "another job is updating %s; run this one after it",
                         output->path);
    return check_base(output, output->path);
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

static rh_status remove_abandoned(const void *user, const char *partial, bool is_abandoned)
{
    const rh_i_output *output = user;
    if (!is_abandoned)
        return give_notice(
            output, partial,
            "is left alone, as another job may be writing it; if none is, remove it");
    remove_folder(output->options.kind, partial);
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
static rh_status inherit_access(rh_i_output *output)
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
    if (has_group)
        return RH_OK;
    return give_notice(output, output->path,
                       "cannot keep a group that you are not in, so its new group gets no access");
}

static rh_status make_partial(rh_i_output *output)
{
    char *parent = rh_i_disk_parent(output->path);
    output->partial = rh_i_partial_name(output->path);
    output->lock_path = output->partial ? rh_i_format("%s/" RH_I_LOCK_FILE, output->partial) : NULL;
    rh_status status = parent && output->lock_path ? make_parents(output->path) : RH_ERR_NOMEM;
    if (status == RH_OK && is_mount_point(output->path, parent))
        status = rh_i_fail(RH_ERR_IO, "%s is a mount point; name a folder inside it", output->path);
    if (status == RH_OK)
        status = rh_i_partial_each(output->path, remove_abandoned, output);
    free(parent);
    if (status != RH_OK)
        return status;
    if (mkdir(output->partial, 0777) != 0 ||
        (output->lock = open(output->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return rh_i_disk_fail("write", output->path);
    rh_i_partial_lock(output->lock);
    return inherit_access(output);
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

static rh_status name_output(const char *path, const rh_i_output_options *options, rh_i_output *out)
{
    *out = RH_I_NO_OUTPUT;
    out->options = *options;
    if (!*path)
        return rh_i_fail(RH_ERR_ARGUMENT, "the output's path is empty");
    out->path = true_name(path);
    return out->path ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_output_begin(const char *path, const rh_i_output_options *options, rh_i_output *out)
{
    bool replaces = false;
    rh_status status = name_output(path, options, out);
    out->id = rh_i_unique_bits();
    if (status == RH_OK)
        status = check_place(out, &replaces);
    return status == RH_OK ? make_partial(out) : status;
}

rh_status rh_i_output_join(const char *path, const rh_i_output_options *options, uint64_t id,
                           const char *suffix, rh_i_output *out)
{
    rh_status status = name_output(path, options, out);
    out->id = id;
    out->is_joined = true;
    if (status != RH_OK)
        return status;
    if (!(out->partial = rh_i_format("%s%s", out->path, suffix)))
        return RH_ERR_NOMEM;
    if (access(out->partial, W_OK) != 0)
        return rh_i_fail(RH_ERR_IO,
                         "cannot write %s: %s; every rank must name the same folder, on a file "
                         "system that all share",
                         path, strerror(errno));
    return RH_OK;
}

/* Move the folder to path.old or, if that is taken, to a longer name. To be freed. On NFS, a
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
static rh_status replace_in_steps(const rh_i_output *output)
{
    const rh_i_folder_kind *kind = output->options.kind;
    const char *path = output->path;
    char *old = NULL;
    rh_status status = move_aside(path, &old);
    const bool is_aside = status == RH_OK;
    if (is_aside)
        status = check_base(output, old);
    if (status == RH_OK && rename(output->partial, path) != 0)
        status = rh_i_disk_fail("replace", path);
    /* If it cannot move back, another job has replaced it. */
    if (is_aside && (status == RH_OK || (rename(old, path) != 0 && kind->is_folder(path))))
        remove_folder(kind, old);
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
    if (status == RH_OK)
        status = check_base(output, output->path);
    if (status != RH_OK)
        return status;
    if (!replaces && !output->base_id)
        return rename(output->partial, output->path) == 0 ? RH_OK
                                                          : rh_i_disk_fail("write", output->path);
    if (!exchange(output->partial, output->path))
        return replace_in_steps(output);
    status = check_base(output, output->partial);
    if (status != RH_OK)
        exchange(output->partial, output->path);
    return status;
}

static rh_status publish(const rh_i_output *output)
{
    remove_temporary_files(output->partial);
    rh_status status = rh_i_disk_sync(output->partial);
    if (status != RH_OK)
        return status;
    status = move_into_place(output);
    for (int attempt = 1; status != RH_OK && status != RH_ERR_NOMEM && status != RH_ERR_STATE &&
                          attempt < PUBLISH_ATTEMPTS;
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
    if (status == RH_OK && !output->is_joined)
        status = publish(output);
    if (output->partial && !output->is_joined) /* After an exchange, this is the old folder. */
        remove_folder(output->options.kind, output->partial);
    if (output->base_lock >= 0)
        close(output->base_lock);
    free(output->lock_path);
    free(output->partial);
    free(output->path);
    *output = RH_I_NO_OUTPUT;
    return status;
}
