/* Schemas: their queries, their encoding, and arithmetic past 2^32. */
#include <stdio.h>
#include <stdlib.h>

#include "format/manifest.h"
#include "format/part.h"
#include "format/skeleton.h"
#include "support/harness.h"

#define BIG (INT64_C(1) << 32)

/* Each of two parts holds half of everything. */
static rh_schema *make_schema(int64_t users, int64_t edges)
{
    const char *const classes[] = {"", "exactly8", "é"};
    const rh_attr_info attr = {"x",
                               .dtype = RH_FLOAT16,
                               .ndim = 2,
                               .shape = (int64_t[]){2, 3},
                               .class_count = 3,
                               .class_names = classes};
    const rh_type_info types[] = {{"user", RH_NODE, .count = users},
                                  {"item", RH_NODE, .count = 4},
                                  {"user__buys__item", RH_EDGE, .count = edges, .target = 1}};
    rh_schema *schema = NULL;
    assert_ok(rh_i_schema_create(&schema));
    for (int i = 0; i < 3; i++)
        assert_ok(rh_i_schema_add_type(schema, &types[i]));
    assert_ok(rh_i_schema_add_attr(schema, 2, &attr));
    assert_ok(rh_i_schema_add_set(schema, 1, "train", 0));
    assert_ok(rh_i_schema_add_set(schema, 0, "train", 0));
    assert_ok(rh_i_schema_add_set(schema, 0, "val", 0));
    assert_ok(rh_i_schema_finish(schema, 2));
    for (int i = 0; i < 6; i++)
        rh_i_schema_counts(schema, i / 3)[i % 3] = types[i % 3].count / 2;
    return schema;
}

START_TEST(queries)
{
    rh_schema *schema = make_schema(6, 10);
    const rh_type_info *type = NULL;
    const rh_set_info *set = NULL;
    assert_ok(rh_schema_find_type(schema, RH_EDGE, NULL, &type));
    ck_assert(type == rh_schema_type(schema, 2) && rh_schema_attr(schema, 2, 0)->type == type);
    ck_assert_uint_eq(rh_schema_attr(schema, 2, 0)->row_bytes, 12);
    assert_fails(rh_schema_find_type(schema, RH_NODE, NULL, &type), RH_ERR_NOT_FOUND, "user, item");
    assert_fails(rh_schema_find_type(schema, RH_EDGE, "user", &type), RH_ERR_NOT_FOUND, "'user'");
    assert_fails(rh_schema_find_type(NULL, RH_NODE, "user", &type), RH_ERR_ARGUMENT, "schema");
    assert_ok(rh_schema_find_set(schema, "val", &set));
    ck_assert(set == rh_schema_node_set(schema, 0, 1));
    assert_ok(rh_schema_find_set(schema, "item.train", &set));
    ck_assert(set == rh_schema_node_set(schema, 1, 0));
    assert_fails(rh_schema_find_set(schema, "train", &set), RH_ERR_NOT_FOUND,
                 "user.train, item.train");
    assert_fails(rh_schema_find_set(schema, "test", &set), RH_ERR_NOT_FOUND, "user.val");
    ck_assert(!rh_schema_type(schema, 3) && !rh_schema_type(schema, -1));
    ck_assert(!rh_schema_attr(schema, 2, 1) && !rh_schema_node_set(schema, 2, 0));
    rh_i_schema_destroy(&schema);
}
END_TEST

