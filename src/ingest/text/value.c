#include "ingest/text/value.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXACT_DIGITS = 19, MAX_NUMBER = 400, MAX_EXPONENT = 9999, GROUP = 3 };

/* A number taken apart: its digits, as an integer, times ten to the exponent. */
typedef struct decimal {
    const char *at, *end;
    uint64_t digits; /* Valid if count is at most EXACT_DIGITS. */
    int count;       /* Significant digits. */
    int exponent;
    bool is_real;
} decimal;

bool rh_i_bytes_are(rh_i_bytes text, const char *word)
{
    size_t i = 0;
    while (i < text.size && word[i] && rh_i_lower(text.data[i]) == word[i])
        i++;
    return i == text.size && !word[i];
}

static bool take(decimal *number, const char *text)
{
    size_t size = strlen(text);
    if ((size_t)(number->end - number->at) < size || memcmp(number->at, text, size) != 0)
        return false;
    number->at += size;
    return true;
}

/* Take a sign if there is one, and say whether it is a minus. */
static bool take_minus(decimal *number)
{
    if (number->at == number->end || rh_i_is_digit(*number->at))
        return false;
    return !take(number, "+") && (take(number, "-") || take(number, "\xe2\x88\x92"));
}

static int take_digits(decimal *number)
{
    const char *start = number->at;
    const char *at = start;
    while (number->count == 0 && at < number->end && *at == '0')
        at++;
    const char *significant = at;
    uint64_t digits = number->digits;
    for (; at < number->end && rh_i_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    number->digits = digits;
    number->count += (int)(at - significant);
    number->at = at;
    return (int)(at - start);
}

static bool take_group_mark(decimal *number, char mark)
{
    return (mark == '.' ? take(number, ",") : take(number, ".")) || take(number, " ") ||
           take(number, "'") || take(number, "\xc2\xa0") || take(number, "\xe2\x80\xaf");
}

static bool take_exponent(decimal *number)
{
    decimal power = {.at = number->at + 1, .end = number->end};
    bool is_negative = take_minus(&power);
    if (take_digits(&power) == 0)
        return false;
    int size = power.count > 4 ? MAX_EXPONENT : (int)power.digits;
    number->exponent += is_negative ? -size : size;
    number->at = power.at;
    number->is_real = true;
    return true;
}

static bool take_number(decimal *number, char mark)
{
    int whole = take_digits(number);
    if (number->at < number->end && *number->at != mark && whole == number->count && whole > 0 &&
        whole <= GROUP)
        while (take_group_mark(number, mark))
            if (take_digits(number) != GROUP)
                return false;
    if (number->at < number->end && *number->at == mark) {
        number->at++;
        number->is_real = true;
        number->exponent = -take_digits(number);
    }
    if (number->exponent == 0 && (whole == 0 || (number->is_real && mark == ',')))
        return false;
    if (number->at < number->end && rh_i_lower(*number->at) == 'e' && !take_exponent(number))
        return false;
    return number->at == number->end;
}

/* One operation on exact operands rounds correctly. Rounding that again, to a double, is wrong
 * only if it lies halfway between two. */
static bool scale_quickly(const decimal *number, double *real)
{
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                         1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                         1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                         1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    size_t size = (size_t)abs(number->exponent);
    if (LDBL_MANT_DIG < 64 || number->count > EXACT_DIGITS || size >= RH_I_COUNT_OF(powers))
        return false;
    long double digits = (long double)number->digits;
    long double near = number->exponent < 0 ? digits / powers[size] : digits * powers[size];
    *real = (double)near;
    long double beyond = near + (near - *real);
    return near == *real || beyond != (double)beyond;
}

/* With no decimal mark left in the text, strtod() reads it alike in every locale. */
static double scale_slowly(rh_i_bytes text, int exponent)
{
    char plain[MAX_NUMBER + 16];
    size_t size = 0;
    for (size_t i = 0; i < text.size && rh_i_lower(text.data[i]) != 'e'; i++)
        if (rh_i_is_digit(text.data[i]))
            plain[size++] = text.data[i];
    snprintf(plain + size, sizeof plain - size, "e%d", exponent);
    return strtod(plain, NULL);
}

static bool read_number(rh_i_bytes text, char mark, rh_i_value *value)
{
    decimal number = {.at = text.data, .end = text.data + text.size};
    bool is_negative = take_minus(&number);
    rh_i_bytes rest = {number.at, (size_t)(number.end - number.at)};
    double real = INFINITY;
    if (rest.size > 0 && rh_i_is_letter(*rest.data)) {
        if (!rh_i_bytes_are(rest, "inf") && !rh_i_bytes_are(rest, "infinity"))
            return false;
    } else if (text.size > MAX_NUMBER || !take_number(&number, mark)) {
        return false;
    } else if (!number.is_real) {
        if (number.count > EXACT_DIGITS || number.digits > (uint64_t)INT64_MAX + is_negative)
            return false;
        *value = (rh_i_value){.kind = RH_I_NUMBER,
                              .integer = (int64_t)(is_negative ? -number.digits : number.digits)};
        return true;
    } else if (!scale_quickly(&number, &real)) {
        real = scale_slowly(rest, number.exponent);
        if (isinf(real))
            return false;
    }
    *value = (rh_i_value){.kind = RH_I_NUMBER, .is_real = true, .real = is_negative ? -real : real};
    return true;
}

/* Read a number in a column whose mark is unknown, and learn the mark if only one fits. */
static bool read_by_either_mark(rh_i_bytes text, rh_i_style *style, rh_i_value *value)
{
    rh_i_value other;
    bool by_point = read_number(text, '.', value);
    if (!memchr(text.data, '.', text.size) && !memchr(text.data, ',', text.size))
        return by_point;
    bool by_comma = read_number(text, ',', by_point ? &other : value);
    if (by_point != by_comma)
        style->mark = by_point ? '.' : ',';
    value->is_ambiguous = by_point && by_comma;
    return by_point || by_comma;
}

static bool is_missing(rh_i_bytes text)
{
    static const char *const words[] = {"",     "nan",  "-nan", "na",  "n/a", "#n/a", "<na>",
                                        "null", "none", "nat",  "\\n", "?",   "-",    "."};
    for (size_t i = 0; i < RH_I_COUNT_OF(words); i++)
        if (rh_i_bytes_are(text, words[i]))
            return true;
    return false;
}

rh_i_value rh_i_value_read(rh_i_bytes text, rh_i_style *style)
{
    rh_i_value value = {0};
    if (style->mark ? read_number(text, style->mark, &value)
                    : read_by_either_mark(text, style, &value))
        return value;
    if (rh_i_time_read(text, style, &value))
        return value;
    if (rh_i_bytes_are(text, "true") || rh_i_bytes_are(text, "false"))
        return (rh_i_value){.kind = RH_I_TRUTH, .integer = rh_i_lower(*text.data) == 't'};
    return (rh_i_value){.kind = is_missing(text) ? RH_I_MISSING : RH_I_WORDS};
}

bool rh_i_value_is_count(const rh_i_value *value, int64_t *count)
{
    if (value->kind != RH_I_NUMBER ||
        (value->is_real && !(value->real >= 0 && value->real < (double)RH_I_EXACT_LIMIT)))
        return false;
    *count = value->is_real ? (int64_t)value->real : value->integer;
    return *count >= 0 && (!value->is_real || (double)*count == value->real);
}
