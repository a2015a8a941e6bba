#include "format/h5.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dtype.h"
#include "format/disk.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Part files are little-endian and are mapped as they are."
#endif

enum { CAUSE_SIZE = 200, METADATA_BYTES = 128 << 10 };

rh_i_h5_printer rh_i_h5_mute(void)
{
    rh_i_h5_printer printer = {.saved = false};
    printer.saved = H5Eget_auto2(H5E_DEFAULT, &printer.print, &printer.data) >= 0;
    if (printer.saved)
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return printer;
}

void rh_i_h5_unmute(rh_i_h5_printer printer)
{
    if (printer.saved)
        H5Eset_auto2(H5E_DEFAULT, printer.print, printer.data);
}

static herr_t keep_first_cause(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth == 0 && error->desc)
        snprintf(cause, CAUSE_SIZE, " (%.*s)", (int)strcspn(error->desc, "\n"), error->desc);
    return 0;
}

rh_status rh_i_h5_fail(rh_status status, const char *format, ...)
{
    char cause[CAUSE_SIZE] = "";
    char message[RH_I_MESSAGE_SIZE];
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first_cause, cause);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return rh_i_fail(status, "%s%s", message, cause);
}

void rh_i_h5_close(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

/* id if all went well; else close it. */
static hid_t kept_if(bool good, hid_t id)
{
    if (good)
        return id;
    rh_i_h5_close(id);
    return H5I_INVALID_HID;
}

static hid_t bool_type(void)
{
    hid_t type = H5Tenum_create(H5T_STD_I8LE);
    return kept_if(type >= 0 && H5Tenum_insert(type, "FALSE", &(int8_t){0}) >= 0 &&
                       H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0,
                   type);
}

static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    return kept_if(type >= 0 && H5Tset_fields(type, 15, 10, 5, 0, 10) >= 0 &&
                       H5Tset_size(type, 2) >= 0 && H5Tset_ebias(type, 15) >= 0,
                   type);
}

rh_dtype rh_i_h5_stored_as(rh_dtype dtype)
{
    switch (dtype) {
    case RH_BFLOAT16: return RH_UINT16;
    case RH_FLOAT8_E4M3FN: return RH_UINT8;
    case RH_QINT8: return RH_INT8;
    default: return dtype;
    }
}

hid_t rh_i_h5_type(rh_dtype dtype)
{
    switch (rh_i_h5_stored_as(dtype)) {
    case RH_BOOL: return bool_type();
    case RH_INT8: return H5Tcopy(H5T_STD_I8LE);
    case RH_INT16: return H5Tcopy(H5T_STD_I16LE);
    case RH_INT32: return H5Tcopy(H5T_STD_I32LE);
    case RH_INT64: return H5Tcopy(H5T_STD_I64LE);
    case RH_UINT8: return H5Tcopy(H5T_STD_U8LE);
    case RH_UINT32: return H5Tcopy(H5T_STD_U32LE);
    case RH_UINT64: return H5Tcopy(H5T_STD_U64LE);
    case RH_FLOAT16: return half_type();
    case RH_FLOAT32: return H5Tcopy(H5T_IEEE_F32LE);
    case RH_FLOAT64: return H5Tcopy(H5T_IEEE_F64LE);
    default: return H5Tcopy(H5T_STD_U16LE);
    }
}

static rh_dtype of_size(rh_dtype first, rh_dtype last, size_t size)
{
    for (rh_dtype dtype = first; dtype <= last; dtype++)
        if (rh_dtype_size(dtype) == size)
            return dtype;
    return RH_DTYPE_NONE;
}

static bool is_bool(hid_t type)
{
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "FALSE") >= 0 &&
           H5Tget_member_index(type, "TRUE") >= 0;
}

static rh_dtype classify(hid_t type)
{
    size_t size = H5Tget_size(type);
    H5T_class_t kind = H5Tget_class(type);
    if (kind == H5T_ENUM && is_bool(type))
        return RH_BOOL;
    if (kind == H5T_FLOAT && size == 2)
        return H5Tget_ebias(type) == 15 ? RH_FLOAT16 : RH_FLOAT32;
    if (kind == H5T_FLOAT)
        return of_size(RH_FLOAT32, RH_FLOAT64, size);
    H5T_sign_t sign = kind == H5T_INTEGER || kind == H5T_ENUM ? H5Tget_sign(type) : H5T_SGN_ERROR;
    if (sign == H5T_SGN_ERROR)
        return RH_DTYPE_NONE;
    return sign == H5T_SGN_NONE ? of_size(RH_UINT8, RH_UINT64, size)
                                : of_size(RH_INT8, RH_INT64, size);
}