START_TEST(unsound_additions_are_refused)
{
    rh_schema *schema = make_schema(6, 10);
    rh_type_info type = {"user", RH_NODE, .count = 1};
    assert_fails(rh_i_schema_add_type(schema, &type), RH_ERR_EXISTS, "twice");
    type.name = "late";
    assert_fails(rh_i_schema_add_type(schema, &type), RH_ERR_ARGUMENT, "follows");
    type = (rh_type_info){"a__b__c", RH_EDGE, .source = 2};
    assert_fails(rh_i_schema_add_type(schema, &type), RH_ERR_ARGUMENT, "no node type");
    type.count = RH_I_MAX_COUNT + 1;
    assert_fails(rh_i_schema_add_type(schema, &type), RH_ERR_LIMIT, "count");
    assert_fails(rh_i_schema_add_set(schema, 0, "val", 1), RH_ERR_EXISTS, "twice");
    assert_fails(rh_i_schema_add_set(schema, 2, "val", 1), RH_ERR_ARGUMENT, "edge type");
    assert_fails(rh_i_schema_add_set(schema, 0, "", 1), RH_ERR_ARGUMENT, "needs a name");

    int64_t shape[] = {1 << 16, 1 << 16};
    rh_attr_info attr = {"x", .dtype = RH_INT8, .ndim = 1, .shape = shape};
    assert_fails(rh_i_schema_add_attr(schema, 2, &attr), RH_ERR_EXISTS, "twice");
    attr.ndim = 2;
    assert_fails(rh_i_schema_add_attr(schema, 0, &attr), RH_ERR_LIMIT, "bytes");
    shape[1] = -1;
    assert_fails(rh_i_schema_add_attr(schema, 0, &attr), RH_ERR_ARGUMENT, "negative");
    attr.ndim = RH_MAX_ROW_DIMS + 1;
    assert_fails(rh_i_schema_add_attr(schema, 0, &attr), RH_ERR_LIMIT, "dimensions");
    attr.dtype = RH_DTYPE_NONE;
    assert_fails(rh_i_schema_add_attr(schema, 0, &attr), RH_ERR_ARGUMENT, "element type");
    rh_i_schema_destroy(&schema);
}
END_TEST

/* From an exact, unaligned copy, so that a sanitizer sees any read past the end. */
static rh_status unpack_copy(const char *data, size_t size, rh_schema **out)
{
    char *copy = malloc(size + 1);
    memcpy(copy + 1, data, size);
    rh_status status = rh_i_schema_unpack(&(rh_i_bytes){copy + 1, size}, out);
    free(copy);
    return status;
}

START_TEST(packing_survives_any_truncation_and_flip)
{
    rh_schema *schema = make_schema(6, 10);
    rh_schema *back = NULL;
    rh_i_buffer packed = {0};
    assert_ok(rh_i_schema_pack(schema, &packed));
    assert_ok(unpack_copy(packed.data, packed.size, &back));
    const rh_attr_info *attr = rh_schema_attr(back, 2, 0);
    ck_assert(attr->dtype == RH_FLOAT16 && attr->shape[1] == 3 && attr->type->target == 1);
    ck_assert_str_eq(attr->class_names[1], "exactly8");
    ck_assert_mem_eq(back->counts, schema->counts, 6 * sizeof(int64_t));
    rh_i_schema_destroy(&back);
    for (size_t size = 0; size < packed.size; size++)
        assert_fails(unpack_copy(packed.data, size, &back), RH_ERR_FORMAT, "damaged");
    for (size_t bit = 0; bit < 8 * packed.size; bit++) {
        unsigned char *byte = (unsigned char *)packed.data + bit / 8;
        *byte ^= (unsigned char)(1 << bit % 8);
        rh_status status = unpack_copy(packed.data, packed.size, &back);
        ck_assert(status == RH_OK ? back->counts[2] + back->counts[5] == 10 : !back);
        rh_i_schema_destroy(&back);
        *byte ^= (unsigned char)(1 << bit % 8);
    }
    rh_i_buffer_free(&packed);
    rh_i_schema_destroy(&schema);
}
END_TEST

/* What docs/format.md says of escapes and of several sets, which the frozen data set lacks. */
START_TEST(arrays_keep_their_paths_and_their_order)
{
    static const char *const paths[] = {
        "nodes/%2Ea.b/ids",        "nodes/%2Ea.b/attrs/1%2F2%25",   "nodes/%2Ea.b/sets/z/ids",
        "nodes/%2Ea.b/sets/y/ids", "nodes/%2Ea.b/sets/z/positions", "nodes/%2Ea.b/sets/y/positions",
    };
    rh_schema *schema = NULL;
    assert_ok(rh_i_schema_create(&schema));
    assert_ok(rh_i_schema_add_type(schema, &(rh_type_info){".a.b", .kind = RH_NODE}));
    assert_ok(rh_i_schema_add_set(schema, 0, "z", 0));
    assert_ok(rh_i_schema_add_set(schema, 0, "y", 0));
    assert_ok(rh_i_schema_add_attr(schema, 0, &(rh_attr_info){"1/2%", .dtype = RH_INT8}));
    assert_ok(rh_i_schema_finish(schema, 1));
    rh_i_manifest manifest;
    assert_ok(rh_i_manifest_of_parts(schema, &manifest));
    ck_assert_uint_eq(manifest.count, RH_I_COUNT_OF(paths));
    for (size_t i = 0; i < manifest.count; i++)
        ck_assert_str_eq(manifest.arrays[i].path, paths[i]);
    rh_i_manifest_free(&manifest);
    rh_i_schema_destroy(&schema);
}
END_TEST

