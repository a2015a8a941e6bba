#include "partition/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/dataset.h"
#include "format/disk.h"

/* The next name in a folder, which may be NULL, other than . and .. */
static const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

/* Remove a data set's files, and the folder if that empties it. Nothing else is ever removed. */
static void remove_dataset(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const char *name; (name = next_name(folder));)
        if (rh_i_is_dataset_file(name))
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
    const char *name = next_name(folder);
    *replaces = !folder || name;
    while (name && rh_i_is_dataset_file(name))
        name = next_name(folder);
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

/* A descriptor, or -1; *locked tells whether the lock was free. */
static int open_and_lock(const char *path, bool *locked)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    *locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
    return fd;
}

/* Drafts for one path differ only in the digits after their last dash. */
static rh_status remove_dead_partials(const char *parent, const char *partial)
{
    const char *own = strrchr(partial, '/') ? strrchr(partial, '/') + 1 : partial;
    size_t shared = (size_t)(strrchr(own, '-') - own);
    DIR *folder = opendir(parent);
    rh_status status = RH_OK;
    for (const char *name; status == RH_OK && (name = next_name(folder));) {
        if (strlen(name) != strlen(own) || strncmp(name, own, shared) != 0)
            continue;
        char *path = rh_i_format("%s/%s", parent, name);
        bool dead = false;
        int fd = path ? open_and_lock(path, &dead) : -1;
        if (dead)
            remove_dataset(path);
        if (fd >= 0)
            close(fd);
        status = path ? RH_OK : RH_ERR_NOMEM;
        free(path);
    }
    if (folder)
        closedir(folder);
    return status;
}

static bool is_mount_point(const char *path, const char *parent)
{
    struct stat own;
    struct stat above;
    return stat(path, &own) == 0 && stat(parent, &above) == 0 && own.st_dev != above.st_dev;
}

static rh_status make_partial(rh_i_output *output)
{
    char *parent = rh_i_disk_parent(output->path);
    output->partial = rh_i_disk_partial_name(output->path);
    rh_status status = parent && output->partial ? make_parents(output->path) : RH_ERR_NOMEM;
    if (status == RH_OK && is_mount_point(output->path, parent))
        status = rh_i_fail(RH_ERR_IO, "%s is a mount point; name a folder inside it", output->path);
    if (status == RH_OK)
        status = remove_dead_partials(parent, output->partial);
    free(parent);
    if (status != RH_OK)
        return status;
    if (mkdir(output->partial, 0777) != 0)
        return rh_i_disk_fail("write", output->path);
    bool locked = false; /* Where locks do not work, no draft is ever taken for dead. */
    output->lock = open_and_lock(output->partial, &locked);
    return RH_OK;
}

/* Renaming acts on the last step of a path, which therefore must be the folder's own name. */
static char *true_name(const char *path)
{
    char *trimmed = rh_i_disk_trim(path);
    if (!trimmed)
        return NULL;
    struct stat about;
    const char *last = strrchr(trimmed, '/') ? strrchr(trimmed, '/') + 1 : trimmed;
    bool indirect = strcmp(last, ".") == 0 || strcmp(last, "..") == 0 ||
                    (lstat(trimmed, &about) == 0 && S_ISLNK(about.st_mode));
    char *resolved = indirect ? realpath(trimmed, NULL) : NULL;
    if (!resolved)
        return trimmed;
    free(trimmed);
    return resolved;
}

rh_status rh_i_output_begin(const char *path, bool force, rh_i_output *out)
{
    *out = (rh_i_output){.lock = -1, .force = force};
    if (!*path)
        return rh_i_fail(RH_ERR_ARGUMENT, "the output's path is empty");
    out->path = true_name(path);
    bool replaces = false;
    rh_status status = out->path ? check_place(out, &replaces) : RH_ERR_NOMEM;
    return status == RH_OK ? make_partial(out) : status;
}

rh_status rh_i_output_replace_in_steps(const char *partial, const char *path)
{
    char *old = rh_i_format("%s" RH_I_OLD_MARK, path);
    if (!old)
        return RH_ERR_NOMEM;
    rh_status status = RH_OK;
    if (rename(path, old) != 0) {
        status = rh_i_fail(RH_ERR_IO, "cannot move %s to %s: %s", path, old, strerror(errno));
    } else if (rename(partial, path) != 0) {
        status = rh_i_disk_fail("replace", path);
        rename(old, path);
    } else {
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

static rh_status publish(const rh_i_output *output)
{
    bool replaces = false;
    rh_status status = rh_i_disk_sync(output->partial);
    if (status == RH_OK) /* Again: the job may have taken hours. */
        status = check_place(output, &replaces);
    if (status != RH_OK)
        return status;
    if (!replaces && rename(output->partial, output->path) != 0)
        return rh_i_disk_fail("write", output->path);
    if (replaces && !exchange(output->partial, output->path))
        status = rh_i_output_replace_in_steps(output->partial, output->path);
    if (status == RH_OK)
        rh_i_disk_sync_name(output->path);
    return status;
}

rh_status rh_i_output_end(rh_i_output *output, rh_status status)
{
    if (status == RH_OK)
        status = publish(output);
    if (output->partial) /* After an exchange, this is the old data set. */
        remove_dataset(output->partial);
    if (output->lock >= 0)
        close(output->lock);
    free(output->partial);
    free(output->path);
    return status;
}
