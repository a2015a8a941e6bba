#include "store/compare.h"

enum { MOST_IDS = 90, GUARD = 0xa5 };

void *must_alloc(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size + 1);
    if (!memory)
        abort();
    return memory;
}

rh_id *draw_ids(rh_i_random *random, int64_t bound, size_t count)
{
    rh_id *ids = must_alloc(count, sizeof *ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = (rh_id)rh_i_random_below(random, (uint64_t)bound);
    return ids;
}

int rank_of(const rh_graph *graph)
{
    return rh_world_describe(rh_graph_world(graph))->rank;
}

int size_of(const rh_graph *graph)
{
    return rh_world_describe(rh_graph_world(graph))->size;
}

const rh_attr *attr_named(rh_graph *graph, const char *name)
{
    const rh_attr *attr = NULL;
    assert_ok(rh_graph_find_attr(graph, name, &attr));
    return attr;
}

const plain_attr *plain_twin(const plain_graph *plain, const rh_attr *attr)
{
    const rh_attr_info *info = rh_attr_describe(attr);
    return plain_type_attr(plain_graph_type(plain, info->type->name), info->name);
}

bool rows_match(const plain_attr *attr, const rh_id *ids, size_t count, const void *rows)
{
    for (size_t i = 0; i < count; i++)
        if (memcmp((const char *)rows + i * attr->row_bytes, plain_row(attr, ids[i]),
                   attr->row_bytes) != 0)
            return false;
    return true;
}

void compare_rows(const plain_graph *plain, const rh_attr *attr, const rh_id *ids, size_t count)
{
    const plain_attr *twin = plain_twin(plain, attr);
    size_t bytes = count * twin->row_bytes;
    unsigned char *rows = memset(must_alloc(bytes + 1, 1), GUARD, bytes + 1);
    assert_ok(rh_lookup(attr, ids, count, rows));
    ck_assert_msg(rows_match(twin, ids, count, rows) && rows[bytes] == GUARD, "wrong rows of %s",
                  twin->name);
    free(rows);
}

static rh_i_random own_stream(const rh_graph *graph)
{
    return (rh_i_random){rh_i_subkey(7, (uint64_t)rank_of(graph))};
}

/* A quarter of the time, none. */
static size_t draw_count(rh_i_random *random, int64_t bound)
{
    if (bound == 0 || rh_i_random_below(random, 4) == 0)
        return 0;
    return 1 + rh_i_random_below(random, MOST_IDS);
}

static const rh_attr *open_twin(rh_graph *graph, const plain_type *type, const plain_attr *twin)
{
    const rh_attr *attr = NULL;
    assert_ok((type->kind == RH_NODE ? rh_graph_node_attr : rh_graph_edge_attr)(graph, type->name,
                                                                                twin->name, &attr));
    const rh_attr_info *info = rh_attr_describe(attr);
    size_t shape_bytes = (size_t)info->ndim * sizeof *info->shape;
    ck_assert(info->type->count == type->count && info->dtype == twin->dtype &&
              info->row_bytes == twin->row_bytes && info->ndim == twin->ndim - 1 &&
              (info->ndim == 0 || memcmp(info->shape, twin->shape + 1, shape_bytes) == 0));
    return attr;
}

/* Every attribute in one call, with two lists of ids for each type, and then one by itself. */
void compare_lookups(rh_graph *graph, void *user)
{
    const plain_graph *plain = user;
    rh_i_random random = own_stream(graph);
    rh_fetch fetches[PLAIN_MAX_TYPES * PLAIN_MAX_ATTRS];
    rh_id *lists[PLAIN_MAX_TYPES][2];
    size_t count = 0;
    for (int index = 0; index < plain->type_count; index++) {
        const plain_type *type = &plain->types[index];
        size_t lengths[2];
        for (int list = 0; list < 2; list++) {
            lengths[list] = draw_count(&random, type->count);
            lists[index][list] = draw_ids(&random, type->count, lengths[list]);
        }
        for (int i = 0; i < type->attr_count; i++) {
            size_t list = rh_i_random_below(&random, 2);
            fetches[count++] =
                (rh_fetch){open_twin(graph, type, &type->attrs[i]), lists[index][list],
                           lengths[list], must_alloc(lengths[list], type->attrs[i].row_bytes)};
        }
    }
    assert_ok(rh_lookup_many(fetches, count));
    for (const rh_fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        const plain_attr *twin = plain_twin(plain, fetch->attr);
        ck_assert_msg(rows_match(twin, fetch->ids, fetch->count, fetch->rows), "wrong rows of %s",
                      twin->name);
        free(fetch->rows);
    }
    compare_rows(plain, fetches->attr, fetches->ids, fetches->count);
    for (int index = 0; index < plain->type_count; index++) {
        free(lists[index][0]);
        free(lists[index][1]);
    }
}

static int owner_of(const rh_graph *graph, const plain_graph *plain, const plain_type *type,
                    rh_id id)
{
    int part = -1;
    if (type->kind == RH_NODE)
        assert_ok(rh_graph_owners(graph, type->name, &id, 1, &part));
    else
        part = owner_of(graph, plain, &plain->types[type->target], type->targets[id]);
    return part;
}

static void compare_held_type(rh_graph *graph, const plain_graph *plain, int part,
                              const plain_type *type)
{
    size_t count = 0;
    assert_ok(rh_graph_held_ids(graph, part, type->kind, type->name, NULL, &count));
    rh_id *ids = must_alloc(count, sizeof *ids);
    assert_ok(rh_graph_held_ids(graph, part, type->kind, type->name, ids, &count));
    size_t owned = 0;
    size_t listed = 0;
    for (rh_id id = 0; id < type->count; id++)
        owned += owner_of(graph, plain, type, id) == part;
    for (size_t i = 0; i < count; i++)
        listed += owner_of(graph, plain, type, ids[i]) == part;
    ck_assert(owned == count && listed == count);
    if (type->attr_count > 0) {
        void *rows = must_alloc(count, type->attrs->row_bytes);
        assert_ok(rh_lookup_local(open_twin(graph, type, type->attrs), ids, count, rows));
        ck_assert(rows_match(type->attrs, ids, count, rows));
        free(rows);
    }
    free(ids);
}

void compare_local_lookups(rh_graph *graph, void *user)
{
    const plain_graph *plain = user;
    int count = 0;
    const int *parts = rh_graph_held_parts(graph, &count);
    for (int i = 0; i < count; i++)
        for (int type = 0; type < plain->type_count; type++)
            compare_held_type(graph, plain, parts[i], &plain->types[type]);
}

static void compare_neighbors(rh_graph *graph, const plain_type *type, const rh_id *targets,
                              size_t count, bool with_ids)
{
    int64_t *degrees = must_alloc(count, sizeof *degrees);
    int64_t *offsets = must_alloc(count + 1, sizeof *offsets);
    rh_id *sources = NULL;
    rh_id *edges = NULL;
    assert_ok(rh_graph_in_degrees(graph, type->name, targets, count, degrees));
    assert_ok(rh_graph_in_neighbors(graph, type->name, targets, count, offsets, &sources,
                                    with_ids ? &edges : NULL));
    bool same = offsets[0] == 0;
    for (size_t i = 0; same && i < count; i++) {
        const int64_t *wanted = &type->offsets[targets[i]];
        same = degrees[i] == wanted[1] - wanted[0] && offsets[i + 1] - offsets[i] == degrees[i];
        for (int64_t k = 0; same && k < degrees[i]; k++) {
            rh_id edge = type->in_edges[wanted[0] + k];
            same = sources[offsets[i] + k] == type->sources[edge] &&
                   (!with_ids || edges[offsets[i] + k] == edge);
        }
    }
    ck_assert_msg(same, "wrong neighbours in %s", type->name);
    rh_free(sources);
    rh_free(edges);
    free(degrees);
    free(offsets);
}

static bool plain_has_edge(const plain_type *type, rh_id source, rh_id target)
{
    for (rh_id edge = 0; edge < type->count; edge++)
        if (type->sources[edge] == source && type->targets[edge] == target)
            return true;
    return false;
}

/* The ends of some edges, and then whether those pairs, half of them altered, are edges. */
static void compare_pairs(rh_graph *graph, const plain_graph *plain, const plain_type *type,
                          rh_i_random *random)
{
    size_t count = draw_count(random, type->count);
    rh_id *edges = draw_ids(random, type->count, count);
    rh_id sources[MOST_IDS];
    rh_id targets[MOST_IDS];
    bool found[MOST_IDS];
    assert_ok(rh_graph_edge_ends(graph, type->name, edges, count, sources, targets));
    bool same = true;
    for (size_t i = 0; i < count; i++) {
        same &= sources[i] == type->sources[edges[i]] && targets[i] == type->targets[edges[i]];
        if (i % 2)
            sources[i] = (sources[i] + 1) % plain->types[type->source].count;
    }
    ck_assert_msg(same, "wrong ends in %s", type->name);
    assert_ok(rh_graph_has_edges(graph, type->name, sources, targets, count, found));
    for (size_t i = 0; i < count; i++)
        same &= found[i] == plain_has_edge(type, sources[i], targets[i]);
    ck_assert_msg(same, "wrong edge tests in %s", type->name);
    free(edges);
}

void compare_structure(rh_graph *graph, void *user)
{
    const plain_graph *plain = user;
    rh_i_random random = own_stream(graph);
    for (int index = plain->node_type_count; index < plain->type_count; index++) {
        const plain_type *type = &plain->types[index];
        int64_t nodes = plain->types[type->target].count;
        size_t count = draw_count(&random, nodes);
        rh_id *targets = draw_ids(&random, nodes, count);
        targets[0] = 0; /* The node with the most edges. */
        compare_neighbors(graph, type, targets, count, (index + rank_of(graph)) % 2);
        compare_pairs(graph, plain, type, &random);
        free(targets);
    }
}

void compare_sets(rh_graph *graph, void *user)
{
    const plain_graph *plain = user;
    for (const plain_type *type = plain->types; type < plain->types + plain->type_count; type++) {
        for (const plain_set *set = type->sets; set < type->sets + type->set_count; set++) {
            char *name = rh_i_format("%s.%s", type->name, set->name);
            rh_id *ids = must_alloc((size_t)set->count, sizeof *ids);
            assert_ok(rh_graph_node_set(graph, name, ids));
            ck_assert_msg(memcmp(ids, set->ids, (size_t)set->count * sizeof *ids) == 0,
                          "wrong members of %s", name);
            free(ids);
            free(name);
        }
    }
}

void compare_everything(rh_graph *graph, void *user)
{
    compare_lookups(graph, user);
    compare_local_lookups(graph, user);
    compare_structure(graph, user);
    compare_sets(graph, user);
}

void on_every_layout(plain_graph *plain, int parts, const char *method, size_t round_bytes,
                     void (*body)(rh_graph *graph, void *plain))
{
    plain_graph_write(plain, test_path("graph"), parts, method);
    for (test_layout layout = 0; layout < LAYOUT_COUNT; layout++)
        test_on_graph(&(test_setup){layout, .round_bytes = round_bytes}, test_path("graph"), body,
                      plain);
}
