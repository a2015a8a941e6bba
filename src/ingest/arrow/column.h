/* The type of an Arrow column, and its values. Arrays are trusted to be valid. */
#ifndef RH_INGEST_ARROW_COLUMN_H
#define RH_INGEST_ARROW_COLUMN_H

#include "array/array.h"
#include "ingest/arrow/abi.h"
#include "ingest/text/value.h"

typedef struct rh_i_arrow_type {
    const char *unstorable; /* What it holds, if that makes no attribute; else NULL. */
    rh_i_value_kind kind;   /* Of its values, or of the items of its lists. */
    rh_dtype dtype;         /* Of all but text. */
    rh_time_unit unit;
    char text;      /* The first letter of a text's format: u, U or v. */
    rh_dtype index; /* Of the indices into a dictionary, if it has one. */
    char list;      /* The letter of a list's format: w, l or L; or 0. */
    size_t length;  /* Of each list, where the type fixes it. */
} rh_i_arrow_type;

/* A place in an array, with the array's offset added. array is NULL for a null. */
typedef struct rh_i_arrow_slot {
    const struct ArrowArray *array;
    int64_t at;
} rh_i_arrow_slot;

enum { RH_I_ARROW_PRINTED = 32 };

rh_i_arrow_type rh_i_arrow_type_of(const struct ArrowSchema *schema);

/* Such as "lists of float32". Types of one name differ only in how they lie in memory. */
const char *rh_i_arrow_type_name(const rh_i_arrow_type *type, rh_i_location *name);

/* Whether a row is a list and not null; if so, its rows in the array's child. */
bool rh_i_arrow_list(const rh_i_arrow_type *type, const struct ArrowArray *array, int64_t row,
                     int64_t *first, size_t *count);

/* Where the value of a row lies, which may be in the array's dictionary. */
rh_i_arrow_slot rh_i_arrow_find(const rh_i_arrow_type *type, const struct ArrowArray *array,
                                int64_t row);

/* These three read a slot that is not null. A uint64 keeps its bits. */
int64_t rh_i_arrow_integer(rh_dtype dtype, rh_i_arrow_slot slot);
double rh_i_arrow_real(rh_dtype dtype, rh_i_arrow_slot slot);
rh_i_bytes rh_i_arrow_text(const rh_i_arrow_type *type, rh_i_arrow_slot slot);

/* Any value as text, which is empty for a null or NaN. */
rh_i_bytes rh_i_arrow_print(const rh_i_arrow_type *type, rh_i_arrow_slot slot,
                            char room[RH_I_ARROW_PRINTED]);

#endif
