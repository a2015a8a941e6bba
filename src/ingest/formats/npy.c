#include "ingest/formats/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/reorder.h"
#include "array/stored.h"
#include "base/dtype.h"
#include "base/time_unit.h"

enum { MAX_HEADER = 1 << 16, PREAMBLE = 12, MAGIC_SIZE = sizeof RH_I_NPY_MAGIC - 1 };

typedef struct npy_header {
    rh_i_storage storage;
    char kind;
    rh_time_unit unit;
    int64_t start, bytes; /* Of the elements. */
} npy_header;

static rh_status fail_header(const char *key)
{
    return rh_i_fail(RH_ERR_FORMAT, "its .npy header has no valid '%s'", key);
}

/* The start of a key's value in a Python dictionary, or "". */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static rh_status add_extent(rh_i_storage *storage, int64_t extent)
{
    if (storage->ndim > RH_MAX_ROW_DIMS)
        return rh_i_fail(RH_ERR_LIMIT, "it passes the limit of %d dimensions", RH_MAX_ROW_DIMS + 1);
    storage->shape[storage->ndim++] = extent;
    return RH_OK;
}

static rh_status parse_shape(const char *at, rh_i_storage *storage)
{
    if (*at++ != '(')
        return fail_header("shape");
    for (at += strspn(at, " "); isdigit((unsigned char)*at); at += strspn(at, "L, ")) {
        char *end = NULL;
        rh_status status = add_extent(storage, strtoll(at, &end, 10));
        if (status != RH_OK)
            return status;
        at = end;
    }
    return *at == ')' ? RH_OK : fail_header("shape");
}

static bool is_time(char kind)
{
    return kind == 'M' || kind == 'm';
}

static bool is_text(char kind)
{
    return kind == 'S' || kind == 'U';
}

static rh_dtype dtype_of(char kind, long size)
{
    static const char *const stems[] = {"int", "uint", "float"};
    static const char kinds[] = "iuf";
    char name[32];
    if (kind == 'b' && size == 1)
        return RH_BOOL;
    if (is_time(kind))
        kind = 'i';
    const char *found = strchr(kinds, kind);
    if (!found || size < 1 || size > 8)
        return RH_DTYPE_NONE;
    snprintf(name, sizeof name, "%s%ld", stems[found - kinds], size * 8);
    return rh_i_dtype_named(name);
}

static rh_status parse_descr(const char *at, rh_i_storage *storage, char *kind)
{
    if (*at == '[')
        return rh_i_fail(RH_ERR_UNSUPPORTED, "it is a structured array; save each field by itself");
    if (*at && strchr("<>|=", *at))
        storage->swapped = *at++ == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>');
    if (!*at)
        return fail_header("descr");
    if (*at == 'O')
        return rh_i_fail(RH_ERR_UNSUPPORTED, "it is an object array, which holds pickled Python; "
                                             "save it with a numeric dtype");
    long size = strtol(at + 1, NULL, 10);
    *kind = *at;
    if (is_text(*kind)) {
        storage->dtype = *at == 'S' ? RH_UINT8 : RH_UINT32;
        return add_extent(storage, size);
    }
    storage->dtype = dtype_of(*at, size);
    if (!storage->dtype)
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "its dtype '%.*s' is not bool, an integer or a float of up to 64 bits",
                         (int)rh_i_min(strcspn(at, "'\""), 16), at);
    return RH_OK;
}

/* The unit in a descr such as <M8[us]. Multiples, and units below a nanosecond, give none. */
static rh_time_unit unit_of(const char *descr)
{
    char name[4] = "";
    sscanf(descr, "%*[<>|=Mm8][%3[^]]", name);
    return rh_i_time_unit_named(name);
}

static rh_status parse_header(const char *header, rh_i_storage *storage, char *kind)
{
    const char *order = find_value(header, "fortran_order");
    storage->fortran = strncmp(order, "True", 4) == 0;
    if (!storage->fortran && strncmp(order, "False", 5) != 0)
        return fail_header("fortran_order");
    rh_status status = parse_shape(find_value(header, "shape"), storage);
    if (status != RH_OK)
        return status;
    storage->fortran &= storage->ndim > 1;
    bool is_scalar = storage->ndim == 0;
    status = parse_descr(find_value(header, "descr"), storage, kind);
    if (status == RH_OK && is_text(*kind) && is_scalar) {
        storage->shape[1] = storage->shape[0];
        storage->shape[0] = 1;
        storage->ndim = 2;
    }
    return status;
}

