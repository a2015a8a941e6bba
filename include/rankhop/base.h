/** @file
 *  Status codes, ids, element types and notices. */
#ifndef RANKHOP_BASE_H
#define RANKHOP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define RH_API __attribute__((visibility("default")))
#else
#define RH_API
#endif

#define RH_VERSION_MAJOR 1
#define RH_VERSION_MINOR 1
#define RH_VERSION_PATCH 0

/** The most dimensions that one row of an attribute can have. */
#define RH_MAX_ROW_DIMS 8

/** A node or edge: its row number, within its type, in the user's input. */
typedef int64_t rh_id;

/** What a call returns. The numbers never change. */
typedef enum rh_status {
    RH_OK = 0,
    RH_ERR_ARGUMENT = 1,    /**< An argument or option is invalid. */
    RH_ERR_RANGE = 2,       /**< An id or index is out of range. */
    RH_ERR_NOT_FOUND = 3,   /**< Nothing has that name or key. */
    RH_ERR_EXISTS = 4,      /**< The name or path is taken. */
    RH_ERR_NOMEM = 5,       /**< Memory ran out. */
    RH_ERR_IO = 6,          /**< A file cannot be opened, read or written. */
    RH_ERR_FORMAT = 7,      /**< A file or message is damaged, or not what it should be. */
    RH_ERR_LIMIT = 8,       /**< A stated limit is exceeded. */
    RH_ERR_UNSUPPORTED = 9, /**< This build or this world cannot do it. */
    RH_ERR_STATE = 10,      /**< The call is not allowed at this point. */
    RH_ERR_MISMATCH = 11,   /**< Ranks made different calls, or passed different options. */
    RH_ERR_TIMEOUT = 12,    /**< A deadline passed. */
    RH_ERR_CANCELLED = 13,  /**< A callback or another rank asked to stop. */
    RH_ERR_MPI = 14,        /**< MPI failed. Other ranks may not know; abort the job. */
    RH_ERR_BROKEN = 15,     /**< An earlier failure left the world unusable; abort the job. */
    RH_ERR_HANDLER = 16     /**< A remote handler failed for a reason of its own. */
} rh_status;

/** The type of an attribute's elements. The numbers never change. */
typedef enum rh_dtype {
    RH_DTYPE_NONE = 0,
    RH_BOOL = 1, /**< One byte, 0 or 1. */
    RH_INT8 = 2,
    RH_INT16 = 3,
    RH_INT32 = 4,
    RH_INT64 = 5,
    RH_UINT8 = 6,
    RH_UINT16 = 7,
    RH_UINT32 = 8,
    RH_UINT64 = 9,
    RH_FLOAT16 = 10,
    RH_BFLOAT16 = 11,
    RH_FLOAT32 = 12,
    RH_FLOAT64 = 13,
    /* These two are for storage: an attribute of either is delivered as RH_FLOAT32 by default. */
    RH_FLOAT8_E4M3FN = 14, /**< From -448 to 448, or NaN, with 3 bits of fraction. */
    RH_QINT8 = 15          /**< An int8, times the scale of its column; -128 is NaN. */
} rh_dtype;

/** What a time counts; dates count it from 1970 UTC. As in NumPy, the least RH_INT64 of a time
 *  with a unit is NaT, a missing time. The numbers never change. */
typedef enum rh_time_unit {
    RH_UNIT_NONE = 0, /**< A plain number. */
    RH_UNIT_YEARS = 1,
    RH_UNIT_MONTHS = 2,
    RH_UNIT_WEEKS = 3,
    RH_UNIT_DAYS = 4,
    RH_UNIT_HOURS = 5,
    RH_UNIT_MINUTES = 6,
    RH_UNIT_SECONDS = 7,
    RH_UNIT_MILLISECONDS = 8,
    RH_UNIT_MICROSECONDS = 9,
    RH_UNIT_NANOSECONDS = 10
} rh_time_unit;

typedef enum rh_log_level { RH_LOG_INFO = 0, RH_LOG_WARNING = 1 } rh_log_level;

/** Receives a notice, on any of the library's threads. It must not call rankhop. */
typedef void (*rh_log_fn)(void *user, rh_log_level level, const char *message);

/** A caller's source of memory, such as pages pinned for a GPU. Its functions run on any thread,
 *  several at once, and must not call rankhop, except to release batches. This struct is fixed. */
typedef struct rh_allocator {
    void *(*allocate)(void *user, size_t bytes); /**< Aligned to 64 bytes; NULL on failure. */
    void (*release)(void *user, void *memory);
    void *user;
} rh_allocator;

/** The version of the library in use, such as "1.1.0". Local. */
RH_API const char *rh_version(void);

/** A few words for a status code. Local. */
RH_API const char *rh_status_string(rh_status status);

/** The message of this thread's latest failed call, valid until its next call. Local. */
RH_API const char *rh_last_error(void);

/** NumPy's name for an element type, or NULL if there is no such type. Local. */
RH_API const char *rh_dtype_name(rh_dtype dtype);

/** The bytes in one element, or 0 if there is no such type. Local. */
RH_API size_t rh_dtype_size(rh_dtype dtype);

/** NumPy's name for a unit of time, such as "ms", or NULL if there is no such unit. Local. */
RH_API const char *rh_time_unit_name(rh_time_unit unit);

/** Convert count elements to another type. Floating results round to nearest, ties to even. Local.
 *  @return RH_ERR_RANGE if an integer or boolean result cannot hold a value exactly, or a value is
 *          too large for RH_FLOAT8_E4M3FN; RH_ERR_ARGUMENT for RH_QINT8, which needs scales. */
RH_API rh_status rh_dtype_convert(rh_dtype from, const void *values, size_t count, rh_dtype to,
                                  void *out);

#ifdef __cplusplus
}
#endif

#endif
