#include "faults/hooks.h"

#include <dirent.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_BLOCKS = 1 << 16 };

typedef struct block {
    const void *address;
    size_t bytes;
} block;

static atomic_llong calls[HOOK_KINDS];
static atomic_llong doomed[HOOK_KINDS]; /* The number of a call, from 1; or 0. */
static void (*_Atomic striker)(void);
static const char *_Atomic spoilt;
static atomic_llong communicators;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static block blocks[MOST_BLOCKS];
static resources held;
static int64_t peak_bytes;

void hooks_arm(hook_kind kind, int64_t spared, void (*strike)(void))
{
    spoilt = NULL;
    striker = strike;
    doomed[kind] = calls[kind] + spared + 1;
}

const char *hooks_disarm(void)
{
    for (int kind = 0; kind < HOOK_KINDS; kind++)
        doomed[kind] = 0;
    return spoilt;
}

int64_t hooks_calls(hook_kind kind)
{
    return calls[kind];
}

bool hooks_hit(hook_kind kind, const char *name)
{
    if (++calls[kind] != doomed[kind])
        return false;
    spoilt = name;
    void (*strike)(void) = striker;
    if (strike)
        strike();
    return !strike;
}

/* 0 where the system has no such folder. */
static int64_t count_entries(const char *folder)
{
    int64_t count = 0;
    DIR *listing = opendir(folder);
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

resources hooks_resources(void)
{
    pthread_mutex_lock(&mutex);
    resources now = held;
    pthread_mutex_unlock(&mutex);
    now.communicators = communicators;
    now.hdf5_ids = hooks_hdf5_ids();
    now.descriptors = count_entries("/proc/self/fd");
    return now;
}

int64_t hooks_peak_bytes(void)
{
    pthread_mutex_lock(&mutex);
    int64_t peak = peak_bytes;
    peak_bytes = held.bytes;
    pthread_mutex_unlock(&mutex);
    return peak;
}

static void *remember(void *address, size_t bytes)
{
    pthread_mutex_lock(&mutex);
    if (held.blocks == MOST_BLOCKS)
        abort();
    blocks[held.blocks++] = (block){address, bytes};
    held.bytes += (int64_t)bytes;
    peak_bytes = held.bytes > peak_bytes ? held.bytes : peak_bytes;
    pthread_mutex_unlock(&mutex);
    return address;
}

/* Others, such as realpath(), allocate blocks that were never remembered. */
static void forget(const void *address)
{
    pthread_mutex_lock(&mutex);
    int64_t index = held.blocks - 1;
    while (index >= 0 && blocks[index].address != address)
        index--;
    if (index >= 0) {
        held.bytes -= (int64_t)blocks[index].bytes;
        blocks[index] = blocks[--held.blocks];
    }
    pthread_mutex_unlock(&mutex);
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    void *memory = hooks_hit(HOOK_ALLOCATION, "calloc") ? NULL : __real_calloc(count, size);
    return memory ? remember(memory, count * size) : NULL;
}

WRAP(int, posix_memalign, (void **out, size_t alignment, size_t bytes))
{
    if (hooks_hit(HOOK_ALLOCATION, "posix_memalign"))
        return ENOMEM;
    int error = __real_posix_memalign(out, alignment, bytes);
    if (error == 0)
        remember(*out, bytes);
    return error;
}

WRAP(void, free, (void *memory))
{
    if (memory)
        forget(memory);
    __real_free(memory);
}

WRAP(void *, mmap, (void *hint, size_t bytes, int protection, int flags, int fd, off_t offset))
{
    if (hooks_hit(HOOK_ALLOCATION, "mmap")) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    void *memory = __real_mmap(hint, bytes, protection, flags, fd, offset);
    return memory == MAP_FAILED ? memory : remember(memory, bytes);
}

WRAP(int, munmap, (void *memory, size_t bytes))
{
    forget(memory);
    return __real_munmap(memory, bytes);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *user))
{
    if (hooks_hit(HOOK_ALLOCATION, "pthread_create"))
        return EAGAIN;
    return __real_pthread_create(thread, attributes, run, user);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    communicators++;
    return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    communicators += color != MPI_UNDEFINED;
    return PMPI_Comm_split(comm, color, key, newcomm);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    communicators--;
    return PMPI_Comm_free(comm);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    hooks_hit(HOOK_TRANSFER, "MPI_Isend");
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    hooks_hit(HOOK_TRANSFER, "MPI_Ialltoallv");
    return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                           recvtype, comm, request);
}