/* The header's text, and where the elements start. */
static rh_status read_text(rh_i_array *bytes, int64_t offset, int64_t size, char **header,
                           int64_t *start)
{
    uint8_t opening[PREAMBLE] = {0};
    rh_status status = rh_i_array_read(bytes, offset, rh_i_min((size_t)size, PREAMBLE), opening);
    if (status != RH_OK)
        return status;
    if (memcmp(opening, RH_I_NPY_MAGIC, MAGIC_SIZE) != 0)
        return rh_i_fail(RH_ERR_FORMAT, "it is not a .npy file");
    int version = opening[MAGIC_SIZE];
    if (size >= PREAMBLE && (version < 1 || version > 3))
        return rh_i_fail(RH_ERR_FORMAT, "it has the unknown .npy version %d", version);
    int prefix = version == 1 ? PREAMBLE - 2 : PREAMBLE;
    int64_t length = 0;
    for (int i = prefix - 1; i >= MAGIC_SIZE + 2; i--)
        length = length << 8 | opening[i];
    if (length > MAX_HEADER)
        return rh_i_fail(RH_ERR_LIMIT, "its header passes the limit of %d bytes", MAX_HEADER);
    *start = prefix + length;
    if (*start > size)
        return rh_i_fail(RH_ERR_FORMAT, "it is truncated within its header");
    *header = rh_i_alloc((size_t)length + 1, 1);
    return *header ? rh_i_array_read(bytes, offset + prefix, (size_t)length, *header)
                   : RH_ERR_NOMEM;
}

static rh_status read_header(rh_i_array *bytes, int64_t offset, int64_t size, npy_header *header)
{
    char *text = NULL;
    *header = (npy_header){0};
    rh_status status = read_text(bytes, offset, size, &text, &header->start);
    if (status == RH_OK)
        status = parse_header(text, &header->storage, &header->kind);
    if (status == RH_OK && is_time(header->kind))
        header->unit = unit_of(find_value(text, "descr"));
    free(text);
    return status == RH_OK ? rh_i_storage_bytes(&header->storage, &header->bytes) : status;
}

static rh_status check_size(const npy_header *header, int64_t size)
{
    if (size - header->start == header->bytes)
        return RH_OK;
    if (size - header->start > header->bytes)
        return rh_i_fail(RH_ERR_FORMAT, "it is too long: its shape needs %" PRId64 " bytes",
                         header->bytes);
    return rh_i_fail(RH_ERR_FORMAT,
                     "it is truncated: its shape needs %" PRId64 " bytes, and it has %" PRId64,
                     header->bytes, size - header->start);
}

rh_status rh_i_npy_open(const rh_i_task *task, rh_i_array *bytes, int64_t offset, int64_t size,
                        const char *label, rh_i_array **out)
{
    npy_header header;
    rh_status status = read_header(bytes, offset, size, &header);
    if (status == RH_OK)
        status = check_size(&header, size);
    if (status != RH_OK)
        return rh_i_error_prefix(status, label);
    status = rh_i_stored_open(bytes, offset + header.start, &header.storage, label, out);
    if (status == RH_OK && header.storage.fortran)
        status = rh_i_reorder_if_wide(task, out);
    if (status == RH_OK) {
        (*out)->is_text = is_text(header.kind);
        (*out)->is_time = is_time(header.kind);
        (*out)->time_unit = header.unit;
    }
    return status;
}

/* Read the header from the first block, and see that the disk can take what it announces. */
static rh_status expect_array(const rh_i_task *task, const char *block, size_t size,
                              const char *label, npy_header *header)
{
    rh_i_array *bytes = rh_i_memory_bytes(label, block, (int64_t)size);
    rh_status status = bytes ? read_header(bytes, 0, (int64_t)size, header) : RH_ERR_NOMEM;
    rh_i_array_release(&bytes);
    return status == RH_OK ? rh_i_spill_expect(task, header->bytes, label)
                           : rh_i_error_prefix(status, label);
}

rh_status rh_i_npy_unpack(rh_i_read_fn read, void *from, const char *label, rh_i_spill *spill)
{
    npy_header header = {0};
    int64_t first = spill->size;
    char *block = rh_i_alloc_aligned(RH_I_BLOCK_BYTES, 1);
    rh_status status = block ? RH_OK : RH_ERR_NOMEM;
    for (size_t got = RH_I_BLOCK_BYTES; status == RH_OK && got == RH_I_BLOCK_BYTES &&
                                        spill->size - first <= header.start + header.bytes;) {
        status = read(from, block, RH_I_BLOCK_BYTES, &got);
        if (status == RH_OK && spill->size == first)
            status = expect_array(spill->task, block, got, label, &header);
        if (status == RH_OK)
            status = rh_i_spill_append(spill, block, got);
    }
    free(block);
    return status == RH_OK ? rh_i_error_prefix(check_size(&header, spill->size - first), label)
                           : status;
}
