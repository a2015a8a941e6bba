/* The parsers of arrays: .npy, the members of .npz, and SciPy's sparse matrices. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "ingest/fuzzing.h"

enum { LOCAL_HEADER = 30, CENTRAL_HEADER = 46 };

static size_t read_16(const uint8_t *at)
{
    return at[0] | (size_t)at[1] << 8;
}

/* Put the CRCs of stored members right, or no change to one would get past libzip. */
static void mend_checksums(uint8_t *zip, size_t size)
{
    for (uint8_t *entry = zip; entry + CENTRAL_HEADER <= zip + size; entry++) {
        size_t local = read_16(entry + 42);
        if (memcmp(entry, "PK\1\2", 4) != 0 || read_16(entry + 10) != 0 ||
            local + LOCAL_HEADER > size)
            continue;
        size_t start = local + LOCAL_HEADER + read_16(zip + local + 26) + read_16(zip + local + 28);
        size_t length = read_16(entry + 20);
        uLong crc = start + length <= size ? crc32(0, zip + start, (uInt)length) : 0;
        for (int i = 0; i < 4; i++)
            entry[16 + i] = (uint8_t)(crc >> 8 * i);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *const *const ways[] = {
        WAY("", "%s"),
        WAY("edges", "%s", "undirected", NULL, "merge-edges", NULL),
        WAY("edges", "%s", "keys", NULL),
        WAY("node-attr", "x=%s"),
        WAY("node-attr", "x=%s", "cast", "x=int16", "fill", "x=-1"),
        WAY("node-set", "train=%s"),
    };
    uint8_t *mended = rh_i_copy(data, size, 1);
    mend_checksums(mended, size);
    fuzz_file(ways, RH_I_COUNT_OF(ways), mended, size);
    free(mended);
    return 0;
}
