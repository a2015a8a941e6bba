/* Failing with a message, and carrying a failure between threads and ranks. */
#ifndef RH_BASE_STATUS_H
#define RH_BASE_STATUS_H

#include <rankhop/base.h>

enum { RH_I_MESSAGE_SIZE = 1024 };

#define RH_I_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* A status with its message. */
typedef struct rh_i_failure {
    rh_status status;
    char message[RH_I_MESSAGE_SIZE];
} rh_i_failure;

/* Set this thread's message. The arguments may include rh_last_error(). */
void rh_i_set_error(const char *format, ...) RH_I_PRINTF(1, 2);

/* Set the message and yield status. A macro, so that analysers see which status results. */
#define rh_i_fail(status, ...) (rh_i_set_error(__VA_ARGS__), (rh_status)(status))

/* Keep status and, if it is a failure, this thread's message. */
void rh_i_failure_keep(rh_i_failure *failure, rh_status status);

/* Make a kept failure this thread's own, and return its status. */
rh_status rh_i_failure_raise(const rh_i_failure *failure);

#endif
