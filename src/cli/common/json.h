/* JSON on standard output, written as it comes. It stays valid, and exact, for the values that
 * JSON libraries refuse: unsigned 64-bit integers, NaN, and names that are not UTF-8. */
#ifndef CLI_COMMON_JSON_H
#define CLI_COMMON_JSON_H

#include <rankhop.h>

/* Starts zeroed. The line ends when the outermost object or array does. */
typedef struct cli_json {
    int depth;
    bool needs_comma;
} cli_json;

/* In each, key is NULL outside an object. */
void cli_json_open(cli_json *json, const char *key, char bracket);
void cli_json_close(cli_json *json, char bracket);
void cli_json_integer(cli_json *json, const char *key, int64_t value);

/* NULL is null, and a byte that is not UTF-8 is read as Latin-1. */
void cli_json_string(cli_json *json, const char *key, const char *text);

/* NaN is null, and an infinity is 1e999 or -1e999. */
void cli_json_real(cli_json *json, const char *key, double value);

/* Nested arrays of any element type, or one element if ndim is 0. */
void cli_json_array(cli_json *json, const char *key, rh_dtype dtype, int ndim, const int64_t *shape,
                    const void *data);

/* Arrays of count items. */
void cli_json_integers(cli_json *json, const char *key, const int64_t *values, int64_t count);
void cli_json_strings(cli_json *json, const char *key, const char *const *texts, int64_t count);
void cli_json_rows(cli_json *json, const char *key, const rh_attr_info *attr, const void *rows,
                   int64_t count);

#endif
