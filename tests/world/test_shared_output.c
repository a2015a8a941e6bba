/* What ranks do together before there is a graph: send each other bytes, and fill one folder. */
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "support/plain_graph.h"
#include "world/coll/shared_output.h"

enum { MOST_RANKS = 32 };

static const rh_i_signature signature = {.call = "test"};

typedef struct traffic {
    int64_t sent[MOST_RANKS], taken[MOST_RANKS];
    int64_t refused_at; /* -1 for never. */
} traffic;

static int64_t words_between(int source, int target)
{
    return (source * 3 + target) % 4 * 50;
}

static rh_status pack_words(void *user, int rank, size_t room, rh_i_buffer *out, bool *more)
{
    int64_t *sent = &((traffic *)user)->sent[rank];
    for (size_t used = 0; used < room && *sent < words_between(test_rank(), rank); used += 8) {
        int64_t word = (*sent)++ * MOST_RANKS + rank;
        assert_ok(rh_i_buffer_append(out, &word, sizeof word));
    }
    *more |= *sent < words_between(test_rank(), rank);
    return RH_OK;
}

static rh_status take_words(void *user, int rank, rh_i_bytes bytes)
{
    traffic *state = user;
    for (size_t i = 0; i < bytes.size / 8; i++) {
        if (state->taken[rank] == state->refused_at)
            return rh_i_fail(RH_ERR_LIMIT, "that is enough");
        ck_assert_int_eq(((const int64_t *)bytes.data)[i],
                         state->taken[rank]++ * MOST_RANKS + test_rank());
    }
    return RH_OK;
}

START_TEST(bytes_arrive_in_order_over_many_rounds)
{
    rh_world *world = test_world_create(&(test_setup){.round_bytes = 256});
    rh_i_channel *channel = rh_i_world_channel(world);
    traffic state = {.refused_at = -1};
    assert_ok(rh_i_all_to_all(channel, signature, RH_OK, pack_words, take_words, &state));
    for (int rank = 0; rank < test_size(); rank++)
        ck_assert_int_eq(state.taken[rank], words_between(rank, test_rank()));
    state = (traffic){.refused_at = test_rank() == 1 ? 30 : -1};
    assert_fails(rh_i_all_to_all(channel, signature, RH_OK, pack_words, take_words, &state),
                 RH_ERR_LIMIT, "that is enough");
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static bool is_note(const char *name)
{
    return strncmp(name, "note-", 5) == 0;
}

static bool is_notebook(const char *path)
{
    char first[4096];
    snprintf(first, sizeof first, "%s/note-0", path);
    return access(first, F_OK) == 0;
}

static FILE *open_note(const char *folder, int rank, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/note-%d", folder, rank);
    FILE *file = fopen(path, mode);
    ck_assert_ptr_nonnull(file);
    return file;
}

/* Each rank writes a file that holds letter. */
static rh_status write_notes(rh_world *world, const char *path, bool replace, char letter,
                             int failing_rank)
{
    RH_I_LOCK_CALL(world);
    static const rh_i_folder_kind notebook = {"notebook", is_notebook, is_note};
    const rh_i_output_options options = {&notebook, replace, .replace_option = "replace"};
    rh_i_channel *channel = rh_i_world_channel(world);
    rh_i_output output;
    rh_status status = rh_i_shared_output_begin(channel, signature, RH_OK, path, &options, &output);
    if (status == RH_OK) {
        FILE *file = open_note(output.partial, test_rank(), "w");
        ck_assert(fputc(letter, file) == letter && fclose(file) == 0);
        if (test_rank() == failing_rank)
            status = rh_i_fail(RH_ERR_IO, "the disk is full");
    }
    return rh_i_shared_output_end(channel, signature, status, &output);
}

static void assert_notes(char letter)
{
    test_barrier();
    for (int rank = 0; rank < test_size(); rank++) {
        FILE *file = open_note(test_path("notes"), rank, "r");
        ck_assert_int_eq(fgetc(file), letter);
        fclose(file);
    }
    glob_t leftovers;
    ck_assert_int_eq(glob(test_path("notes.*"), 0, NULL, &leftovers), GLOB_NOMATCH);
    test_barrier();
}

START_TEST(a_folder_appears_whole_or_not_at_all)
{
    rh_world *world = test_world_create(&(test_setup){0});
    assert_ok(write_notes(world, test_path("notes"), false, 'a', -1));
    assert_notes('a');
    assert_fails(write_notes(world, test_path("notes"), false, 'b', -1), RH_ERR_EXISTS,
                 "replace replaces it");
    assert_fails(write_notes(world, test_path("notes"), true, 'c', 1), RH_ERR_IO, "disk is full");
    assert_fails(write_notes(world, test_path(test_rank() == 1 ? "other" : "notes"), true, 'd', -1),
                 RH_ERR_IO, "the same folder");
    assert_notes('a');
    assert_ok(write_notes(world, test_path("notes"), true, 'e', -1));
    assert_notes('e');
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, bytes_arrive_in_order_over_many_rounds);
    tcase_add_test(tests, a_folder_appears_whole_or_not_at_all);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
