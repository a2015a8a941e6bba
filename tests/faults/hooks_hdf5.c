/* Stand-ins for the calls of HDF5 that opening a graph or saving an int64 attribute makes, apart
 * from closing an id. */
#include <hdf5.h>
#include <stdlib.h>

#include "faults/hooks.h"

enum { MOST_IDS = 1024 };

static hid_t ids[MOST_IDS];
static int id_count;

int64_t hooks_hdf5_ids(void)
{
    for (int index = id_count - 1; index >= 0; index--)
        if (H5Iis_valid(ids[index]) <= 0)
            ids[index] = ids[--id_count];
    return id_count;
}

static hid_t remember(hid_t id)
{
    if (id_count == MOST_IDS && hooks_hdf5_ids() == MOST_IDS)
        abort();
    ids[id_count++] = id;
    return id;
}

#define FAILS(result, failure, name, parameters, arguments)                                        \
    WRAP(result, name, parameters)                                                                 \
    {                                                                                              \
        return hooks_hit(HOOK_HDF5, #name) ? (failure) : __real_##name arguments;                  \
    }

#define OPENS(name, parameters, arguments)                                                         \
    WRAP(hid_t, name, parameters)                                                                  \
    {                                                                                              \
        return hooks_hit(HOOK_HDF5, #name) ? H5I_INVALID_HID : remember(__real_##name arguments);  \
    }

/* clang-format off */
OPENS(H5Dcreate2, (hid_t a, const char *b, hid_t c, hid_t d, hid_t e, hid_t f, hid_t g),
      (a, b, c, d, e, f, g))
OPENS(H5Fcreate, (const char *a, unsigned b, hid_t c, hid_t d), (a, b, c, d))
OPENS(H5Screate_simple, (int a, const hsize_t *b, const hsize_t *c), (a, b, c))
OPENS(H5Aget_space, (hid_t a), (a))
OPENS(H5Aopen, (hid_t a, const char *b, hid_t c), (a, b, c))
OPENS(H5Dget_space, (hid_t a), (a))
OPENS(H5Dget_type, (hid_t a), (a))
OPENS(H5Dopen2, (hid_t a, const char *b, hid_t c), (a, b, c))
OPENS(H5Fopen, (const char *a, unsigned b, hid_t c), (a, b, c))
OPENS(H5Pcreate, (hid_t a), (a))
OPENS(H5Tcopy, (hid_t a), (a))
OPENS(H5Tenum_create, (hid_t a), (a))

FAILS(htri_t, -1, H5Aexists, (hid_t a, const char *b), (a, b))
FAILS(herr_t, -1, H5Aread, (hid_t a, hid_t b, void *c), (a, b, c))
FAILS(haddr_t, HADDR_UNDEF, H5Dget_offset, (hid_t a), (a))
FAILS(herr_t, -1, H5Dread, (hid_t a, hid_t b, hid_t c, hid_t d, hid_t e, void *f),
      (a, b, c, d, e, f))
FAILS(herr_t, -1, H5Eget_auto2, (hid_t a, H5E_auto2_t *b, void **c), (a, b, c))
FAILS(herr_t, -1, H5Fget_vfd_handle, (hid_t a, hid_t b, void **c), (a, b, c))
FAILS(herr_t, -1, H5Pset_alignment, (hid_t a, hsize_t b, hsize_t c), (a, b, c))
FAILS(herr_t, -1, H5Pset_alloc_time, (hid_t a, H5D_alloc_time_t b), (a, b))
FAILS(herr_t, -1, H5Pset_char_encoding, (hid_t a, H5T_cset_t b), (a, b))
FAILS(herr_t, -1, H5Pset_create_intermediate_group, (hid_t a, unsigned b), (a, b))
FAILS(herr_t, -1, H5Pset_fill_time, (hid_t a, H5D_fill_time_t b), (a, b))
FAILS(herr_t, -1, H5Pset_libver_bounds, (hid_t a, H5F_libver_t b, H5F_libver_t c), (a, b, c))
FAILS(herr_t, -1, H5Pset_meta_block_size, (hid_t a, hsize_t b), (a, b))
FAILS(herr_t, -1, H5Pset_small_data_block_size, (hid_t a, hsize_t b), (a, b))
FAILS(herr_t, -1, H5Pset_chunk_cache, (hid_t a, size_t b, size_t c, double d), (a, b, c, d))
FAILS(herr_t, -1, H5Pset_elink_cb, (hid_t a, H5L_elink_traverse_t b, void *c), (a, b, c))
FAILS(herr_t, -1, H5Pset_fapl_sec2, (hid_t a), (a))
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
FAILS(herr_t, -1, H5Pset_file_locking, (hid_t a, hbool_t b, hbool_t c), (a, b, c))
#endif
FAILS(int, -1, H5Sget_simple_extent_dims, (hid_t a, hsize_t *b, hsize_t *c), (a, b, c))
FAILS(hssize_t, -1, H5Sget_simple_extent_npoints, (hid_t a), (a))
FAILS(H5S_class_t, H5S_NO_CLASS, H5Sget_simple_extent_type, (hid_t a), (a))
FAILS(herr_t, -1, H5Tenum_insert, (hid_t a, const char *b, const void *c), (a, b, c))
FAILS(htri_t, -1, H5Tequal, (hid_t a, hid_t b), (a, b))
FAILS(H5T_class_t, H5T_NO_CLASS, H5Tget_class, (hid_t a), (a))
FAILS(size_t, 0, H5Tget_ebias, (hid_t a), (a))
FAILS(int, -1, H5Tget_member_index, (hid_t a, const char *b), (a, b))
FAILS(int, -1, H5Tget_nmembers, (hid_t a), (a))
FAILS(H5T_sign_t, H5T_SGN_ERROR, H5Tget_sign, (hid_t a), (a))
FAILS(size_t, 0, H5Tget_size, (hid_t a), (a))
FAILS(herr_t, -1, H5Tset_ebias, (hid_t a, size_t b), (a, b))
FAILS(herr_t, -1, H5Tset_fields, (hid_t a, size_t b, size_t c, size_t d, size_t e, size_t f),
      (a, b, c, d, e, f))
FAILS(herr_t, -1, H5Tset_size, (hid_t a, size_t b), (a, b))
/* clang-format on */
