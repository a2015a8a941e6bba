/* Stand-ins for what the library calls, which count the calls and can spoil one. They reach a test
 * program through the linker's --wrap and MPI's profiling interface; the library has none. */
#ifndef TESTS_FAULTS_HOOKS_H
#define TESTS_FAULTS_HOOKS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum hook_kind {
    HOOK_ALLOCATION, /* Of memory, a mapping or a thread. */
    HOOK_HDF5,
    HOOK_TRANSFER, /* Sending requests or replies, which cannot be made to fail. */
    HOOK_KINDS
} hook_kind;

/* Have the call of a kind that follows so many others fail, or if strike is not NULL, run that and
 * then go on. */
void hooks_arm(hook_kind kind, int64_t spared, void (*strike)(void));

/* Returns the name of the call that was spoilt, or NULL if none was. */
const char *hooks_disarm(void);

int64_t hooks_calls(hook_kind kind);

/* Open the definition of a stand-in for a function that the linker wraps. */
#define WRAP(result, name, parameters)                                                             \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters

/* Whether to spoil this call. */
bool hooks_hit(hook_kind kind, const char *name);

/* What the process holds. Blocks and bytes are those that the library allocated or mapped. */
typedef struct resources {
    int64_t blocks;
    int64_t bytes;
    int64_t communicators;
    int64_t descriptors;
    int64_t hdf5_ids;
} resources;

resources hooks_resources(void);

/* The most bytes held since the last call. */
int64_t hooks_peak_bytes(void);

/* The ids that HDF5 gave the library and that are still open. */
int64_t hooks_hdf5_ids(void);

#endif
