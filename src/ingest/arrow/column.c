#include "ingest/arrow/column.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"

/* A view of a text is four int32: its size, and then either the text itself, if it is short, or
 * its first bytes, its buffer and its offset. */
enum { VIEW_WORDS = 4, INLINE_BYTES = 12, FIRST_VIEW_BUFFER = 2 };

static rh_dtype number_type(const char *format)
{
    static const char letters[] = "cCsSiIlLefg";
    static const rh_dtype dtypes[] = {RH_INT8,    RH_UINT8,   RH_INT16,  RH_UINT16,
                                      RH_INT32,   RH_UINT32,  RH_INT64,  RH_UINT64,
                                      RH_FLOAT16, RH_FLOAT32, RH_FLOAT64};
    const char *letter = strlen(format) == 1 ? strchr(letters, *format) : NULL;
    return letter ? dtypes[letter - letters] : RH_DTYPE_NONE;
}

/* Dates, timestamps, times of day and durations: t, a letter for which, and one for the unit. */
static rh_i_arrow_type time_type(const char *format)
{
    static const char letters[] = "Dsmun";
    static const rh_time_unit units[] = {RH_UNIT_DAYS, RH_UNIT_SECONDS, RH_UNIT_MILLISECONDS,
                                         RH_UNIT_MICROSECONDS, RH_UNIT_NANOSECONDS};
    const char *letter =
        strlen(format) > 2 && strchr("dstD", format[1]) ? strchr(letters, format[2]) : NULL;
    if (!letter)
        return (rh_i_arrow_type){.unstorable = "intervals"};
    bool is_short = *letter == 'D' || (format[1] == 't' && strchr("sm", *letter));
    return (rh_i_arrow_type){.kind = RH_I_TIME,
                             .dtype = is_short ? RH_INT32 : RH_INT64,
                             .unit = units[letter - letters]};
}

static const char *name_unstorable(const char *format)
{
    if (strcmp(format, "+s") == 0 || strcmp(format, "+m") == 0)
        return format[1] == 's' ? "structs" : "maps";
    if (*format == 'd')
        return "decimals";
    return *format == '+' ? "nested values" : "binary data";
}

static rh_i_arrow_type plain_type(const char *format)
{
    if (number_type(format) != RH_DTYPE_NONE)
        return (rh_i_arrow_type){.kind = RH_I_NUMBER, .dtype = number_type(format)};
    if (strcmp(format, "b") == 0)
        return (rh_i_arrow_type){.kind = RH_I_TRUTH, .dtype = RH_BOOL};
    if (strcmp(format, "u") == 0 || strcmp(format, "U") == 0 || strcmp(format, "vu") == 0)
        return (rh_i_arrow_type){.kind = RH_I_WORDS, .text = *format};
    if (strcmp(format, "n") == 0)
        return (rh_i_arrow_type){.kind = RH_I_MISSING};
    return *format == 't' ? time_type(format)
                          : (rh_i_arrow_type){.unstorable = name_unstorable(format)};
}

static rh_i_arrow_type item_type(const struct ArrowSchema *schema)
{
    const struct ArrowSchema *values = schema->dictionary;
    if (!values)
        return plain_type(schema->format);
    rh_i_arrow_type type = plain_type(values->dictionary ? "+" : values->format);
    type.index = number_type(schema->format);
    return type;
}

rh_i_arrow_type rh_i_arrow_type_of(const struct ArrowSchema *schema)
{
    const char *format = schema->format;
    if (*format != '+' || !format[1] || !strchr("wlL", format[1]) || schema->n_children != 1)
        return item_type(schema);
    rh_i_arrow_type type = item_type(schema->children[0]);
    type.list = format[1];
    type.length = type.list == 'w' ? strtoull(format + strlen("+w:"), NULL, 10) : 0;
    if (type.kind == RH_I_WORDS)
        type.unstorable = "text";
    if (type.list == 'w' && type.length == 0)
        type.unstorable = "no items";
    return type;
}

const char *rh_i_arrow_type_name(const rh_i_arrow_type *type, rh_i_location *name)
{
    const char *items = type->unstorable             ? type->unstorable
                        : type->kind == RH_I_MISSING ? "nulls"
                        : type->kind == RH_I_WORDS   ? "text"
                        : type->kind == RH_I_TIME    ? rh_time_unit_name(type->unit)
                                                     : rh_dtype_name(type->dtype);
    snprintf(name->text, sizeof name->text, "%s%s%s", type->list ? "lists of " : "",
             type->kind == RH_I_TIME ? "times in " : "", items);
    return name->text;
}

static bool bit_at(const uint8_t *bits, int64_t at)
{
    return bits[at >> 3] >> (at & 7) & 1;
}

static rh_i_arrow_slot slot_of(const struct ArrowArray *array, int64_t row)
{
    int64_t at = array->offset + row;
    bool is_null = array->null_count != 0 && array->buffers[0] && !bit_at(array->buffers[0], at);
    return (rh_i_arrow_slot){is_null ? NULL : array, at};
}

