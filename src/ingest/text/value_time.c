/* Dates and times. strptime() would follow the locale, and knows no fractions of a second. */
#include <string.h>

#include "ingest/text/value.h"

enum { MAX_DIGITS = 9, MICRO = 1000000, NANO = 1000000000, CENTURY_PIVOT = 69 };

typedef struct moment {
    const char *at, *end;
    int year, month, day;
    bool has_either_order; /* day and month are as written, and may be the other way round. */
    int seconds;           /* Since midnight, less the zone's offset. */
    int nanoseconds;
} moment;

/* Take one of some characters, and return it, or 0. */
static char take_any(moment *time, const char *characters)
{
    for (; time->at < time->end && *characters; characters++)
        if (*time->at == *characters)
            return *time->at++;
    return 0;
}

static void skip(moment *time, const char *characters)
{
    while (take_any(time, characters))
        continue;
}

/* Take up to most digits, and return how many. */
static int take_integer(moment *time, int most, int *integer)
{
    int count = 0;
    for (*integer = 0; count < most && time->at < time->end && rh_i_is_digit(*time->at); count++)
        *integer = *integer * 10 + (*time->at++ - '0');
    return count;
}

/* Take a word from a list, whole or cut to three letters or more. Returns its place from 1, or 0.
 */
static int take_word(moment *time, const char *const *words)
{
    size_t size = 0;
    while (time->at + size < time->end && rh_i_is_letter(time->at[size]))
        size++;
    for (int w = 0; size > 0 && words[w]; w++) {
        size_t same = 0;
        while (same < size && rh_i_lower(time->at[same]) == words[w][same])
            same++;
        if (same == size && (size >= 3 || !words[w][size])) {
            time->at += size;
            return w + 1;
        }
    }
    return 0;
}

static bool take_month(moment *time)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    time->month = take_word(time, months);
    if (time->month)
        skip(time, " .,-/");
    return time->month > 0;
}

static void skip_ordinal(moment *time)
{
    static const char *const endings[] = {"st", "nd", "rd", "th", NULL};
    take_word(time, endings);
}

static bool take_year(moment *time, bool may_be_short)
{
    int count = take_integer(time, MAX_DIGITS, &time->year);
    if (count == 2)
        time->year += time->year < CENTURY_PIVOT ? 2000 : 1900;
    return count == 4 || (count == 2 && may_be_short);
}

static bool take_zone(moment *time)
{
    static const char *const zones[] = {"z", "utc", "gmt", NULL};
    int hours = 0;
    int minutes = 0;
    take_word(time, zones);
    char sign = take_any(time, "+-");
    if (!sign)
        return true;
    if (!take_integer(time, 2, &hours))
        return false;
    take_any(time, ":");
    take_integer(time, 2, &minutes);
    time->seconds += (sign == '+' ? -60 : 60) * (hours * 60 + minutes);
    skip(time, " ");
    take_word(time, zones);
    return hours < 24 && minutes < 60;
}

static bool take_clock(moment *time, bool is_compact)
{
    static const char *const halves[] = {"am", "pm", NULL};
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_integer(time, 2, &hour) || !(is_compact || take_any(time, ":")) ||
        take_integer(time, 2, &minute) != 2)
        return false;
    if ((is_compact || take_any(time, ":")) && take_integer(time, 2, &second) != 2)
        return false;
    if (take_any(time, ".,"))
        for (int n = take_integer(time, MAX_DIGITS, &time->nanoseconds); n < MAX_DIGITS; n++)
            time->nanoseconds *= 10;
    skip(time, " ");
    int half = take_word(time, halves);
    if (hour > (half ? 12 : 24) || minute > 59 || second > 60)
        return false;
    time->seconds = ((half ? hour % 12 + 12 * (half - 1) : hour) * 60 + minute) * 60 + second;
    skip(time, " ");
    return take_zone(time);
}

/* The rest of "January 15, 2024", or of "Jan 15 10:30:00 2024" as ctime() writes it. */
static bool take_after_month(moment *time)
{
    if (!take_integer(time, 2, &time->day))
        return false;
    skip_ordinal(time);
    if (!take_any(time, " ,-/"))
        return false;
    skip(time, " ");
    moment with_clock = *time;
    if (take_clock(&with_clock, false))
        *time = with_clock;
    skip(time, " ");
    return take_year(time, false);
}

static bool take_after_day(moment *time, const rh_i_style *style)
{
    skip_ordinal(time);
    char mark[2] = {take_any(time, "-/. "), 0};
    bool is_spaced = mark[0] == ' ' || take_any(time, " ");
    if (take_month(time))
        return take_year(time, true);
    /* No country that writes dots puts the month first. */
    time->has_either_order = mark[0] != '.' || style->first == 'm';
    return !is_spaced && take_integer(time, 2, &time->month) && take_any(time, mark) &&
           take_year(time, mark[0] == '/');
}

static bool take_date(moment *time, const rh_i_style *style)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    if (take_word(time, weekdays))
        skip(time, " ,");
    if (take_month(time))
        return take_after_month(time);
    int opening = 0;
    int count = take_integer(time, MAX_DIGITS, &opening);
    if (count == 8) {
        time->year = opening / 10000;
        time->month = opening / 100 % 100;
        time->day = opening % 100;
        return take_any(time, "T") && take_clock(time, true);
    }
    if (count != 4) {
        time->day = opening;
        return (count == 1 || count == 2) && take_after_day(time, style);
    }
    time->year = opening;
    char mark[2] = {take_any(time, "-/."), 0};
    return (take_month(time) || (take_integer(time, 2, &time->month) && take_any(time, mark))) &&
           take_integer(time, 2, &time->day);
}

static bool is_day(int year, int month, int day)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return year > 0 && month >= 1 && month <= 12 && day >= 1 &&
           day <= lengths[month - 1] + (month == 2 && is_leap);
}

/* Years are taken to start in March, which puts a leap day last. */
static int64_t days_since_1970(const moment *time)
{
    int year = time->year - (time->month < 3);
    int month = (time->month + 9) % 12;
    return year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + time->day -
           719469;
}

/* Put day and month in the column's order, learning it if only one fits. True if both do. */
static bool settle_order(moment *time, rh_i_style *style)
{
    bool as_written = is_day(time->year, time->month, time->day);
    bool swapped = is_day(time->year, time->day, time->month);
    if (!style->first && as_written != swapped)
        style->first = as_written ? 'd' : 'm';
    if (style->first == 'm') {
        int month = time->day;
        time->day = time->month;
        time->month = month;
    }
    return !style->first && time->day != time->month;
}

bool rh_i_time_read(rh_i_bytes text, rh_i_style *style, rh_i_value *value)
{
    moment time = {.at = text.data, .end = text.data + text.size};
    if (!take_date(&time, style))
        return false;
    if (time.at < time.end) {
        if (!take_any(&time, "T ,_"))
            return false;
        skip(&time, " ");
        if (!take_clock(&time, false) || time.at < time.end)
            return false;
    }
    bool is_ambiguous = time.has_either_order && settle_order(&time, style);
    if (!is_day(time.year, time.month, time.day))
        return false;
    int64_t seconds = days_since_1970(&time) * 86400 + time.seconds;
    *value = (rh_i_value){.kind = RH_I_TIME,
                          .is_real = time.nanoseconds > 0,
                          .is_ambiguous = is_ambiguous,
                          .is_rounded = time.nanoseconds % (NANO / MICRO) != 0,
                          .integer = seconds};
    if (value->is_real)
        value->real = (double)(((long double)seconds * NANO + time.nanoseconds) / NANO);
    return true;
}
