#include "loader/rig.h"

#include <limits.h>
#include <stdio.h>

#include "base/hash.h"
#include "world/core/state.h"

void rig_init(rig *self, rh_graph *graph)
{
    static const int64_t fanout[] = {3, 2};
    const rh_schema *schema = rh_graph_schema(graph);
    bool hetero = rh_schema_type_count(schema) > 2 && !rh_schema_graph_ranges(schema);
    const char *node_type = hetero ? "user" : rh_schema_graph_ranges(schema) ? "node" : NULL;
    self->graph = graph;
    /* Whatever the machine, some ranks prefetch on two threads and some on one. */
    rh_graph_world(graph)->topology.cores = test_rank() % 3 == 2 ? 1 : 2;
    assert_ok(rh_graph_node_attr(graph, node_type, "x", &self->attrs[0]));
    const char *edge_type = hetero ? "user__buys__item" : NULL;
    rh_status found = rh_graph_edge_attr(graph, edge_type, "edge_attr", &self->attrs[1]);
    rh_sampler_options_init(&self->sampler, sizeof self->sampler);
    self->sampler.fanout = fanout;
    self->sampler.hops = 2;
    self->sampler.threads = 1;
    self->sampler.attrs = self->attrs;
    self->sampler.attr_count = found == RH_OK ? 2 : 1;
    rh_loader_options_init(&self->options, sizeof self->options);
    self->options.sampler = &self->sampler;
    self->options.batch_size = 8;
    self->options.shuffle = true;
    self->options.random_seed = 7;
    rh_seeds_init(&self->seeds, sizeof self->seeds);
}

void rig_give(rig *self, const rh_id *ids, const rh_id *targets, size_t count)
{
    self->seeds.ids = ids;
    self->seeds.targets = targets;
    self->seeds.count = count;
    self->sampler.seed_kind = targets ? RH_EDGE : RH_NODE;
    self->options.seeds = &self->seeds;
}

rh_loader *rig_start(const rig *self, uint64_t epoch)
{
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(self->graph, &self->options, &loader));
    assert_ok(rh_loader_start(loader, epoch, 0));
    return loader;
}

static uint64_t mix(uint64_t digest, const void *values, int64_t count, size_t size)
{
    return rh_i_hash(digest, values, values ? (size_t)count * size : 0);
}

static int64_t mix_type(uint64_t *digest, const rh_batch *batch, const rh_type_info *type)
{
    int hops = rh_batch_describe(batch)->hops;
    if (type->kind == RH_NODE) {
        const rh_batch_nodes *nodes = NULL;
        assert_ok(rh_batch_get_nodes(batch, type->name, &nodes));
        *digest = mix(mix(*digest, nodes->n_id, nodes->count, 8), nodes->batch, nodes->count, 8);
        *digest = mix(*digest, nodes->num_sampled, hops + 1, 8);
        if (nodes->ppr_index)
            *digest = mix(mix(*digest, nodes->ppr_index, nodes->ppr_count, 16), nodes->ppr_score,
                          nodes->ppr_count, 4);
        return nodes->count;
    }
    const rh_batch_edges *edges = NULL;
    assert_ok(rh_batch_get_edges(batch, type->name, &edges));
    *digest = mix(mix(*digest, edges->e_id, edges->count, 8), edges->edge_index, edges->count, 16);
    *digest = mix(*digest, edges->num_sampled, hops, 8);
    if (edges->edge_label_index)
        *digest = mix(mix(*digest, edges->edge_label_index, edges->label_count, 16),
                      edges->label_id, edges->label_count, 8);
    return edges->count;
}

uint64_t rig_digest(const rig *self, const rh_batch *batch)
{
    const rh_batch_info *info = rh_batch_describe(batch);
    const rh_batch_links *links = info->links;
    int64_t times = links && links->count > 0 ? links->count : info->seed_count;
    uint64_t digest = mix(info->key, info->seed_time, times, rh_dtype_size(info->time_dtype));
    digest = mix(digest, (int64_t[]){info->seed_count, info->hops, info->time_dtype}, 3, 8);
    digest = rh_i_hash_text(digest, info->seed_type);
    const rh_schema *schema = rh_graph_schema(self->graph);
    for (int type = 0; type < rh_schema_type_count(schema); type++) {
        int64_t count = mix_type(&digest, batch, rh_schema_type(schema, type));
        for (size_t index = 0; index < self->sampler.attr_count; index++) {
            const rh_attr_info *attr = rh_attr_describe(self->sampler.attrs[index]);
            if (attr->type->index == type)
                digest = mix(digest, rh_batch_rows(batch, index), count, attr->row_bytes);
        }
    }
    if (!links)
        return digest;
    digest = mix(digest, (int64_t[]){links->label_dtype, links->negatives_per_seed}, 2, 8);
    digest = mix(digest, links->src_index, info->seed_count, 8);
    digest = mix(digest, links->dst_pos_index, info->seed_count, 8);
    digest = mix(digest, links->edge_label_index, links->count, 16);
    digest = mix(digest, links->dst_neg_index, info->seed_count * links->negatives_per_seed, 8);
    int64_t labelled = links->src_index ? info->seed_count : links->count;
    return mix(digest, links->edge_label, labelled * links->label_width,
               rh_dtype_size(links->label_dtype));
}

int64_t rig_take(const rig *self, rh_loader *loader, int64_t most, record *taken)
{
    int64_t count = 0;
    for (rh_batch *batch = NULL; count != most; count++) {
        assert_ok(rh_loader_next(loader, &batch));
        if (!batch)
            break;
        const rh_batch_info *info = rh_batch_describe(batch);
        if (taken && info->seed_count > 0) {
            ck_assert(info->number < RECORD_SIZE && taken->digests[info->number] == 0);
            taken->digests[info->number] =
                mix(rig_digest(self, batch), info->input_id, info->seed_count, 8);
        }
        rh_batch_release(&batch);
    }
    return count;
}

record rig_epoch(const rig *self, uint64_t epoch)
{
    record taken = {{0}};
    rh_loader *loader = rig_start(self, epoch);
    ck_assert_int_eq(rig_take(self, loader, -1, &taken), rh_loader_steps(loader));
    assert_ok(rh_loader_destroy(&loader));
    return taken;
}

void record_merge(record *taken, MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, taken->digests, RECORD_SIZE, MPI_UINT64_T, MPI_SUM, comm);
}

void on_some_ranks(int storage, int compute, const char *path,
                   void (*body)(rh_graph *graph, void *user), void *user)
{
    ck_assert_int_le(storage + compute, test_size());
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank() < storage + compute ? 0 : MPI_UNDEFINED, 0, &comm);
    if (comm != MPI_COMM_NULL) {
        rh_world_options options;
        rh_world_options_init(&options, sizeof options);
        options.storage_ranks = storage;
        rh_world *world = NULL;
        rh_graph *graph = NULL;
        assert_ok(rh_world_create(comm, &options, &world));
        assert_ok(rh_graph_open(world, path, NULL, &graph));
        if (test_rank() < storage)
            assert_ok(rh_world_serve(world));
        else
            body(graph, user);
        assert_ok(rh_world_destroy(&world));
        MPI_Comm_free(&comm);
    }
    test_barrier();
}

const char *write_plain(const plain_graph *plain, int parts)
{
    static char path[2 * PATH_MAX];
    static int written;
    snprintf(path, sizeof path, "%s", test_path("plain-%d", written++));
    plain_graph_write(plain, path, parts, "random");
    return path;
}

int64_t sum_over_ranks(const rh_graph *graph, int64_t value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM,
                  rh_world_comm(rh_graph_world(graph)));
    return value;
}