START_TEST(entries_widen_just_when_they_must)
{
    rh_schema *schema = make_schema(BIG, BIG + 2);
    rh_i_book narrow = rh_i_book_form(schema, 0);
    rh_i_book wide = rh_i_book_form(schema, 2);
    ck_assert(!narrow.entries.wide && wide.entries.wide);
    ck_assert_uint_eq(rh_i_book_entry(&narrow, 1, BIG / 2 - 1), UINT32_MAX);
    rh_i_place place = rh_i_book_decode(&wide, rh_i_book_entry(&wide, 1, 5 * BIG + 3));
    ck_assert(place.part == 1 && place.row == 5 * BIG + 3);
    ck_assert(!rh_i_place_exists(schema, 2, place));
    ck_assert(rh_i_place_exists(schema, 2, (rh_i_place){1, BIG / 2}));
    ck_assert_int_eq(rh_i_directory_count(schema, 2, 1), BIG / 2 + 1);
    rh_i_schema_destroy(&schema);
}
END_TEST

/* The file is all holes. */
START_TEST(a_part_with_edges_past_2_to_the_32_is_laid_out)
{
    const int64_t edges = BIG + 8;
    rh_schema *schema = make_schema(BIG + 2, 2 * edges);
    rh_i_part *part = NULL;
    assert_ok(rh_i_part_create(schema, 1, &part));
    ck_assert(part->types[2].count == edges && part->types[2].ids.wide);
    ck_assert(part->types[2].sources.wide && !part->types[1].ids.wide);
    rh_i_part_destroy(&part);

    rh_i_manifest manifest;
    assert_ok(rh_i_manifest_of_parts(schema, &manifest));
    ck_assert_uint_eq(rh_i_manifest_bytes(&manifest, 1),
                      8 * (BIG / 2 + 1) + 4 * 2 + 8 * 3 + (3 * 8 + 12) * edges);
    const rh_i_stored arrays[] = {
        rh_i_manifest_at(&manifest, rh_i_manifest_find(&manifest, (rh_i_slot){2, RH_I_SOURCES, 0}),
                         1),
        rh_i_stored_list("after", RH_INT8, 1)};
    int64_t offsets[2];
    assert_ok(rh_i_skeleton_write(test_path("sparse.h5"), NULL, 0, arrays, 2, offsets));
    ck_assert(offsets[0] % 64 == 0 && offsets[1] == offsets[0] + 8 * edges);
    rh_i_manifest_free(&manifest);
    rh_i_schema_destroy(&schema);
}
END_TEST

START_TEST(a_repeated_attribute_is_refused_among_any_number)
{
    rh_schema *schema = make_schema(6, 10);
    int before = rh_schema_type(schema, 0)->attr_count;
    char name[32];
    rh_attr_info attr = {name, .dtype = RH_INT8};
    for (int count = 0; count < 70; count++) {
        snprintf(name, sizeof name, "f%d", count);
        assert_ok(rh_i_schema_add_attr(schema, 0, &attr));
        for (int earlier = 0; earlier <= count; earlier++) {
            snprintf(name, sizeof name, "f%d", earlier);
            assert_fails(rh_i_schema_add_attr(schema, 0, &attr), RH_ERR_EXISTS, "twice");
            ck_assert_str_eq(rh_schema_attr(schema, 0, before + earlier)->name, name);
        }
    }
    rh_i_schema_destroy(&schema);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, queries);
    tcase_add_test(tests, unsound_additions_are_refused);
    tcase_add_test(tests, a_repeated_attribute_is_refused_among_any_number);
    tcase_add_test(tests, packing_survives_any_truncation_and_flip);
    tcase_add_test(tests, arrays_keep_their_paths_and_their_order);
    tcase_add_test(tests, entries_widen_just_when_they_must);
    tcase_add_test(tests, a_part_with_edges_past_2_to_the_32_is_laid_out);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
