#include "cli/common/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char DIGITS[] = "0123456789";

bool cli_read_real(const char *text, double *out)
{
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || text[strspn(text, "0123456789+-.eE")] != '\0' || *end || !isfinite(value))
        return false;
    *out = value;
    return true;
}

/* The digits are read one by one, since a double cannot hold every 64-bit integer. */
bool cli_read_unsigned(const char *text, uint64_t *out)
{
    double rounded = 0;
    text += *text == '+';
    if (!isdigit((unsigned char)*text) || !cli_read_real(text, &rounded))
        return false;
    const char *end = text + strcspn(text, "eE");
    const long exponent = *end ? strtol(end + 1, NULL, 10) : 0;
    if (exponent < -1000 || exponent > 1000)
        return false;
    long whole_digits = (long)strspn(text, DIGITS) + exponent;
    uint64_t value = 0;
    for (; text < end || whole_digits > 0; whole_digits--) {
        text += text < end && *text == '.';
        const unsigned digit = text < end ? (unsigned)(*text++ - '0') : 0;
        if (whole_digits <= 0 ? digit != 0 : value > (UINT64_MAX - digit) / 10)
            return false;
        if (whole_digits > 0)
            value = value * 10 + digit;
    }
    *out = value;
    return true;
}

bool cli_read_integer(const char *text, int64_t *out)
{
    const bool negative = text[0] == '-' && text[1] != '+';
    uint64_t magnitude = 0;
    if (!cli_read_unsigned(text + negative, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

bool cli_read_date(const char *text, int64_t *seconds, int64_t *nanoseconds)
{
    enum { FRACTION_DIGITS = 9 };
    const bool has_seconds = strchr(text, ':') != strrchr(text, ':');
    struct tm parts = {0};
    const char *rest = strptime(text,
                                has_seconds         ? "%FT%T"
                                : strchr(text, ':') ? "%FT%R"
                                                    : "%F",
                                &parts);
    if (!rest)
        return false;
    const size_t digits = has_seconds && *rest == '.' ? strspn(++rest, "0123456789") : 0;
    *nanoseconds = 0;
    for (size_t i = 0; i < FRACTION_DIGITS; i++)
        *nanoseconds = 10 * *nanoseconds + (i < digits ? *rest++ - '0' : 0);
    const int day = parts.tm_mday;
    *seconds = timegm(&parts); /* Which moves 30 February into March. */
    return parts.tm_mday == day && (!*rest || strcmp(rest, "Z") == 0);
}

bool cli_is_floating(rh_dtype dtype)
{
    return dtype == RH_FLOAT16 || dtype == RH_BFLOAT16 || dtype == RH_FLOAT32 ||
           dtype == RH_FLOAT64;
}

static cli_text format_floating(rh_dtype dtype, const void *element)
{
    cli_text out = {"nan"};
    double value = 0;
    rh_dtype_convert(dtype, element, 1, RH_FLOAT64, &value);
    for (int digits = dtype == RH_FLOAT64 ? 15 : 6; digits <= 17 && !isnan(value); digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        const double read = strtod(out.text, NULL);
        uint64_t again = 0;
        rh_dtype_convert(RH_FLOAT64, &read, 1, dtype, &again);
        if (memcmp(&again, element, rh_dtype_size(dtype)) == 0)
            break;
    }
    return out;
}

cli_text cli_format_element(rh_dtype dtype, const void *element)
{
    if (cli_is_floating(dtype))
        return format_floating(dtype, element);
    cli_text out;
    int64_t value = 0;
    if (dtype == RH_UINT64) {
        snprintf(out.text, sizeof out.text, "%" PRIu64, *(const uint64_t *)element);
        return out;
    }
    rh_dtype_convert(dtype, element, 1, RH_INT64, &value);
    if (dtype == RH_BOOL)
        snprintf(out.text, sizeof out.text, "%s", value ? "true" : "false");
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value);
    return out;
}

cli_text cli_format_count(int64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    cli_text out = {""};
    for (int i = 0, used = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            out.text[used++] = ',';
        out.text[used++] = digits[i];
    }
    return out;
}

cli_text cli_format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    cli_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return out;
}

cli_text cli_format_duration(double seconds)
{
    cli_text out;
    const int whole = (int)fmin(seconds, 1e9);
    if (whole < 60)
        snprintf(out.text, sizeof out.text, "%.1f s", seconds);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%d min %02d s", whole / 60, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    return out;
}

double cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
