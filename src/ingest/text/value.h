/* What the text of one cell means. Nothing here depends on the locale or the time zone. */
#ifndef RH_INGEST_TEXT_VALUE_H
#define RH_INGEST_TEXT_VALUE_H

#include "base/buffer.h"

/* Every integer below this is a float64. */
#define RH_I_EXACT_LIMIT (INT64_C(1) << 53)

typedef enum rh_i_value_kind {
    RH_I_MISSING,
    RH_I_NUMBER,
    RH_I_TIME, /* In seconds since 1970, UTC. */
    RH_I_TRUTH,
    RH_I_WORDS
} rh_i_value_kind;

typedef struct rh_i_value {
    rh_i_value_kind kind;
    bool is_real;      /* Whether real holds it, or integer. */
    bool is_ambiguous; /* The other style reads it otherwise; this is by a point, or day first. */
    bool is_rounded;   /* A time with digits past the microsecond. */
    int64_t integer;
    double real;
} rh_i_value;

/* How a column writes its values. Each is 0 until a value shows it. */
typedef struct rh_i_style {
    char mark;  /* The decimal mark: '.' or ','. */
    char first; /* What a date such as 01/02/2024 opens with: 'd' or 'm'. */
} rh_i_style;

rh_i_value rh_i_value_read(rh_i_bytes text, rh_i_style *style);

/* The part of rh_i_value_read() that knows dates. False if text is none. */
bool rh_i_time_read(rh_i_bytes text, rh_i_style *style, rh_i_value *value);

/* Whether a value is a whole number that is exact and not negative, and which. */
bool rh_i_value_is_count(const rh_i_value *value, int64_t *count);

/* Whether text is a word, in any letter case. The word is in lower case. */
bool rh_i_bytes_are(rh_i_bytes text, const char *word);

static inline bool rh_i_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char rh_i_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static inline bool rh_i_is_letter(char c)
{
    return rh_i_lower(c) >= 'a' && rh_i_lower(c) <= 'z';
}

#endif
