#include "cli/common/text.h"

#include <errno.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/outcome.h"
#include "util/text.h"

enum { MAX_FILE_BYTES = 1 << 30 };

void cli_print_text(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        printf(*at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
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

/* Each line that is not UTF-8 is decoded by itself, as each cell of a table is. */
static size_t decode_lines(iconv_t decoder, const char *bytes, size_t size, char *text)
{
    char *end = text;
    for (size_t length = 0; size > 0; bytes += length, size -= length) {
        length = strcspn(bytes, "\r\n");
        length += length < size;
        if (rh_i_utf8_span(bytes, length) < length)
            end += rh_i_decode_legacy(decoder, bytes, length, end);
        else
            end = mempcpy(end, bytes, length);
    }
    return (size_t)(end - text);
}

static rh_status decode(const char *path, const char *given, char *bytes, size_t size, char **out)
{
    const char *encoding = given ? given : rh_i_wide_encoding(bytes, size);
    iconv_t decoder = rh_i_decoder_open(encoding ? encoding : RH_I_LEGACY_ENCODING);
    if (!decoder)
        return cli_fail(RH_ERR_UNSUPPORTED,
                        "%s: this system has no encoding '%s'; iconv -l lists those it has", path,
                        encoding ? encoding : RH_I_LEGACY_ENCODING);
    const bool is_legacy = !encoding && rh_i_utf8_span(bytes, size) < size;
    size_t room = 3 * size;
    char *text = calloc(room + 1, 1);
    char *end = text;
    if (text && !encoding)
        end += decode_lines(decoder, bytes, size, text);
    const bool decoded =
        !text || !encoding || iconv(decoder, &bytes, &size, &end, &room) != (size_t)-1;
    iconv_close(decoder);
    if (!text)
        return cli_no_memory();
    if (!decoded || text + strlen(text) != end) {
        free(text);
        return cli_fail(RH_ERR_FORMAT, "%s is not %s%s", path, given ? "text in " : "a text file",
                        given ? given : "");
    }
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* The byte-order mark. */
        memmove(text, text + 3, strlen(text) - 2);
    if (is_legacy)
        cli_notice("%s: text that is not UTF-8 is read as " RH_I_LEGACY_ENCODING, path);
    *out = text;
    return RH_OK;
}

rh_status cli_read_text(const char *path, const char *encoding, char **out)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return cli_fail(RH_ERR_IO, "cannot open %s: %s", path, strerror(errno));
    char *bytes = NULL;
    size_t size = 0;
    rh_status status = read_bytes(file, path, &bytes, &size);
    fclose(file);
    if (status == RH_OK)
        status = decode(path, encoding, bytes, size, out);
    free(bytes);
    return status;
}
