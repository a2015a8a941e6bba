#!/bin/bash
# Every block of C in the manual compiles as written, and runs with no call failing.
set -euo pipefail
# shellcheck source=tests/support/env.sh
. "$RANKHOP_SOURCE/tests/support/env.sh"
[ -e "$RANKHOP_BUILD/.libs/librankhop.so" ] ||
    { echo "skipped: this build has no shared library" && exit 77; }
read -ra mpicc < <(sed -n 's/^mpicc=//p' "$RANKHOP_BUILD/rankhop.pc")
cd "$RANKHOP_SCRATCH"

# What the pages leave to the reader. A block goes in a scope of its own, and may hide these names.
cat >frame.c <<'END'
#include <rankhop.h>
#include <stdio.h>

#define check(call) (void)(call)
#define train_on(batch) (void)(batch)

int main(int argc, char **argv)
{
    int threading, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    rh_world *world;
    rh_graph *graph;
    const rh_attr *x;
    rh_world_create(MPI_COMM_WORLD, NULL, &world);
    rh_graph_open(world, "graph", NULL, &graph);
    rh_graph_node_attr(graph, NULL, "x", &x);
    const int64_t fanout[] = {2, 2};
    rh_sampler_options sampling;
    rh_sampler_options_init(&sampling, sizeof sampling);
    sampling.fanout = fanout;
    sampling.hops = 2;
    const size_t count = 1, edge_count = 1;
    rh_id ids[] = {rank}, sources[] = {0}, targets[] = {rank}, labels[1];
    float features[128] = {0}, rows[128] = {0};
    rh_status status = RH_OK;
    rh_world *first_world = world;
    {
#include BLOCK
    }
    if (*rh_last_error()) {
        fprintf(stderr, "%s\n", rh_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (world != first_world)
        rh_world_destroy(&first_world);
    rh_world_destroy(&world);
    return MPI_Finalize();
}
END

"$RANKHOP_BUILD/rankhop" generate arrays --nodes 300 --edges 900 --features 128
"$RANKHOP_BUILD/rankhop" partition arrays --out graph --parts 2 --method range
ln -s graph products
for page in "$RANKHOP_SOURCE"/docs/*.md; do
    [ "${page##*/}" != api.md ] || continue
    awk -v page="${page##*/}" '/^```/ { out = /^```c$/ ? page "-" NR ".c" : ""; next }
        out { print >out }' "$page"
done

for block in *.md-*.c; do
    echo "$block"
    source=frame.c ranks=2
    ! grep -q '^int main' "$block" || source=$block ranks=1
    "${mpicc[@]}" -Wall -Werror -Wno-unused -I"$RANKHOP_SOURCE/include" -DBLOCK="\"$block\"" \
        "$source" -o snippet -L"$RANKHOP_BUILD/.libs" -Wl,-rpath,"$RANKHOP_BUILD/.libs" -lrankhop
    run_ranks "$ranks" ./snippet
done
