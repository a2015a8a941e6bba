/* What the libFuzzer targets share. fuzz.sh builds and runs them. */
#ifndef TESTS_INGEST_FUZZING_H
#define TESTS_INGEST_FUZZING_H

#include <rankhop/base.h>

#define WAY(...) ((const char *const[]){__VA_ARGS__, NULL})

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Read bytes as a file, with the options of the way that their last byte picks, and abort unless
 * that fails with a message or gives a sound graph. A way is pairs of an option and its value, up
 * to NULL. In a value, %s stands for the file; the option "" gives the file as the input. */
void fuzz_file(const char *const *const *ways, size_t way_count, const uint8_t *data, size_t size);

#endif
