#include "util/text.h"

#include <stdint.h>
#include <string.h>

enum { HEAD_BYTES = 512 };

size_t rh_i_utf8_length(const char *bytes, size_t size)
{
    const unsigned char *text = (const unsigned char *)bytes;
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

size_t rh_i_utf8_span(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size && (unsigned char)text[at] < 0x80)
        at++;
    for (size_t step = 1; step > 0 && at < size; at += step)
        step = rh_i_utf8_length(text + at, size - at);
    return at;
}

const char *rh_i_wide_encoding(const char *head, size_t size)
{
    size_t zeros[2] = {0, 0};
    size = size < HEAD_BYTES ? size : HEAD_BYTES;
    if (size < 2)
        return NULL;
    if (size >= 4 && memcmp(head, "\xff\xfe\0\0", 4) == 0)
        return "UTF-32LE";
    if (size >= 4 && memcmp(head, "\0\0\xfe\xff", 4) == 0)
        return "UTF-32BE";
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += head[i] == 0;
    if (memcmp(head, "\xff\xfe", 2) == 0 || (head[0] && !head[1]) ||
        (zeros[1] > size / 4 && !zeros[0]))
        return "UTF-16LE";
    if (memcmp(head, "\xfe\xff", 2) == 0 || (!head[0] && head[1]) ||
        (zeros[0] > size / 4 && !zeros[1]))
        return "UTF-16BE";
    return NULL;
}

iconv_t rh_i_decoder_open(const char *encoding)
{
    iconv_t decoder = iconv_open("UTF-8", encoding);
    return (intptr_t)decoder == -1 ? NULL : decoder;
}

size_t rh_i_decode_legacy(iconv_t decoder, const char *text, size_t size, char *out)
{
    char *in = (char *)text;
    char *end = out;
    size_t room = 3 * size;
    /* iconv stops at five bytes that Windows reads as the control characters of the same number. */
    for (; iconv(decoder, &in, &size, &end, &room) == (size_t)-1; size--, room -= 2) {
        *end++ = '\xc2';
        *end++ = *in++;
    }
    return (size_t)(end - out);
}

const char *rh_i_closing_quote(const char *text, const char *end)
{
    while (text < end && (*text != '"' || text[1] == '"'))
        text += *text == '"' ? 2 : 1;
    return text;
}

size_t rh_i_unquote(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i += text[i] == '"' ? 2 : 1)
        text[kept++] = text[i];
    return kept;
}
