#include "ingest/text/paths.h"

#include <dirent.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/disk.h"

bool rh_i_is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

const char *rh_i_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

rh_status rh_i_paths_add(rh_i_paths *paths, char *path)
{
    if (!path || rh_i_buffer_append(&paths->room, &path, sizeof path) != RH_OK) {
        free(path);
        return RH_ERR_NOMEM;
    }
    paths->items = (char **)paths->room.data;
    paths->count++;
    return RH_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void sort_from(rh_i_paths *paths, size_t first)
{
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, compare_paths);
}

static rh_status add_entries(rh_i_paths *paths, const char *folder, const char *hiding_marks)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return rh_i_disk_fail("read", folder);
    const char *slash = *rh_i_base_name(folder) ? "/" : "";
    size_t first = paths->count;
    rh_status status = RH_OK;
    for (const struct dirent *entry = NULL; status == RH_OK && (entry = readdir(listing));)
        if (!strchr(hiding_marks, entry->d_name[0]))
            status = rh_i_paths_add(paths, rh_i_format("%s%s%s", folder, slash, entry->d_name));
    closedir(listing);
    sort_from(paths, first);
    return status;
}

rh_status rh_i_paths_add_folder(rh_i_paths *paths, const char *folder)
{
    return add_entries(paths, folder, ".");
}

static rh_status add_matches(rh_i_paths *paths, const char *pattern)
{
    glob_t found;
    size_t first = paths->count;
    rh_status status = RH_OK;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; status == RH_OK && i < found.gl_pathc; i++)
            status = rh_i_paths_add(paths, rh_i_copy_text(found.gl_pathv[i]));
    globfree(&found);
    sort_from(paths, first);
    return status;
}

/* A path that leads nowhere is kept, so that opening it gives the reason. Spark and Hadoop leave
 * files such as _SUCCESS among their shards. */
static rh_status add_item(rh_i_paths *paths, const char *item)
{
    size_t first = paths->count;
    bool is_folder = rh_i_is_folder(item);
    rh_status status = is_folder                 ? add_entries(paths, item, "._")
                       : access(item, F_OK) != 0 ? add_matches(paths, item)
                                                 : RH_OK;
    if (status != RH_OK || paths->count > first)
        return status;
    return is_folder ? rh_i_fail(RH_ERR_FORMAT, "the folder %s holds no files", item)
                     : rh_i_paths_add(paths, rh_i_copy_text(item));
}

static rh_status add_items(rh_i_paths *paths, char *list, const char *dividers)
{
    char *rest = NULL;
    rh_status status = RH_OK;
    for (char *item = strtok_r(list, dividers, &rest); status == RH_OK && item;
         item = strtok_r(NULL, dividers, &rest))
        status = add_item(paths, item);
    return status;
}

static rh_status add_listed(rh_i_paths *paths, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return rh_i_disk_fail("read", path);
    char *list = NULL;
    size_t room = 0;
    rh_status status = RH_OK;
    if (getdelim(&list, &room, 0, file) > 0)
        status = add_items(paths, list + (strncmp(list, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), "\r\n");
    free(list);
    fclose(file);
    return status;
}

rh_status rh_i_paths_add_shards(rh_i_paths *paths, const char *value)
{
    if (access(value, F_OK) == 0)
        return add_item(paths, value);
    size_t first = paths->count;
    char *list = rh_i_copy_text(value);
    rh_status status = !list           ? RH_ERR_NOMEM
                       : *value == '@' ? add_listed(paths, value + 1)
                                       : add_items(paths, list, ",");
    free(list);
    if (status == RH_OK && paths->count == first)
        return rh_i_fail(RH_ERR_ARGUMENT, "the list %s names no files", value);
    return status;
}

void rh_i_paths_free(rh_i_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    rh_i_buffer_free(&paths->room);
    *paths = (rh_i_paths){0};
}
