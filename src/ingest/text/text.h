/* A text file as records of fields, whatever its encoding and line ends. */
#ifndef RH_INGEST_TEXT_TEXT_H
#define RH_INGEST_TEXT_TEXT_H

#include <iconv.h>

#include "base/buffer.h"
#include "ingest/text/stream.h"

enum { RH_I_MAX_LINE = 4 << 20, RH_I_MAX_COLUMNS = 1 << 16 };

typedef struct rh_i_field {
    rh_i_bytes text; /* Without its quotes and the blanks around it, but otherwise as written. */
    int64_t integer; /* The value of up to 15 digits with no leading zero; else -1. */
    bool is_quoted;
} rh_i_field;

/* Valid until the next is read. */
typedef struct rh_i_record {
    int64_t line; /* Where it starts, from 1. */
    rh_i_bytes text;
    bool is_comment; /* It opens with # or %, and its fields are those after that mark. */
    size_t count;    /* 0 at the end. */
    rh_i_field *fields;
} rh_i_record;

typedef struct rh_i_position {
    size_t offset;
    int64_t line;
} rh_i_position;

typedef struct rh_i_text {
    /* The caller may set these at any time. */
    char separator;    /* ' ' stands for any run of spaces and tabs. */
    bool has_comments; /* Whether # and % open comments. */
    bool is_sampling;  /* Stop at the end of the window, so that next can be set back. */
    rh_i_position next;

    rh_i_record record;
    const char *encoding; /* Of the whole file, or NULL if it is read as it is. */
    int64_t legacy_line;  /* Of the first field that was not UTF-8, or 0. */
    bool has_ended;       /* The window holds the end of the file. */

    rh_i_stream *stream;
    char *window;
    size_t size;
    iconv_t decoder;
    rh_i_buffer undecoded;
    rh_i_buffer fields;
    rh_i_buffer cleaned;
} rh_i_text;

/* Fill the first window. The caller closes text, also after a failure. */
rh_status rh_i_text_open(rh_i_stream *stream, rh_i_text *text);
/* The same in an encoding, which is borrowed, or NULL to go by the first bytes. */
rh_status rh_i_text_open_as(rh_i_stream *stream, const char *encoding, rh_i_text *text);
void rh_i_text_close(rh_i_text *text);

/* Read the next record that is not a blank line. */
rh_status rh_i_text_next(rh_i_text *text);

/* Move past one line, whatever it holds. */
rh_status rh_i_text_skip_line(rh_i_text *text);

/* A field as UTF-8, with doubled quotes undone. What is not UTF-8
 * is taken for CP1252. The result is valid until the next call. */
rh_status rh_i_text_decode(rh_i_text *text, const rh_i_field *field, rh_i_bytes *out);

/* The same, with the invisible characters at its ends trimmed. */
rh_status rh_i_text_clean(rh_i_text *text, const rh_i_field *field, rh_i_bytes *out);

/* Fail with a message that opens with the file and the line of the record. */
#define rh_i_text_fail(text, status, ...)                                                          \
    (rh_i_set_error(__VA_ARGS__), rh_i_text_error_prefix(text), (rh_status)(status))
void rh_i_text_error_prefix(const rh_i_text *text);

/* The arguments of "%.*s" for as much of some bytes as a message should show. */
#define RH_I_SHOW(bytes) rh_i_shown_size(bytes), (bytes).data
int rh_i_shown_size(rh_i_bytes bytes);

/* For text.c: find the encoding, and add decoded bytes to the window up to its capacity. */
rh_status rh_i_decode_start(rh_i_text *text, const char *encoding);
rh_status rh_i_decode_more(rh_i_text *text, size_t capacity);

#endif
