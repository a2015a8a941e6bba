/* Reading one file of a data set. Every failure names the file. */
#ifndef RH_FORMAT_READER_H
#define RH_FORMAT_READER_H

#include "format/h5.h"
#include "format/manifest.h"

typedef struct rh_i_reader {
    char *path;
    hid_t file;
    rh_i_h5_printer printer;
    int64_t version; /* Of the format. */
    int fd;          /* The file's own. */
    size_t size;
    const char *mapping; /* NULL until an array is mapped. */
    const uint64_t *checksums;
    size_t checksum_count;
    rh_i_arena *arena; /* What is needed only while the file is open. */
} rh_i_reader;

typedef enum rh_i_access {
    RH_I_READ,        /* Into memory, checked against its checksum. */
    RH_I_MAP_CHECKED, /* Mapped where the layout allows, else read. */
    RH_I_MAP_UNCHECKED
} rh_i_access;

/* Open the file of a part, or of RH_I_META, and check that it is that, in a known version of the
 * format, and if id is not NULL, of that data set. The caller closes out, also after a failure. */
rh_status rh_i_reader_open(const char *folder, int part, const char *id, rh_i_reader *out);

/* Likewise the file that the revision with this id added to a part. */
rh_status rh_i_reader_open_added(const char *folder, int part, uint64_t id, rh_i_reader *out);

void rh_i_reader_close(rh_i_reader *reader);

/* Whether a file says that it is part of a data set, of any version. */
bool rh_i_reader_recognises(const char *folder, int part);

/* Fail with RH_ERR_FORMAT: the file is damaged, in the way described. */
#define rh_i_reader_damaged(reader, ...)                                                           \
    (rh_i_set_error(__VA_ARGS__),                                                                  \
     rh_i_fail(RH_ERR_FORMAT, "%s is damaged: %s", (reader)->path, rh_last_error()))

/* The length of a dataset of one dimension. */
rh_status rh_i_reader_length(const rh_i_reader *reader, const char *path, int64_t *rows);

/* Load the array at some index of the file's manifest. arena comes to own it; all calls that map
 * must pass the same. */
rh_status rh_i_reader_load(rh_i_reader *reader, size_t index, const rh_i_stored *array,
                           rh_i_access access, rh_i_arena **arena, const void **out);

/* The usual reason why ranks, or the files of one folder, disagree about a data set's id. */
#define RH_I_REPLACED_HINT                                                                         \
    "Was it replaced while it was being opened? That happens when every rank runs 'rankhop "       \
    "partition --force' or rankhop.partition; run it once"

#endif
