/* The files behind a user's dataset. Where one is missing, short or still being written, HDF5 gives
 * zeros and no error. */
#ifndef RH_FORMAT_H5_SOURCES_H
#define RH_FORMAT_H5_SOURCES_H

#include "format/h5.h"

/* Take the shared lock that HDF5's readers take, on a descriptor that the caller closes unless it
 * is -1. RH_ERR_IO if a writer holds the file. A file system without locks cannot tell. */
rh_status rh_i_h5_lock(const char *path, int *descriptor);

/* Check the dataset's own file, its external raw storage, and the sources of a virtual one.
 * RH_ERR_NOT_FOUND if some of the data is missing; RH_ERR_IO as above. */
rh_status rh_i_h5_check_sources(hid_t dataset);

#endif
