#include "ingest/text/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/text/value.h"
#include "util/text.h"

/* A line feed always follows the text in the window, so that no scan needs a bound. */
enum { WINDOW_BYTES = RH_I_MAX_LINE + (1 << 16), PLAIN_DIGITS = 15 };

typedef struct scan {
    const char *at;
    const char *end;
    char separator;
    bool has_ended; /* Nothing follows end. */
    bool is_open;   /* A quote was still open at end. */
    int64_t breaks; /* Line ends within quotes. */
} scan;

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool ends_field(char c, char separator)
{
    return c == separator ||
           ((unsigned char)c <= '\r' && (ends_line(c) || (c == '\t' && separator == ' ')));
}

static const char *past_blanks(const char *at, char separator)
{
    while (*at == ' ' || (*at == '\t' && separator != '\t'))
        at++;
    return at;
}

/* A field that opens with a quote and does not close with one is plain text, as in: "Weird" Al. */
static bool scan_quoted(scan *state, rh_i_field *field)
{
    const char *at = rh_i_closing_quote(state->at + 1, state->end);
    state->is_open = at == state->end;
    const char *after = state->is_open ? at : at + 1;
    if (state->separator != ' ')
        after = past_blanks(after, state->separator);
    if (!ends_field(*after, state->separator))
        return false;
    *field = (rh_i_field){{state->at + 1, (size_t)(at - state->at - 1)}, -1, true};
    for (const char *c = field->text.data; c < at; c++)
        state->breaks += *c == '\n' || (*c == '\r' && c[1] != '\n');
    state->at = after;
    return true;
}

static void scan_plain(scan *state, rh_i_field *field)
{
    const char *start = state->at;
    const char *at = start;
    uint64_t integer = 0;
    while (rh_i_is_digit(*at))
        integer = integer * 10 + (uint64_t)(*at++ - '0');
    size_t digits = (size_t)(at - start);
    while (!ends_field(*at, state->separator))
        at++;
    state->at = at;
    while (at > start && is_blank(at[-1]))
        at--;
    size_t size = (size_t)(at - start);
    bool is_plain = digits == size && (size == 1 || (size - 1 < PLAIN_DIGITS && *start != '0'));
    *field = (rh_i_field){{start, size}, is_plain ? (int64_t)integer : -1, false};
}

static const char *line_end(const char *at)
{
    while (!ends_line(*at))
        at++;
    return at;
}

/* Step over a separator, or to the end of the line if no field follows. */
static bool next_field(scan *state, bool has_comments)
{
    if (ends_line(*state->at))
        return false;
    state->at = past_blanks(state->at + 1, state->separator);
    if (state->separator != ' ')
        return true;
    if (*state->at == '#' && has_comments && is_blank(state->at[1]))
        state->at = line_end(state->at);
    return !ends_line(*state->at);
}

/* A spreadsheet's error value, such as #DIV/0!, is data. */
static bool opens_comment(const char *at)
{
    static const char *const errors[] = {"#N/A",   "#DIV/0!", "#REF!", "#VALUE!",
                                         "#NAME?", "#NUM!",   "#NULL!"};
    for (size_t i = 0; *at == '#' && i < RH_I_COUNT_OF(errors); i++)
        if (strncmp(at, errors[i], strlen(errors[i])) == 0)
            return false;
    return *at == '#' || *at == '%';
}

static rh_status make_room(rh_i_text *text, size_t count)
{
    if (count >= RH_I_MAX_COLUMNS)
        return rh_i_text_fail(text, RH_ERR_LIMIT, "the row passes the limit of %d columns",
                              RH_I_MAX_COLUMNS);
    text->fields.size = count * sizeof(rh_i_field);
    rh_status status = rh_i_buffer_reserve(&text->fields, count + 1, sizeof(rh_i_field));
    text->record.fields = (rh_i_field *)text->fields.data;
    return status;
}

static rh_status scan_record(rh_i_text *text, scan *state)
{
    rh_i_record *record = &text->record;
    size_t room = rh_i_min(text->fields.capacity / sizeof(rh_i_field), RH_I_MAX_COLUMNS);
    size_t count = 0;
    state->at = past_blanks(state->at, state->separator);
    record->count = 0;
    record->is_comment = text->has_comments && opens_comment(state->at);
    if (record->is_comment)
        state->at = past_blanks(state->at + 1, ' ');
    else if (ends_line(*past_blanks(state->at, ' ')) && *state->at != '\t')
        return RH_OK;
    do {
        rh_status status = count < room ? RH_OK : make_room(text, count);
        if (status != RH_OK)
            return status;
        rh_i_field *field = &record->fields[count++];
        if (*state->at != '"' || record->is_comment || !scan_quoted(state, field))
            scan_plain(state, field);
    } while (next_field(state, text->has_comments));
    record->count = count;
    return RH_OK;
}

