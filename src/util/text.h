/* Users' text: its encoding, and the quotes of CSV. */
#ifndef RH_UTIL_TEXT_H
#define RH_UTIL_TEXT_H

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>

/* What text that is not UTF-8 is read as, unless an encoding is given. */
#define RH_I_LEGACY_ENCODING "CP1252"

/* The bytes in the UTF-8 character that size > 0 bytes open with, or 0 if they open with none. */
size_t rh_i_utf8_length(const char *bytes, size_t size);

/* The length of the longest start of some bytes that is UTF-8. */
size_t rh_i_utf8_span(const char *text, size_t size);

/* The kind of UTF-16 or UTF-32 that a file's first bytes show, or NULL. */
const char *rh_i_wide_encoding(const char *head, size_t size);

/* A converter to UTF-8 for iconv_close() to release, or NULL if the encoding is unknown. */
iconv_t rh_i_decoder_open(const char *encoding);

/* Decode with a decoder of RH_I_LEGACY_ENCODING into room for 3 * size bytes. Returns the size. */
size_t rh_i_decode_legacy(iconv_t decoder, const char *text, size_t size, char *out);

/* The quote that closes a field whose contents start at text, or end. *end must be readable. */
const char *rh_i_closing_quote(const char *text, const char *end);

/* Undo the doubled quotes in the contents of a field, in place. Returns the new size. */
size_t rh_i_unquote(char *text, size_t size);

#endif
