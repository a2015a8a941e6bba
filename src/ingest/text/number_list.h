/* Cells that hold a list of numbers, such as 0.5,0.25 or [1 2 3]. */
#ifndef RH_INGEST_TEXT_NUMBER_LIST_H
#define RH_INGEST_TEXT_NUMBER_LIST_H

#include "ingest/text/value.h"

typedef struct rh_i_number_list {
    rh_i_bytes rest;
    char divider; /* ' ' stands for any run of blanks and line ends. */
    bool has_brackets;
} rh_i_number_list;

/* What the sampled cells of a column are as lists. Zeroed means none was seen. */
typedef struct rh_i_list_stats {
    int64_t cells;   /* That are not missing. */
    int64_t count;   /* Those that are lists: in brackets, or of two items or more. */
    int64_t numbers; /* Lists that are also one number or date. */
    int64_t divided; /* Cells with dividers between items of any kind. */
    int64_t nested;  /* Cells whose items are numbers in quotes or in more brackets. */
    size_t length;   /* Of the first list. */
    double largest;
    bool is_ragged, has_reals;
    bool ends_in_digit, ends_in_tens; /* Some list's last item is below 10; is 10, 20 and so on. */
} rh_i_list_stats;

/* Take the blanks and line ends off both ends. */
rh_i_bytes rh_i_strip(rh_i_bytes text);

/* Take off any brackets, and find the divider. */
rh_i_number_list rh_i_number_list_open(rh_i_bytes text);

/* The next item, without the blanks around it. False at the end. */
bool rh_i_number_list_next(rh_i_number_list *list, rh_i_bytes *item);

/* Count a cell, which reads as a single value of a kind. */
void rh_i_list_stats_add(rh_i_list_stats *stats, rh_i_bytes text, rh_i_value_kind kind);

#endif
