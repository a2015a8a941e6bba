#include "format/book.h"

rh_i_book rh_i_book_form(const rh_schema *schema, int type)
{
    rh_i_book book = {.part_bits = 0};
    while ((1 << book.part_bits) < schema->part_count)
        book.part_bits++;
    int64_t most_rows = INT64_C(1) << (32 - book.part_bits);
    if (schema->types[type].info.count <= most_rows)
        return book;
    for (int part = 0; part < schema->part_count && !book.entries.wide; part++)
        book.entries.wide = rh_i_schema_counts(schema, part)[type] > most_rows;
    return book;
}

int64_t rh_i_directory_count(const rh_schema *schema, int type, int part)
{
    int64_t slice = rh_i_directory_slice(schema, type);
    int64_t left = schema->types[type].info.count - slice * part;
    return left <= 0 ? 0 : left < slice ? left : slice;
}
