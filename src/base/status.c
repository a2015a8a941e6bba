#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local rh_i_failure last_error;

#define TEXT(token) #token
#define DOTTED(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *rh_version(void)
{
    return DOTTED(RH_VERSION_MAJOR, RH_VERSION_MINOR, RH_VERSION_PATCH);
}

const char *rh_status_string(rh_status status)
{
    static const char *const names[] = {
        [RH_OK] = "success",
        [RH_ERR_ARGUMENT] = "invalid argument",
        [RH_ERR_RANGE] = "out of range",
        [RH_ERR_NOT_FOUND] = "not found",
        [RH_ERR_EXISTS] = "already exists",
        [RH_ERR_NOMEM] = "out of memory",
        [RH_ERR_IO] = "input or output failed",
        [RH_ERR_FORMAT] = "damaged or unknown format",
        [RH_ERR_LIMIT] = "limit exceeded",
        [RH_ERR_UNSUPPORTED] = "not supported",
        [RH_ERR_STATE] = "not allowed now",
        [RH_ERR_MISMATCH] = "ranks disagree",
        [RH_ERR_TIMEOUT] = "timed out",
        [RH_ERR_CANCELLED] = "cancelled",
        [RH_ERR_MPI] = "MPI failed",
        [RH_ERR_BROKEN] = "the world is broken",
        [RH_ERR_HANDLER] = "the handler failed",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

const char *rh_last_error(void)
{
    return last_error.message;
}

void rh_i_set_error(const char *format, ...)
{
    char message[RH_I_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error.message, message, strlen(message) + 1);
}

void rh_i_failure_keep(rh_i_failure *failure, rh_status status)
{
    if (status != RH_OK)
        *failure = last_error;
    failure->status = status;
}

rh_status rh_i_failure_raise(const rh_i_failure *failure)
{
    if (failure->status != RH_OK)
        last_error = *failure;
    return failure->status;
}
