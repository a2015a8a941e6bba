#include "ingest/text/number_list.h"

#include <math.h>
#include <string.h>

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

rh_i_bytes rh_i_strip(rh_i_bytes text)
{
    while (text.size > 0 && is_space(*text.data))
        text = (rh_i_bytes){text.data + 1, text.size - 1};
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool is_call(rh_i_bytes text, const char *start)
{
    size_t size = strlen(start);
    return text.size > size && text.data[text.size - 1] == ')' &&
           memcmp(text.data, start, size) == 0;
}

/* The list in what PyTorch, NumPy and R print: tensor([1, 2]), array([1, 2], dtype=int8), c(1, 2).
 */
static rh_i_bytes past_constructor(rh_i_bytes text)
{
    if (is_call(text, "c("))
        return (rh_i_bytes){text.data + 1, text.size - 1};
    if (!is_call(text, "tensor([") && !is_call(text, "array(["))
        return text;
    const char *open = memchr(text.data, '[', text.size);
    size_t size = text.size - (size_t)(open - text.data);
    while (size > 0 && open[size - 1] != ']')
        size--;
    return size > 0 ? (rh_i_bytes){open, size} : text;
}

/* The number in np.float32(0.5), as NumPy 2 prints the items of a list. */
static rh_i_bytes past_scalar_type(rh_i_bytes item)
{
    const char *open = is_call(item, "np.") ? memchr(item.data, '(', item.size) : NULL;
    return open ? (rh_i_bytes){open + 1, item.size - (size_t)(open - item.data) - 2} : item;
}

rh_i_number_list rh_i_number_list_open(rh_i_bytes text)
{
    rh_i_number_list list = {.rest = past_constructor(rh_i_strip(text)), .divider = ' '};
    for (const char *pair = "[](){}"; *pair && !list.has_brackets && list.rest.size > 1;
         pair += 2) {
        list.has_brackets =
            *list.rest.data == pair[0] && list.rest.data[list.rest.size - 1] == pair[1];
        if (list.has_brackets)
            list.rest = rh_i_strip((rh_i_bytes){list.rest.data + 1, list.rest.size - 2});
    }
    for (const char *divider = ",|;"; *divider; divider++)
        if (memchr(list.rest.data, *divider, list.rest.size))
            list.divider = *divider;
    return list;
}

bool rh_i_number_list_next(rh_i_number_list *list, rh_i_bytes *item)
{
    const char *text = list->rest.data;
    size_t size = 0;
    if (list->rest.size == 0)
        return false;
    while (size < list->rest.size &&
           (list->divider == ' ' ? !is_space(text[size]) : text[size] != list->divider))
        size++;
    *item = past_scalar_type(rh_i_strip((rh_i_bytes){text, size}));
    size += size < list->rest.size;
    list->rest = rh_i_strip((rh_i_bytes){text + size, list->rest.size - size});
    return true;
}

/* A comma before a blank is more often prose, as in "Smith, Ann". */
static bool is_divided(rh_i_bytes text)
{
    for (size_t i = 1; i + 1 < text.size; i++)
        if (text.data[i] == '|' || text.data[i] == ';' ||
            (text.data[i] == ',' && (text.data[i + 1] != ' ' || *text.data == '[')))
            return true;
    return false;
}

static bool is_nested(rh_i_number_list list)
{
    bool has_digit = false;
    for (size_t i = 0; i < list.rest.size; i++) {
        char c = list.rest.data[i];
        has_digit |= rh_i_is_digit(c);
        if (!rh_i_is_digit(c) && !is_space(c) && !strchr("[](){}'\",;.+-eE", c))
            return false;
    }
    return has_digit && list.has_brackets && strchr("[({'\"", *list.rest.data);
}

void rh_i_list_stats_add(rh_i_list_stats *stats, rh_i_bytes text, rh_i_value_kind kind)
{
    stats->cells += kind != RH_I_MISSING;
    rh_i_number_list list = rh_i_number_list_open(text);
    stats->divided += is_divided(text);
    if (is_nested(list)) {
        stats->nested++;
        stats->has_reals |= memchr(text.data, '.', text.size) != NULL;
        return;
    }
    rh_i_list_stats with = *stats;
    size_t length = 0;
    size_t numbers = 0;
    double last = 0;
    for (rh_i_bytes item; rh_i_number_list_next(&list, &item); length++) {
        if (length == 0 && list.rest.size == 0 && !list.has_brackets)
            return;
        rh_i_value value = rh_i_value_read(item, &(rh_i_style){.mark = '.'});
        /* A leading zero belongs to a code, or to the middle of one number. */
        bool is_padded = item.size > 1 && *item.data == '0' && rh_i_is_digit(item.data[1]);
        if (value.kind > RH_I_NUMBER || is_padded || item.size == 0 ||
            memchr(item.data, ',', item.size) || memchr(item.data, ' ', item.size))
            return;
        numbers += value.kind == RH_I_NUMBER;
        last = value.is_real ? value.real : (double)value.integer;
        with.has_reals |= value.is_real;
        with.largest = fmax(with.largest, last);
    }
    if (length == 0 || (numbers == 0 && !list.has_brackets && stats->count == 0))
        return;
    with.length = with.count++ > 0 ? with.length : length;
    with.is_ragged |= length != with.length;
    with.numbers += kind != RH_I_WORDS;
    with.ends_in_digit |= last < 10;
    with.ends_in_tens |= last >= 10 && fmod(last, 10) == 0;
    *stats = with;
}