static rh_status refill(rh_i_text *text)
{
    text->size -= text->next.offset;
    memmove(text->window, text->window + text->next.offset, text->size);
    text->next.offset = 0;
    rh_status status = rh_i_decode_more(text, WINDOW_BYTES);
    text->window[text->size] = '\n';
    return status;
}

static scan start_scan(rh_i_text *text)
{
    text->record.line = text->next.line;
    return (scan){.at = text->window + text->next.offset,
                  .end = text->window + text->size,
                  .separator = text->separator,
                  .has_ended = text->has_ended};
}

/* Move past the line that a scan has covered, unless more of it may follow the window. */
static rh_status finish_scan(rh_i_text *text, const scan *state, bool *is_whole)
{
    const char *start = text->window + text->next.offset;
    text->record.text = (rh_i_bytes){start, (size_t)(state->at - start)};
    *is_whole = state->has_ended || state->at + 1 < state->end;
    if (state->is_open && (*is_whole || text->record.text.size > RH_I_MAX_LINE))
        return rh_i_text_fail(text, RH_ERR_FORMAT, "a quote opens here and is never closed");
    if (text->record.text.size > RH_I_MAX_LINE)
        return rh_i_text_fail(text, RH_ERR_LIMIT, "the line passes the limit of %d MiB",
                              RH_I_MAX_LINE >> 20);
    if (*is_whole) {
        size_t ending = state->at[0] == '\r' && state->at[1] == '\n' ? 2 : 1;
        text->next.offset = rh_i_min((size_t)(state->at - text->window) + ending, text->size);
        text->next.line += 1 + state->breaks;
    }
    return RH_OK;
}

rh_status rh_i_text_next(rh_i_text *text)
{
    while (!text->has_ended || text->next.offset < text->size) {
        scan state = start_scan(text);
        bool is_whole = false;
        rh_status status = scan_record(text, &state);
        if (status == RH_OK)
            status = finish_scan(text, &state, &is_whole);
        if (status != RH_OK || (is_whole && text->record.count > 0))
            return status;
        if (!is_whole && text->is_sampling)
            break;
        if (!is_whole && (status = refill(text)) != RH_OK)
            return status;
    }
    text->record.count = 0;
    return RH_OK;
}

rh_status rh_i_text_skip_line(rh_i_text *text)
{
    rh_status status = RH_OK;
    for (bool is_whole = false; status == RH_OK && !is_whole;) {
        scan state = start_scan(text);
        state.at = line_end(state.at);
        status = finish_scan(text, &state, &is_whole);
        if (status == RH_OK && !is_whole)
            status = refill(text);
    }
    return status;
}

rh_status rh_i_text_open_as(rh_i_stream *stream, const char *encoding, rh_i_text *text)
{
    *text = (rh_i_text){.stream = stream, .separator = ' ', .has_comments = true, .next = {0, 1}};
    text->window = rh_i_alloc_aligned(WINDOW_BYTES + 1, 1);
    rh_status status = text->window ? rh_i_decode_start(text, encoding) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = refill(text);
    if (status == RH_OK && text->size >= 3 && memcmp(text->window, "\xef\xbb\xbf", 3) == 0)
        text->next.offset = 3;
    return status;
}

rh_status rh_i_text_open(rh_i_stream *stream, rh_i_text *text)
{
    return rh_i_text_open_as(stream, NULL, text);
}

void rh_i_text_close(rh_i_text *text)
{
    if (text->decoder)
        iconv_close(text->decoder);
    free(text->window);
    rh_i_buffer_free(&text->undecoded);
    rh_i_buffer_free(&text->fields);
    rh_i_buffer_free(&text->cleaned);
    *text = (rh_i_text){0};
}

void rh_i_text_error_prefix(const rh_i_text *text)
{
    rh_i_set_error("%s, line %" PRId64 ": %s", text->stream->label, text->record.line,
                   rh_last_error());
}