/* Arrow advises aligned buffers, but does not demand them. */
#define LOAD(type, slot)                                                                           \
    (*(type *)memcpy(&(type){0},                                                                   \
                     (const char *)(slot).array->buffers[1] + (size_t)(slot).at * sizeof(type),    \
                     sizeof(type)))

int64_t rh_i_arrow_integer(rh_dtype dtype, rh_i_arrow_slot slot)
{
    switch (dtype) {
    case RH_BOOL: return bit_at(slot.array->buffers[1], slot.at);
    case RH_INT8: return LOAD(int8_t, slot);
    case RH_UINT8: return LOAD(uint8_t, slot);
    case RH_INT16: return LOAD(int16_t, slot);
    case RH_UINT16: return LOAD(uint16_t, slot);
    case RH_INT32: return LOAD(int32_t, slot);
    case RH_UINT32: return LOAD(uint32_t, slot);
    default: return LOAD(int64_t, slot);
    }
}

double rh_i_arrow_real(rh_dtype dtype, rh_i_arrow_slot slot)
{
    if (dtype == RH_FLOAT16)
        return (double)rh_i_dtype_value(dtype, slot.array->buffers[1], (size_t)slot.at);
    return dtype == RH_FLOAT32 ? LOAD(float, slot) : LOAD(double, slot);
}

/* The offsets of a text or a list. */
static size_t span_of(bool is_large, rh_i_arrow_slot slot, int64_t *first)
{
    rh_i_arrow_slot next = {slot.array, slot.at + 1};
    *first = is_large ? LOAD(int64_t, slot) : LOAD(int32_t, slot);
    return (size_t)((is_large ? LOAD(int64_t, next) : LOAD(int32_t, next)) - *first);
}

bool rh_i_arrow_list(const rh_i_arrow_type *type, const struct ArrowArray *array, int64_t row,
                     int64_t *first, size_t *count)
{
    rh_i_arrow_slot slot = slot_of(array, row);
    *first = slot.at * (int64_t)type->length;
    *count = type->length;
    if (slot.array && type->list != 'w')
        *count = span_of(type->list == 'L', slot, first);
    return slot.array != NULL;
}

rh_i_arrow_slot rh_i_arrow_find(const rh_i_arrow_type *type, const struct ArrowArray *array,
                                int64_t row)
{
    if (type->kind == RH_I_MISSING)
        return (rh_i_arrow_slot){0};
    rh_i_arrow_slot slot = slot_of(array, row);
    return slot.array && type->index != RH_DTYPE_NONE
               ? slot_of(array->dictionary, rh_i_arrow_integer(type->index, slot))
               : slot;
}

static rh_i_bytes viewed_text(rh_i_arrow_slot slot)
{
    int32_t view[VIEW_WORDS];
    const char *start = (const char *)slot.array->buffers[1] + (size_t)slot.at * sizeof view;
    memcpy(view, start, sizeof view);
    if (view[0] <= INLINE_BYTES)
        return (rh_i_bytes){start + sizeof *view, (size_t)view[0]};
    const char *buffer = slot.array->buffers[FIRST_VIEW_BUFFER + view[2]];
    return (rh_i_bytes){buffer + view[3], (size_t)view[0]};
}

rh_i_bytes rh_i_arrow_text(const rh_i_arrow_type *type, rh_i_arrow_slot slot)
{
    if (type->text == 'v')
        return viewed_text(slot);
    int64_t first = 0;
    size_t size = span_of(type->text == 'U', slot, &first);
    return (rh_i_bytes){size > 0 ? (const char *)slot.array->buffers[2] + first : "", size};
}

/* With the fewest digits that give the number back. */
static int print_real(double real, rh_dtype dtype, char room[RH_I_ARROW_PRINTED])
{
    int size = 0;
    for (int digits = dtype == RH_FLOAT64 ? DBL_DIG : FLT_DIG;
         !isnan(real) && digits <= DBL_DECIMAL_DIG; digits++) {
        size = snprintf(room, RH_I_ARROW_PRINTED, "%.*g", digits, real);
        if ((dtype == RH_FLOAT64 ? strtod(room, NULL) : strtof(room, NULL)) == real)
            break;
    }
    return size;
}

rh_i_bytes rh_i_arrow_print(const rh_i_arrow_type *type, rh_i_arrow_slot slot,
                            char room[RH_I_ARROW_PRINTED])
{
    if (!slot.array)
        return (rh_i_bytes){"", 0};
    if (type->kind == RH_I_WORDS)
        return rh_i_arrow_text(type, slot);
    if (rh_i_dtype_is_float(type->dtype))
        return (rh_i_bytes){
            room, (size_t)print_real(rh_i_arrow_real(type->dtype, slot), type->dtype, room)};
    int64_t integer = rh_i_arrow_integer(type->dtype, slot);
    int size = type->dtype == RH_BOOL
                   ? snprintf(room, RH_I_ARROW_PRINTED, "%s", integer ? "true" : "false")
               : type->dtype == RH_UINT64
                   ? snprintf(room, RH_I_ARROW_PRINTED, "%" PRIu64, (uint64_t)integer)
                   : snprintf(room, RH_I_ARROW_PRINTED, "%" PRId64, integer);
    return (rh_i_bytes){room, (size_t)size};
}
