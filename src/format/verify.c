/* Verifying a data set, one mapped part at a time.
 *
 * Loading checks each part alone. Facts that span parts, such as "the directory leads to each edge"
 * are stated twice, once by each side, and the sums of the two sides' hashes must be equal. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "format/dataset.h"
#include "format/graphs.h"
#include "util/random.h"

/* One side adds and the other subtracts, so each of these ends at 0. */
typedef struct type_balance {
    uint64_t directory, set_positions, keys;
} type_balance;

typedef struct verify_state {
    const rh_dataset *dataset;
    type_balance *balances; /* By type. */
    int64_t cut_edges;
    uint64_t graph_balance;
} verify_state;

static const char *verify_edges(verify_state *totals, const rh_i_part *part,
                                const rh_type_info *type)
{
    const rh_i_part_type *edges = &part->types[type->index];
    const rh_i_book *source_book = &totals->dataset->books[type->source];
    uint64_t *balance = &totals->balances[type->index].directory;
    for (int64_t row = 0; row < part->types[type->target].count; row++) {
        for (int64_t at = edges->offsets[row]; at < edges->offsets[row + 1]; at++) {
            uint64_t id = rh_i_ids_at(edges->ids, (size_t)at);
            rh_id source = (rh_id)rh_i_ids_at(edges->sources, (size_t)at);
            if (at > edges->offsets[row] && id <= rh_i_ids_at(edges->ids, (size_t)at - 1))
                return "a node's edges are not in order of id";
            *balance += rh_i_subkey(id, rh_i_book_entry(&edges->directory, part->number, at));
            totals->cut_edges += rh_i_book_find(source_book, source).part != part->number;
            rh_i_scan_step(part, (size_t)at);
        }
    }
    uint64_t first = (uint64_t)(rh_i_directory_slice(part->schema, type->index) * part->number);
    size_t entries = (size_t)rh_i_directory_count(part->schema, type->index, part->number);
    for (size_t i = 0; i < entries; i++) {
        *balance -= rh_i_subkey(first + i, rh_i_ids_at(edges->directory.entries, i));
        rh_i_scan_step(part, i);
    }
    return NULL;
}

static const char *verify_nodes(verify_state *totals, const rh_i_part *part,
                                const rh_type_info *type)
{
    const rh_i_part_type *nodes = &part->types[type->index];
    type_balance *balance = &totals->balances[type->index];
    for (int set = 0; set < type->set_count; set++)
        for (size_t i = 0; i < (size_t)nodes->sets[set].count; i++)
            balance->set_positions +=
                rh_i_subkey((uint64_t)set, rh_i_ids_at(nodes->sets[set].positions, i));
    for (int64_t row = 0; row < nodes->keys.count; row++)
        balance->keys +=
            rh_i_hash_text(rh_i_ids_at(nodes->ids, (size_t)row), rh_i_texts_at(&nodes->keys, row));
    for (int64_t i = 0; i < nodes->key_index.count; i++) {
        const char *key = rh_i_texts_at(&nodes->key_index, i);
        if (rh_i_key_part(key, part->schema->part_count) != part->number ||
            (i > 0 && strcmp(rh_i_texts_at(&nodes->key_index, i - 1), key) >= 0))
            return "a key is out of place in its index";
        balance->keys -= rh_i_hash_text(rh_i_ids_at(nodes->key_index_ids, (size_t)i), key);
    }
    return NULL;
}

static rh_status verify_graphs(verify_state *totals, const rh_i_part *part)
{
    rh_i_graph_types types;
    if (!rh_i_schema_find_graphs(part->schema, &types))
        return RH_OK;
    char fault[100];
    bool whole = rh_i_part_verify_graphs(part, &types, &totals->dataset->books[types.nodes],
                                         &totals->graph_balance, fault, sizeof fault);
    return rh_i_dataset_fault(totals->dataset, part->number, types.graphs, whole ? NULL : fault);
}

static rh_status verify_part(verify_state *totals, int number)
{
    const rh_schema *schema = totals->dataset->schema;
    rh_i_part *part = NULL;
    rh_status status = rh_i_dataset_load_part(totals->dataset, number,
                                              RH_I_LOAD_MAPPED | RH_I_LOAD_CHECKED, &part);
    for (int i = 0; status == RH_OK && i < schema->type_count; i++) {
        const rh_type_info *type = &schema->types[i].info;
        const char *fault = type->kind == RH_NODE ? verify_nodes(totals, part, type)
                                                  : verify_edges(totals, part, type);
        status = rh_i_dataset_fault(totals->dataset, number, i, fault);
    }
    if (status == RH_OK)
        status = verify_graphs(totals, part);
    rh_i_part_destroy(&part);
    return status;
}

static const char *unbalanced(const rh_i_type *type, type_balance balance)
{
    for (int set = 0; set < type->info.set_count; set++)
        for (int64_t position = 0; position < type->sets[set].count; position++)
            balance.set_positions -= rh_i_subkey((uint64_t)set, (uint64_t)position);
    if (balance.directory != 0)
        return "the directory and the edge ids";
    if (balance.set_positions != 0)
        return "the positions in a set";
    return balance.keys != 0 ? "the keys and their index" : NULL;
}

static rh_status check_totals(const verify_state *totals)
{
    const rh_dataset *dataset = totals->dataset;
    for (int i = 0; i < dataset->schema->type_count; i++) {
        const rh_i_type *type = &dataset->schema->types[i];
        const char *what = unbalanced(type, totals->balances[i]);
        if (what)
            return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: its parts disagree on %s of '%s'",
                             dataset->path, what, type->info.name);
    }
    if (totals->graph_balance != rh_i_graphs_balance(dataset->schema))
        return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: its graphs do not follow one another",
                         dataset->path);
    if (totals->cut_edges != dataset->info.cut_edges)
        return rh_i_fail(RH_ERR_FORMAT, "%s is damaged: meta.h5 gives the wrong edge cut",
                         dataset->path);
    return RH_OK;
}

rh_status rh_i_dataset_verify(const rh_dataset *dataset, rh_i_verified_fn verified, void *user)
{
    const rh_schema *schema = dataset->schema;
    verify_state totals = {dataset, rh_i_alloc((size_t)schema->type_count, sizeof *totals.balances),
                           .cut_edges = 0};
    rh_status status = totals.balances ? RH_OK : RH_ERR_NOMEM;
    for (int part = 0; status == RH_OK && part < schema->part_count; part++) {
        status = verify_part(&totals, part);
        if (status == RH_OK && verified)
            status = verified(user, part + 1, schema->part_count);
    }
    if (status == RH_OK)
        status = check_totals(&totals);
    free(totals.balances);
    return status;
}

rh_status rh_dataset_verify(const rh_dataset *dataset)
{
    if (!dataset)
        return rh_i_fail(RH_ERR_ARGUMENT, "verifying needs a data set");
    rh_dataset *fresh = NULL;
    rh_status status = rh_dataset_open(dataset->path, &fresh);
    if (status == RH_OK)
        status = rh_i_dataset_load_books(fresh, RH_I_LOAD_MAPPED);
    if (status == RH_OK)
        status = rh_i_dataset_verify(fresh, NULL, NULL);
    rh_dataset_close(&fresh);
    return status;
}
