#include "cli/common/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/common/number.h"
#include "util/text.h"

static void print_quoted(const char *text)
{
    putchar('"');
    while (*text) {
        const unsigned char first = (unsigned char)*text;
        const size_t length = rh_i_utf8_length(text, strnlen(text, 4));
        if (length == 0 || first < ' ')
            printf("\\u%04x", first);
        else
            printf("%s%.*s", first == '"' || first == '\\' ? "\\" : "", (int)length, text);
        text += length > 0 ? length : 1;
    }
    putchar('"');
}

static void begin_value(cli_json *json, const char *key)
{
    if (json->needs_comma)
        fputs(", ", stdout);
    json->needs_comma = true;
    if (key) {
        print_quoted(key);
        fputs(": ", stdout);
    }
}

static void print_literal(cli_json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs(literal, stdout);
}

void cli_json_open(cli_json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putchar(bracket);
    json->depth++;
    json->needs_comma = false;
}

void cli_json_close(cli_json *json, char bracket)
{
    putchar(bracket);
    json->needs_comma = --json->depth > 0;
    if (json->depth == 0)
        putchar('\n');
}

void cli_json_integer(cli_json *json, const char *key, int64_t value)
{
    print_literal(json, key, cli_format_element(RH_INT64, &value).text);
}

void cli_json_string(cli_json *json, const char *key, const char *text)
{
    print_literal(json, key, text ? "" : "null");
    if (text)
        print_quoted(text);
}

void cli_json_real(cli_json *json, const char *key, double value)
{
    if (isnan(value))
        print_literal(json, key, "null");
    else if (isinf(value))
        print_literal(json, key, value > 0 ? "1e999" : "-1e999");
    else
        print_literal(json, key, cli_format_element(RH_FLOAT64, &value).text);
}

/* Readers of JSON hold doubles, so a narrower number is given in the digits of its double. */
static void print_element(cli_json *json, const char *key, rh_dtype dtype, const void *element)
{
    if (cli_is_floating(dtype)) {
        double value = 0;
        rh_dtype_convert(dtype, element, 1, RH_FLOAT64, &value);
        cli_json_real(json, key, value);
    } else {
        print_literal(json, key, cli_format_element(dtype, element).text);
    }
}

void cli_json_array(cli_json *json, const char *key, rh_dtype dtype, int ndim, const int64_t *shape,
                    const void *data)
{
    if (ndim == 0) {
        print_element(json, key, dtype, data);
        return;
    }
    size_t stride = rh_dtype_size(dtype);
    for (int axis = 1; axis < ndim; axis++)
        stride *= (size_t)shape[axis];
    cli_json_open(json, key, '[');
    for (size_t i = 0; i < (size_t)shape[0]; i++)
        cli_json_array(json, NULL, dtype, ndim - 1, shape + 1,
                       stride > 0 ? (const char *)data + i * stride : data);
    cli_json_close(json, ']');
}

void cli_json_integers(cli_json *json, const char *key, const int64_t *values, int64_t count)
{
    cli_json_array(json, key, RH_INT64, 1, &count, values);
}

void cli_json_strings(cli_json *json, const char *key, const char *const *texts, int64_t count)
{
    cli_json_open(json, key, '[');
    for (int64_t i = 0; i < count; i++)
        cli_json_string(json, NULL, texts[i]);
    cli_json_close(json, ']');
}

void cli_json_rows(cli_json *json, const char *key, const rh_attr_info *attr, const void *rows,
                   int64_t count)
{
    int64_t shape[1 + RH_MAX_ROW_DIMS] = {count};
    for (int axis = 0; axis < attr->ndim; axis++)
        shape[1 + axis] = attr->shape[axis];
    cli_json_array(json, key, attr->dtype, 1 + attr->ndim, shape, rows);
}
