/* Turning the text of a file into UTF-8. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "ingest/text/text.h"
#include "util/text.h"

enum { SHOWN_BYTES = 60, LONGEST_CHARACTER = 16 };

static bool is_binary(const rh_i_stream *stream)
{
    size_t controls = 0;
    for (size_t i = 0; i < stream->head_size; i++)
        controls += (unsigned char)stream->head[i] < '\t';
    return controls > 1 + stream->head_size / 64;
}

rh_status rh_i_decode_start(rh_i_text *text, const char *encoding)
{
    const char *label = text->stream->label;
    if (!encoding)
        encoding = rh_i_wide_encoding(text->stream->head, text->stream->head_size);
    if (!encoding && is_binary(text->stream))
        return rh_i_fail(RH_ERR_FORMAT, "%s is neither text, .npy, .npz nor HDF5", label);
    if (!encoding)
        return RH_OK;
    text->decoder = rh_i_decoder_open(encoding);
    if (!text->decoder)
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "%s: this system has no encoding '%s'; iconv -l lists those it has", label,
                         encoding);
    text->encoding = encoding;
    return rh_i_buffer_reserve(&text->undecoded, RH_I_BLOCK_BYTES, 1);
}

static rh_status decode_block(rh_i_text *text, size_t capacity)
{
    rh_i_buffer *undecoded = &text->undecoded;
    size_t got = 0;
    rh_status status = rh_i_stream_read(text->stream, undecoded->data + undecoded->size,
                                        RH_I_BLOCK_BYTES - undecoded->size, &got);
    if (status != RH_OK)
        return status;
    undecoded->size += got;
    bool is_last = undecoded->size < RH_I_BLOCK_BYTES;
    char *in = undecoded->data;
    char *out = text->window + text->size;
    size_t room = capacity - text->size;
    if (iconv(text->decoder, &in, &undecoded->size, &out, &room) == (size_t)-1 &&
        (errno == EILSEQ || (errno == EINVAL && is_last))) {
        int64_t line = text->next.line;
        for (const char *at = text->window; at < out; at++)
            line += *at == '\n';
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s, line %" PRId64 ": this is truncated or damaged %s (see --encoding)",
                         text->stream->label, line, text->encoding);
    }
    memmove(undecoded->data, in, undecoded->size);
    text->size = capacity - room;
    text->has_ended = is_last && undecoded->size == 0;
    return RH_OK;
}

rh_status rh_i_decode_more(rh_i_text *text, size_t capacity)
{
    rh_status status = RH_OK;
    if (!text->encoding) {
        size_t got = 0;
        status =
            rh_i_stream_read(text->stream, text->window + text->size, capacity - text->size, &got);
        text->size += got;
        text->has_ended = text->size < capacity;
    }
    while (status == RH_OK && !text->has_ended && text->size + LONGEST_CHARACTER <= capacity)
        status = decode_block(text, capacity);
    return status;
}

int rh_i_shown_size(rh_i_bytes bytes)
{
    size_t size = rh_i_utf8_span(bytes.data, rh_i_min(bytes.size, SHOWN_BYTES));
    size_t printable = 0;
    while (printable < size &&
           ((unsigned char)bytes.data[printable] >= ' ' || bytes.data[printable] == '\t'))
        printable++;
    return (int)printable;
}

static rh_i_bytes trim(rh_i_bytes text)
{
    /* Also NUL, the no-break space and the byte-order mark. */
    static const rh_i_bytes blanks[] = {
        {" ", 1}, {"\t", 1}, {"", 1}, {"\xc2\xa0", 2}, {"\xef\xbb\xbf", 3}};
    if (text.size > 0 && (signed char)text.data[0] > ' ' &&
        (signed char)text.data[text.size - 1] > ' ')
        return text;
    for (size_t before = SIZE_MAX; before != text.size;) {
        before = text.size;
        for (const rh_i_bytes *blank = blanks; blank < blanks + RH_I_COUNT_OF(blanks); blank++) {
            if (text.size >= blank->size && memcmp(text.data, blank->data, blank->size) == 0)
                rh_i_bytes_take(&text, blank->size, 1);
            if (text.size >= blank->size &&
                memcmp(text.data + text.size - blank->size, blank->data, blank->size) == 0)
                text.size -= blank->size;
        }
    }
    return text;
}

rh_status rh_i_text_decode(rh_i_text *text, const rh_i_field *field, rh_i_bytes *out)
{
    rh_i_bytes raw = field->text;
    bool is_legacy = !text->encoding && rh_i_utf8_span(raw.data, raw.size) < raw.size;
    if (is_legacy && !text->legacy_line)
        text->legacy_line = text->record.line;
    if (is_legacy && !text->decoder && !(text->decoder = rh_i_decoder_open(RH_I_LEGACY_ENCODING)))
        return rh_i_fail(RH_ERR_UNSUPPORTED, "iconv cannot read " RH_I_LEGACY_ENCODING);
    if (is_legacy || (field->is_quoted && memchr(raw.data, '"', raw.size))) {
        char *copy = rh_i_buffer_reset(&text->cleaned, raw.size, 3);
        if (!copy)
            return RH_ERR_NOMEM;
        if (is_legacy)
            raw.size = rh_i_decode_legacy(text->decoder, raw.data, raw.size, copy);
        else
            memcpy(copy, raw.data, raw.size);
        raw = (rh_i_bytes){copy, field->is_quoted ? rh_i_unquote(copy, raw.size) : raw.size};
    }
    *out = raw;
    return RH_OK;
}

rh_status rh_i_text_clean(rh_i_text *text, const rh_i_field *field, rh_i_bytes *out)
{
    rh_status status = rh_i_text_decode(text, field, out);
    if (status == RH_OK)
        *out = trim(*out);
    return status;
}
