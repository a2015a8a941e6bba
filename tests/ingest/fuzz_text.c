/* The parsers of text: encodings, records, numbers, dates, tables and Matrix Market. */
#include <stdlib.h>
#include <string.h>

#include "ingest/fuzzing.h"
#include "ingest/text/value.h"

/* Where both read a word as a real number, they must agree to the last bit. */
static void compare_with_strtod(const char *word)
{
    char *end = NULL;
    double expected = strtod(word, &end);
    rh_i_value value =
        rh_i_value_read((rh_i_bytes){word, strlen(word)}, &(rh_i_style){.mark = '.'});
    if (!*end && value.kind == RH_I_NUMBER && value.is_real && value.real != expected)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *const *const ways[] = {
        WAY("edges", "%s"),
        WAY("edges", "%s", "keys", NULL, "undirected", NULL, "merge-edges", NULL),
        WAY("edges", "a__r__b=%s", "split-targets", "|", "text-columns", "3", "undirected", NULL),
        WAY("edges", "%s", "edges", "%s", "source", "2", "edge-columns", "w=3-", "header", "yes"),
        WAY("edges", "%s", "skip-lines", "1", "decimal", "comma", "date-order", "mdy", "comments",
            "no"),
        WAY("nodes", "%s"),
        WAY("nodes", "%s", "edges", "%s", "keys", NULL),
        WAY("node-attr", "x=%s", "cast", "x=float16", "fill", "x=-1"),
        WAY("node-set", "train=%s"),
        WAY("map", "%s"),
    };
    fuzz_file(ways, RH_I_COUNT_OF(ways), data, size);

    char *text = strndup((const char *)data, size);
    char *rest = NULL;
    for (char *word = strtok_r(text, " ,\n", &rest); word; word = strtok_r(NULL, " ,\n", &rest))
        compare_with_strtod(word);
    free(text);
    return 0;
}
