/* Turning UTF-16, UTF-32 and Latin-1 into UTF-8. */
#include <errno.h>
#include <string.h>

#include "ingest/text/text.h"

enum { SHOWN_BYTES = 60, LONGEST_CHARACTER = 4 };

static const char *find_encoding(const rh_i_stream *stream)
{
    const char *head = stream->head;
    if (stream->head_size >= 4 && memcmp(head, "\xff\xfe\0\0", 4) == 0)
        return "UTF-32LE";
    if (memcmp(head, "\0\0\xfe\xff", 4) == 0)
        return "UTF-32BE";
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < stream->head_size; i++)
        zeros[i % 2] += head[i] == 0;
    if (memcmp(head, "\xff\xfe", 2) == 0 || (zeros[1] > stream->head_size / 4 && !zeros[0]))
        return "UTF-16LE";
    if (memcmp(head, "\xfe\xff", 2) == 0 || (zeros[0] > stream->head_size / 4 && !zeros[1]))
        return "UTF-16BE";
    return NULL;
}

static bool is_binary(const rh_i_stream *stream)
{
    size_t controls = 0;
    for (size_t i = 0; i < stream->head_size; i++)
        controls += (unsigned char)stream->head[i] < '\t';
    return controls > 1 + stream->head_size / 64;
}

rh_status rh_i_decode_start(rh_i_text *text)
{
    const char *label = text->stream->label;
    const char *encoding = find_encoding(text->stream);
    if (!encoding && is_binary(text->stream))
        return rh_i_fail(RH_ERR_FORMAT, "%s is neither text, .npy, .npz nor HDF5", label);
    if (!encoding)
        return RH_OK;
    text->decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)text->decoder == -1)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "%s is %s, which this system's iconv cannot read",
                         label, encoding);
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
        (errno == EILSEQ || (errno == EINVAL && is_last)))
        return rh_i_fail(RH_ERR_FORMAT, "%s is truncated or damaged %s", text->stream->label,
                         text->encoding);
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

/* The bytes in the UTF-8 character that text opens with, or 0 if it opens with none. */
static size_t character_size(const unsigned char *text, size_t size)
{
    if (text[0] < 0x80)
        return 1;
    size_t needed = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc2 || text[0] > 0xf4 || needed > size)
        return 0;
    uint32_t code = text[0] & (0x7fU >> needed);
    for (size_t i = 1; i < needed; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool is_shortest = needed == 2 || code >= (needed == 3 ? 0x800U : 0x10000U);
    return is_shortest && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? needed : 0;
}

/* The length of the longest start of some bytes that is UTF-8. */
static size_t valid_size(rh_i_bytes bytes)
{
    size_t at = 0;
    while (at < bytes.size && (unsigned char)bytes.data[at] < 0x80)
        at++;
    for (size_t step = 1; step > 0 && at < bytes.size; at += step)
        step = character_size((const unsigned char *)bytes.data + at, bytes.size - at);
    return at;
}

int rh_i_shown_size(rh_i_bytes bytes)
{
    size_t size = valid_size((rh_i_bytes){bytes.data, rh_i_min(bytes.size, SHOWN_BYTES)});
    size_t printable = 0;
    while (printable < size &&
           ((unsigned char)bytes.data[printable] >= ' ' || bytes.data[printable] == '\t'))
        printable++;
    return (int)printable;
}

/* Write a Latin-1 character, as Windows extends that set, and return the end. */
static char *put_latin(unsigned char byte, char *out)
{
    static const uint16_t extension[32] = {
        0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    unsigned code = byte < 0xa0 ? extension[byte - 0x80] : byte;
    if (code >= 0x800)
        *out++ = (char)(0xe0 | code >> 12);
    *out++ = (char)(code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6);
    *out++ = (char)(0x80 | (code & 0x3f));
    return out;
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

rh_status rh_i_text_clean(rh_i_text *text, const rh_i_field *field, rh_i_bytes *out)
{
    rh_i_bytes raw = field->text;
    bool is_latin = valid_size(raw) < raw.size;
    if (is_latin || (field->is_quoted && memchr(raw.data, '"', raw.size))) {
        char *start = rh_i_buffer_reset(&text->cleaned, raw.size, 3);
        char *end = start;
        if (!start)
            return RH_ERR_NOMEM;
        for (size_t i = 0; i < raw.size; i += field->is_quoted && raw.data[i] == '"' ? 2 : 1)
            if (is_latin && (unsigned char)raw.data[i] >= 0x80)
                end = put_latin((unsigned char)raw.data[i], end);
            else
                *end++ = raw.data[i];
        raw = (rh_i_bytes){start, (size_t)(end - start)};
    }
    *out = trim(raw);
    return RH_OK;
}
