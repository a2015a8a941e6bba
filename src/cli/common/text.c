#include "cli/common/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/outcome.h"

enum { MAX_FILE_BYTES = 1 << 30 };

size_t cli_utf8_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

void cli_print_text(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        printf(*at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
}

static bool is_utf8(const char *text)
{
    while (*text && cli_utf8_length(text) > 0)
        text += cli_utf8_length(text);
    return !*text;
}

/* The bytes are followed by a zero, and are the caller's to free even after a failure. */
static rh_status read_bytes(FILE *file, const char *path, char **bytes, size_t *size)
{
    for (size_t room = 4096; room <= MAX_FILE_BYTES; room *= 2) {
        char *grown = realloc(*bytes, room + 1);
        if (!grown)
            return cli_no_memory();
        *bytes = grown;
        *size += fread(grown + *size, 1, room - *size, file);
        grown[*size] = '\0';
        if (ferror(file))
            return cli_fail(RH_ERR_IO, "cannot read %s: %s", path, strerror(errno));
        if (feof(file))
            return RH_OK;
    }
    return cli_fail(RH_ERR_LIMIT, "%s reaches the limit of 1 GiB", path);
}

static const char *encoding_of(const char *bytes, size_t size)
{
    if (strncmp(bytes, "\xff\xfe", 2) == 0 || (size > 1 && bytes[0] && !bytes[1]))
        return "UTF-16LE";
    if (strncmp(bytes, "\xfe\xff", 2) == 0 || (size > 1 && !bytes[0] && bytes[1]))
        return "UTF-16BE";
    return is_utf8(bytes) ? "UTF-8" : "ISO-8859-1";
}

static rh_status decode(const char *path, char *bytes, size_t size, char **out)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    iconv_t converter = iconv_open("UTF-8", encoding_of(bytes, size));
    if ((intptr_t)converter == -1)
        return cli_fail(RH_ERR_UNSUPPORTED, "cannot decode %s: %s", path, strerror(errno));
    size_t room = 2 * size;
    char *text = calloc(room + 1, 1);
    char *end = text;
    const bool decoded = text && iconv(converter, &bytes, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (!text)
        return cli_no_memory();
    if (!decoded || text + strlen(text) != end) {
        free(text);
        return cli_fail(RH_ERR_FORMAT, "%s is not a text file", path);
    }
    if (strncmp(text, byte_order_mark, 3) == 0)
        memmove(text, text + 3, strlen(text) - 2);
    *out = text;
    return RH_OK;
}

rh_status cli_read_text(const char *path, char **out)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return cli_fail(RH_ERR_IO, "cannot open %s: %s", path, strerror(errno));
    char *bytes = NULL;
    size_t size = 0;
    rh_status status = read_bytes(file, path, &bytes, &size);
    fclose(file);
    if (status == RH_OK)
        status = decode(path, bytes, size, out);
    free(bytes);
    return status;
}
