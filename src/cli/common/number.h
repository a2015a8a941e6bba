/* Numbers to and from text, without loss. */
#ifndef CLI_COMMON_NUMBER_H
#define CLI_COMMON_NUMBER_H

#include <rankhop.h>

typedef struct cli_text {
    char text[40];
} cli_text;

/* Each reads the whole of text, or returns false. A whole number may be spelt 5.0 or 1e6. */
bool cli_read_integer(const char *text, int64_t *out);
bool cli_read_unsigned(const char *text, uint64_t *out);
bool cli_read_real(const char *text, double *out); /* Finite. */

bool cli_is_floating(rh_dtype dtype);

/* One element, in digits that read back as the same value of its type. */
cli_text cli_format_element(rh_dtype dtype, const void *element);

/* Such as "1,234,567". */
cli_text cli_format_count(int64_t count);

/* Such as "1.5 GiB". */
cli_text cli_format_bytes(double bytes);

/* Such as "4.2 s" or "3 min 05 s". */
cli_text cli_format_duration(double seconds);

/* Seconds since some fixed moment. */
double cli_now(void);

/* An ISO 8601 date in UTC, such as 2024-01-31, with T12:00 or T12:00:00.5 after it if need be. */
bool cli_read_date(const char *text, int64_t *seconds, int64_t *nanoseconds);

#endif