rh_dtype rh_i_h5_dtype(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    rh_dtype dtype = type >= 0 ? classify(type) : RH_DTYPE_NONE;
    rh_i_h5_close(type);
    char tag[16];
    if (rh_dtype_size(dtype) > 2 || !rh_i_h5_read_text(dataset, RH_I_H5_TYPE_TAG, tag, sizeof tag))
        return dtype;
    rh_dtype named = rh_i_dtype_named(tag);
    return rh_i_h5_stored_as(named) == dtype ? named : dtype;
}

hid_t rh_i_h5_access(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool good = access >= 0 && H5Pset_fapl_sec2(access) >= 0;
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    good = good && H5Pset_file_locking(access, false, true) >= 0;
#endif
    return kept_if(good, access);
}

void rh_i_h5_limit_cache(hid_t file)
{
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Fget_mdc_config(file, &config) < 0)
        return;
    config.set_initial_size = true;
    config.initial_size = config.min_size = config.max_size = METADATA_BYTES;
    H5Fset_mdc_config(file, &config);
}

rh_status rh_i_h5_open(const char *path, hid_t *out)
{
    struct stat about;
    *out = H5I_INVALID_HID;
    if (stat(path, &about) != 0 || access(path, R_OK) != 0)
        return rh_i_disk_fail("open", path);
    if (!S_ISREG(about.st_mode))
        return rh_i_fail(RH_ERR_IO, "cannot open %s: it is not a regular file", path);
    hid_t properties = rh_i_h5_access();
    if (properties >= 0)
        *out = H5Fopen(path, H5F_ACC_RDONLY, properties);
    rh_status status =
        *out >= 0 ? RH_OK : rh_i_h5_fail(RH_ERR_FORMAT, "%s is damaged or not an HDF5 file", path);
    rh_i_h5_close(properties);
    return status;
}

static herr_t refuse_link(const char *parent_file, const char *parent_group, const char *file,
                          const char *object, unsigned *flags, hid_t access, void *user)
{
    (void)parent_file, (void)parent_group, (void)file, (void)object;
    (void)flags, (void)access, (void)user;
    return -1;
}

hid_t rh_i_h5_open_dataset(hid_t file, const char *name)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    hid_t dataset = H5I_INVALID_HID;
    if (access >= 0 && H5Pset_elink_cb(access, refuse_link, NULL) >= 0)
        dataset = H5Dopen2(file, name, access);
    rh_i_h5_close(access);
    return dataset;
}

int rh_i_h5_shape(hid_t dataset, hsize_t *shape)
{
    hid_t space = H5Dget_space(dataset);
    bool has_values = space >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL;
    int ndim = has_values ? H5Sget_simple_extent_dims(space, shape, NULL) : -1;
    rh_i_h5_close(space);
    return ndim;
}

/* Read an attribute of one element, as a value of the given type. */
static bool read_attribute(hid_t object, const char *name, hid_t type, void *out)
{
    hid_t attribute = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
    hid_t space = attribute >= 0 ? H5Aget_space(attribute) : H5I_INVALID_HID;
    bool read = space >= 0 && H5Sget_simple_extent_npoints(space) == 1 &&
                H5Aread(attribute, type, out) >= 0;
    rh_i_h5_close(space);
    rh_i_h5_close(attribute);
    return read;
}

bool rh_i_h5_read_number(hid_t object, const char *name, int64_t *out)
{
    return read_attribute(object, name, H5T_NATIVE_INT64, out);
}

bool rh_i_h5_read_text(hid_t object, const char *name, char *out, size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    bool read =
        type >= 0 && H5Tset_size(type, size) >= 0 && read_attribute(object, name, type, out);
    rh_i_h5_close(type);
    out[read ? size - 1 : 0] = '\0';
    return read;
}

char *rh_i_h5_escape(const char *name)
{
    char *escaped = rh_i_alloc(3 * strlen(name) + 1, 1);
    char *end = escaped;
    for (const char *at = name; escaped && *at; at++) {
        if (*at == '/' || *at == '%' || (*at == '.' && at == name))
            end += snprintf(end, 4, "%%%02X", (unsigned)*at);
        else
            *end++ = *at;
    }
    return escaped;
}
