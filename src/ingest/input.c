#include "ingest/input.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ingest/assemble.h"
#include "ingest/npy.h"
#include "ingest/stream.h"

static rh_status add_file(rh_i_draft *draft, const char *path, const rh_i_setting *map)
{
    rh_i_stream stream;
    rh_i_named_list arrays = {0};
    rh_i_array *bytes = NULL;
    rh_i_array *array = NULL;
    rh_status status = rh_i_stream_open(draft->task, path, &stream);
    if (status == RH_OK && strncmp(stream.head, "PK", 2) == 0) {
        status = rh_i_npz_open(draft->task, path, &arrays);
    } else if (status == RH_OK) {
        status = rh_i_stream_bytes(&stream, &bytes);
        if (status == RH_OK)
            status = rh_i_npy_open(bytes, 0, bytes->rows, path, &array);
        char *name = rh_i_copy_text(basename(path));
        name[rh_i_stem_length(name, ".npy")] = 0;
        if (status == RH_OK)
            status = rh_i_named_add(&arrays, map ? "map" : name, array);
        free(name);
    }
    for (int i = 0; status == RH_OK && i < arrays.count; i++)
        status = map ? rh_i_draft_add_array(draft, RH_I_ROLE_MAP, map->scope, NULL,
                                            arrays.items[i].array)
                     : rh_i_draft_add_named(draft, arrays.items[i].name, arrays.items[i].array);
    rh_i_named_free(&arrays);
    rh_i_array_release(&array);
    rh_i_array_release(&bytes);
    rh_i_stream_close(&stream);
    return status;
}

static rh_status add_path(rh_i_draft *draft, const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
        return add_file(draft, path, NULL);
    glob_t found;
    char *pattern = rh_i_format("%s/*.np[yz]", path);
    rh_status status = RH_OK;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; status == RH_OK && i < found.gl_pathc; i++)
        status = add_file(draft, found.gl_pathv[i], NULL);
    globfree(&found);
    free(pattern);
    return status;
}

static rh_status add_setting(rh_i_draft *draft, const rh_i_setting *setting)
{
    switch (setting->option) {
    case RH_I_PATH: return add_path(draft, setting->value);
    case RH_I_ARRAY: return rh_i_draft_add_named(draft, setting->scope, setting->array);
    case RH_I_MAP:
        return setting->array ? rh_i_draft_add_array(draft, RH_I_ROLE_MAP, setting->scope, NULL,
                                                     setting->array)
                              : add_file(draft, setting->value, setting);
    default: return rh_i_fail(RH_ERR_UNSUPPORTED, "--%s", rh_i_option_name(setting->option));
    }
}

rh_status rh_i_input_resolve(const rh_i_input *input, const rh_i_task *task, rh_i_whole *whole)
{
    rh_i_draft draft = {.input = input, .task = task, .whole = whole};
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && rh_i_setting_at(input, i); i++)
        status = add_setting(&draft, rh_i_setting_at(input, i));
    if (status == RH_OK)
        status = rh_i_draft_place(&draft);
    if (status == RH_OK)
        status = rh_i_draft_assemble(&draft);
    rh_i_draft_free(&draft);
    return status;
}
