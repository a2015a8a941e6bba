/* Placing nodes one at a time, by where their neighbours are.
 *
 * The stream method is restreamed linear deterministic greedy (Nishimura and Ugander, 2013): each
 * pass starts with empty parts, and gives each node to the part with the best product of its
 * neighbours there and the room left. Refinement, which also follows METIS, then moves single
 * nodes where that cuts fewer edges or evens out the loads. Annealing does so more thoroughly, for
 * the multilevel method. Fixed nodes weigh on their parts from the start, and never move. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "partition/job.h"
#include "util/random.h"

enum { STREAM_PASSES = 10, EXTRA_CANDIDATES = 8, GATHERED = 256 };

/* The share of its neighbours that a node may lose for the sake of balance, in each pass of
 * refinement. Passes end once the loads are even, so the cheapest moves are the ones made. */
static const double allowed_losses[] = {0, 0, 0.1, 0.25, 0.5, 1, 1, 1, 1};

/* In the first of those passes, a node moves only at a boundary. */
enum { BOUNDARY_PASSES = 5, REFINING_PASSES = RH_I_COUNT_OF(allowed_losses) };

/* The mean loss, in neighbours, that a node accepts in each pass of annealing. */
static const double temperatures[] = {0.5, 0.42, 0.33, 0.25, 0.17, 0.08, 0, 0};

/* At this price, a node gives up a neighbour to leave a part that is 5% past its bound. A large
 * part pulls a node in proportion to its degree, so past the second the price rises with that. */
#define FIRST_PRICE 10
#define PRICED_DEGREE 16

/* No gain takes a part further past its bounds. One that emptied would never have a neighbour. */
#define MOST_EXCESS 0.1

/* Annealing is repeated while the imbalance is above the first, and falls by the second. */
#define SMALL_IMBALANCE 1e-6
#define GOOD_PROGRESS 0.1

#define WORTH_A_NOTICE 1.05

typedef struct stream_state {
    const rh_i_neighbours *graph;
    rh_i_owner *owners;
    int part_count;
    rh_i_random random;

    rh_i_loads *loads; /* By part. */
    rh_i_loads total, least, most;
    double per_mean[RH_I_LOAD_KINDS], per_most[RH_I_LOAD_KINDS];

    /* The node being placed. */
    int64_t *links; /* Its neighbours, by part. */
    int64_t link_count;
    int64_t entry_count; /* Fewer, if they have weights. */
    int *candidates;     /* The parts with any. */
    int candidate_count;

    bool is_first_pass; /* Later nodes have no part yet. */
    double allowed_loss;
    double temperature, price;
    int64_t moves, cut_links;

    /* Annealing passes over the nodes that are known to have all their neighbours in their part. */
    bool *is_inner;
    rh_i_ids neighbours; /* Of the node being placed, or the last piece of them. */
    size_t neighbour_count;
} stream_state;

static void add_loads(rh_i_loads *to, rh_i_loads loads, int sign)
{
    for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++)
        to->of[kind] += sign * loads.of[kind];
}

/* A node heavier than a part's share lifts the upper bound and lowers the other parts' mean. */
static void set_bounds(stream_state *state)
{
    rh_i_loads heaviest = {{0}};
    for (int64_t node = 0; node < state->graph->node_count; node++) {
        rh_i_loads loads = rh_i_node_loads(state->graph, node);
        add_loads(&state->total, loads, 1);
        for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++)
            if (loads.of[kind] > heaviest.of[kind])
                heaviest.of[kind] = loads.of[kind];
    }
    for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++) {
        double mean = (double)state->total.of[kind] / state->part_count;
        double rest = (double)(state->total.of[kind] - heaviest.of[kind]) / (state->part_count - 1);
        double most = fmax(fmax(ceil(mean), mean * (1 + RH_I_SLACK)), (double)heaviest.of[kind]);
        double least = fmin(mean, rest);
        state->most.of[kind] = (int64_t)most;
        state->least.of[kind] = (int64_t)fmin(floor(mean), ceil(least * (1 - RH_I_SLACK)));
        state->per_mean[kind] = mean > 0 ? 1 / mean : 0;
        state->per_most[kind] = mean > 0 ? 1 / floor(most) : 0;
    }
}

static void count_weighted_links(stream_state *state, int64_t node, rh_i_ids neighbours,
                                 const uint32_t *weights, size_t count)
{
    const uint64_t placed = (uint64_t)(state->is_first_pass ? node : state->graph->node_count);
    int found = state->candidate_count;
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t neighbour = rh_i_ids_at(neighbours, i);
        sum += weights[i];
        if (neighbour >= placed)
            continue;
        const rh_i_owner part = state->owners[neighbour];
        state->candidates[found] = part;
        found += state->links[part] == 0;
        state->links[part] += weights[i];
    }
    state->candidate_count = found;
    state->link_count += sum;
}

static void count_links(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                        size_t count)
{
    stream_state *state = user;
    state->entry_count += (int64_t)count;
    if (weights) {
        count_weighted_links(state, node, neighbours, weights, count);
        return;
    }
    const rh_i_owner *owners = state->owners;
    const uint64_t placed = (uint64_t)(state->is_first_pass ? node : state->graph->node_count);
    int64_t *links = state->links;
    int *candidates = state->candidates;
    int found = state->candidate_count;
    for (size_t first = 0; first < count; first += GATHERED) {
        /* Fetching first lets the cache misses overlap. */
        rh_i_owner parts[GATHERED];
        size_t known = 0;
        for (size_t i = first; i < rh_i_min(first + GATHERED, count); i++) {
            uint64_t neighbour = rh_i_ids_at(neighbours, i);
            parts[known] = owners[neighbour];
            known += neighbour < placed || rh_i_node_is_fixed(state->graph, (int64_t)neighbour);
        }
        for (size_t i = 0; i < known; i++) {
            candidates[found] = parts[i];
            found += links[parts[i]]++ == 0;
        }
    }
    state->candidate_count = found;
    state->link_count += (int64_t)count;
}

/* Looking at every part would be slow when they are many, so a node sees a few others by chance. */
static void add_candidates(stream_state *state)
{
    int part = (int)rh_i_random_below(&state->random, (uint64_t)state->part_count);
    for (int i = 0; i < EXTRA_CANDIDATES && i < state->part_count; i++) {
        if (state->links[part] == 0)
            state->candidates[state->candidate_count++] = part;
        part = part + 1 < state->part_count ? part + 1 : 0;
    }
}

static void forget_links(stream_state *state)
{
    for (int i = 0; i < state->candidate_count; i++)
        state->links[state->candidates[i]] = 0;
    state->candidate_count = 0;
    state->link_count = 0;
    state->entry_count = 0;
}

/* With a node added, the fullest of the loads that it adds to: 1 is the upper bound. */
static double fullness(const stream_state *state, int part, rh_i_loads node)
{
    double fullest = 0;
    for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++) {
        double full = (double)(state->loads[part].of[kind] + node.of[kind]) * state->per_most[kind];
        if (node.of[kind] > 0 && full > fullest)
            fullest = full;
    }
    return fullest;
}

static void place_node(void *user, int64_t node)
{
    stream_state *state = user;
    if (rh_i_node_is_fixed(state->graph, node))
        return;
    rh_i_loads loads = rh_i_node_loads(state->graph, node);
    int best = 0;
    double best_score = -INFINITY;
    add_candidates(state);
    for (int i = 0; i < state->candidate_count; i++) {
        int part = state->candidates[i];
        double room = 1 - fullness(state, part, loads);
        /* The room alone decides between parts without neighbours, and between overfull ones. */
        double score = room > 0 ? ((double)state->links[part] + 0x1p-20) * room : room;
        if (score > best_score) {
            best = part;
            best_score = score;
        }
    }
    state->owners[node] = (rh_i_owner)best;
    add_loads(&state->loads[best], loads, 1);
    forget_links(state);
}

/* How far a part's loads lie outside their bounds. Being a sum of squares, it lets a heavy node
 * leave for a part that is full of light ones, some of which then move back. */
static double imbalance(const stream_state *state, rh_i_loads loads)
{
    double sum = 0;
    for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++) {
        int64_t over = loads.of[kind] - state->most.of[kind];
        int64_t under = state->least.of[kind] - loads.of[kind];
        double excess = (double)(over > 0 ? over : under > 0 ? under : 0) * state->per_mean[kind];
        sum += excess * excess;
    }
    return sum;
}

static double added_imbalance(const stream_state *state, int part, rh_i_loads node, int sign)
{
    rh_i_loads changed = state->loads[part];
    add_loads(&changed, node, sign);
    return imbalance(state, changed) - imbalance(state, state->loads[part]);
}

static bool stays_near_bounds(const stream_state *state, int part, rh_i_loads node, int sign)
{
    rh_i_loads changed = state->loads[part];
    add_loads(&changed, node, sign);
    return imbalance(state, changed) <= MOST_EXCESS * MOST_EXCESS;
}

static void move_node(stream_state *state, int64_t node, int part)
{
    const rh_i_loads loads = rh_i_node_loads(state->graph, node);
    state->moves += part != state->owners[node];
    add_loads(&state->loads[state->owners[node]], loads, -1);
    add_loads(&state->loads[part], loads, 1);
    state->owners[node] = (rh_i_owner)part;
}

static void refine_node(void *user, int64_t node)
{
    stream_state *state = user;
    if (rh_i_node_is_fixed(state->graph, node))
        return;
    rh_i_loads loads = rh_i_node_loads(state->graph, node);
    const int current = state->owners[node];
    const double removed = -added_imbalance(state, current, loads, -1);
    const double affordable = state->allowed_loss * (double)state->link_count;
    int best = current;
    add_candidates(state);
    for (int i = 0; i < state->candidate_count; i++) {
        int part = state->candidates[i];
        int64_t gain = state->links[part] - state->links[current];
        if (part == current || (double)-gain > affordable ||
            (best != current && state->links[part] <= state->links[best]))
            continue;
        double added = added_imbalance(state, part, loads, 1);
        if (added < removed || (added == removed && gain > 0))
            best = part;
    }
    move_node(state, node, best);
    forget_links(state);
}

static void expose(const stream_state *state, rh_i_ids nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        state->is_inner[rh_i_ids_at(nodes, i)] = false;
}

/* Only the last piece is still there when a node moves, so the others are exposed in any case. */
static void count_and_keep_links(void *user, int64_t node, rh_i_ids neighbours,
                                 const uint32_t *weights, size_t count)
{
    stream_state *state = user;
    const int64_t *ends = state->graph->ends;
    count_links(state, node, neighbours, weights, count);
    if (state->entry_count < ends[node] - (node > 0 ? ends[node - 1] : 0))
        expose(state, neighbours, count);
    state->neighbours = neighbours;
    state->neighbour_count = count;
}

/* Moves that only gain soon stop at a ragged boundary or a full part. So a node may lose a few
 * neighbours by chance, and imbalance has a price in place of a bound. */
static void anneal_node(void *user, int64_t node)
{
    stream_state *state = user;
    const int current = state->owners[node];
    if (state->links[current] == state->link_count) {
        state->is_inner[node] = true;
        forget_links(state);
        return;
    }
    const rh_i_loads loads = rh_i_node_loads(state->graph, node);
    const double per_link = (double)state->entry_count / (double)state->link_count;
    const double removed = -added_imbalance(state, current, loads, -1);
    double best_gain = state->temperature * log(1 - rh_i_random_unit(&state->random));
    int best = current;
    for (int i = 0; i < state->candidate_count; i++) {
        const int part = state->candidates[i];
        double gain = (double)(state->links[part] - state->links[current]) * per_link +
                      state->price * removed;
        if (part == current || gain < best_gain)
            continue;
        const double added = added_imbalance(state, part, loads, 1);
        gain -= state->price * added;
        if (gain >= best_gain &&
            (added <= removed || (stays_near_bounds(state, part, loads, 1) &&
                                  stays_near_bounds(state, current, loads, -1)))) {
            best = part;
            best_gain = gain;
        }
    }
    if (best != current) {
        move_node(state, node, best);
        expose(state, state->neighbours, state->neighbour_count);
    }
    forget_links(state);
}

static void load_fixed_nodes(stream_state *state)
{
    const rh_i_neighbours *graph = state->graph;
    memset(state->loads, 0, (size_t)state->part_count * sizeof *state->loads);
    for (int64_t node = 0; graph->is_fixed && node < graph->node_count; node++)
        if (rh_i_node_is_fixed(graph, node))
            add_loads(&state->loads[state->owners[node]], rh_i_node_loads(graph, node), 1);
}

static rh_status stream(stream_state *state, rh_i_progress *progress)
{
    rh_status status =
        rh_i_progress_start(progress, "choosing owners", STREAM_PASSES * state->graph->list->rows);
    for (int pass = 0; status == RH_OK && pass < STREAM_PASSES; pass++) {
        state->is_first_pass = pass == 0;
        load_fixed_nodes(state);
        status = rh_i_neighbours_sweep(state->graph, progress,
                                       (rh_i_node_visitor){count_links, place_node, .user = state});
    }
    return status;
}

static double total_imbalance(const stream_state *state)
{
    double sum = 0;
    for (int part = 0; part < state->part_count; part++)
        sum += imbalance(state, state->loads[part]);
    return sum;
}

static bool is_even(const stream_state *state)
{
    return total_imbalance(state) == 0;
}

static void weigh_parts(stream_state *state)
{
    memset(state->loads, 0, (size_t)state->part_count * sizeof *state->loads);
    for (int64_t node = 0; node < state->graph->node_count; node++)
        add_loads(&state->loads[state->owners[node]], rh_i_node_loads(state->graph, node), 1);
    state->is_first_pass = false;
}

static rh_status anneal(stream_state *state, rh_i_progress *progress)
{
    const size_t passes = RH_I_COUNT_OF(temperatures);
    rh_status status =
        rh_i_progress_start(progress, "refining parts", (int64_t)passes * state->graph->list->rows);
    const double size =
        fmax((double)state->graph->node_count, (double)state->graph->list->rows / PRICED_DEGREE);
    state->price = FIRST_PRICE * size / state->part_count;
    for (size_t pass = 0; status == RH_OK && pass < passes; pass++) {
        state->temperature = temperatures[pass];
        status = rh_i_neighbours_sweep(
            state->graph, progress,
            (rh_i_node_visitor){count_and_keep_links, anneal_node, state, state->is_inner});
        state->price *= 2;
    }
    return status;
}

/* A pass moves a mesh's boundaries by a layer of nodes, and balance may need many. */
static rh_status improve(stream_state *state, rh_i_progress *progress)
{
    state->is_inner = rh_i_alloc((size_t)state->graph->node_count, sizeof *state->is_inner);
    rh_status status = state->is_inner ? RH_OK : RH_ERR_NOMEM;
    for (double before = total_imbalance(state); status == RH_OK;) {
        status = anneal(state, progress);
        const double after = total_imbalance(state);
        if (after < SMALL_IMBALANCE || after > (1 - GOOD_PROGRESS) * before)
            break;
        before = after;
    }
    free(state->is_inner);
    return status;
}

static rh_status refine(stream_state *state, int first_pass, int end_pass, rh_i_progress *progress)
{
    rh_status status = rh_i_progress_start(progress, "balancing parts", 0);
    for (int pass = first_pass; status == RH_OK && pass < end_pass; pass++) {
        state->allowed_loss = allowed_losses[pass];
        state->moves = 0;
        status = rh_i_neighbours_sweep(
            state->graph, progress, (rh_i_node_visitor){count_links, refine_node, .user = state});
        if (is_even(state) && (pass > 0 || state->moves == 0))
            break;
    }
    return status;
}

static void add_to_cut(void *user, int64_t node)
{
    stream_state *state = user;
    state->cut_links += state->link_count - state->links[state->owners[node]];
    forget_links(state);
}

static rh_status count_cut(stream_state *state, rh_i_progress *progress)
{
    state->cut_links = 0;
    return rh_i_neighbours_sweep(state->graph, progress,
                                 (rh_i_node_visitor){count_links, add_to_cut, .user = state});
}

/* Finish refining with nodes from anywhere, and undo that if it doubles the cut. */
static rh_status try_filling(stream_state *state, rh_i_progress *progress, bool *is_kept)
{
    const size_t nodes = (size_t)state->graph->node_count;
    rh_i_owner *before = rh_i_alloc(nodes, sizeof *before);
    if (!before)
        return RH_ERR_NOMEM;
    memcpy(before, state->owners, nodes * sizeof *before);
    const rh_i_random random = state->random;
    rh_status status = count_cut(state, progress);
    const int64_t most_links = 2 * state->cut_links;
    if (status == RH_OK)
        status = refine(state, BOUNDARY_PASSES, REFINING_PASSES, progress);
    if (status == RH_OK)
        status = count_cut(state, progress);
    *is_kept = state->cut_links <= most_links;
    if (!*is_kept) {
        memcpy(state->owners, before, nodes * sizeof *before);
        state->random = random;
        weigh_parts(state);
    }
    free(before);
    return status;
}

/* METIS bounds loads only from above. Filling a small part with nodes from anywhere can cut ten
 * times the edges that it did, so the part grows at its boundary. But stream and metis keep the
 * owners that release 1.0 gave, unless those are that bad: local dealing follows them. */
static rh_status balance(stream_state *state, rh_i_partition_job *job)
{
    rh_i_progress *progress = &job->progress;
    if (job->method == RH_I_BY_STREAM)
        return refine(state, 0, REFINING_PASSES, progress);
    rh_status status = refine(state, 0, BOUNDARY_PASSES, progress);
    bool is_done = is_even(state);
    if (status == RH_OK && !is_done && job->method == RH_I_BY_METIS)
        status = try_filling(state, progress, &is_done);
    if (status != RH_OK || is_done)
        return status;
    status = improve(state, progress);
    return status == RH_OK ? refine(state, 0, REFINING_PASSES, progress) : status;
}

static rh_status report_imbalance(const stream_state *state, const rh_i_task *task)
{
    static const char *const names[] = {"nodes", "edges", "seeds"};
    rh_status status = RH_OK;
    for (int kind = 0; status == RH_OK && kind < RH_I_LOAD_KINDS; kind++) {
        double mean = (double)state->total.of[kind] / state->part_count;
        double largest = 0;
        for (int part = 0; part < state->part_count; part++)
            largest = fmax(largest, (double)state->loads[part].of[kind]);
        if (largest > fmax(ceil(mean), mean * WORTH_A_NOTICE))
            status = rh_i_task_notice(task,
                                      "the parts could not be balanced: one has %.0f %s, and "
                                      "the mean is %.0f",
                                      largest, names[kind], mean);
    }
    return status;
}

rh_status rh_i_restream(rh_i_partition_job *job, const rh_i_neighbours *graph, rh_i_owner *owners,
                        unsigned steps)
{
    const size_t parts = (size_t)job->part_count;
    stream_state state = {.graph = graph,
                          .owners = owners,
                          .part_count = job->part_count,
                          .random = {rh_i_subkey(job->options->random_seed, 0)},
                          .loads = rh_i_alloc(parts, sizeof *state.loads),
                          .links = rh_i_alloc(parts, sizeof *state.links),
                          .candidates = rh_i_alloc(parts + 1, sizeof *state.candidates)};
    rh_status status = state.loads && state.links && state.candidates ? RH_OK : RH_ERR_NOMEM;
    set_bounds(&state);
    if (status == RH_OK && steps & RH_I_PLACE)
        status = stream(&state, &job->progress);
    if (status == RH_OK)
        weigh_parts(&state);
    if (status == RH_OK && steps & RH_I_IMPROVE)
        status = improve(&state, &job->progress);
    if (status == RH_OK && steps & RH_I_BALANCE)
        status = balance(&state, job);
    if (status == RH_OK && steps & RH_I_BALANCE)
        status = report_imbalance(&state, &job->task);
    free(state.loads);
    free(state.links);
    free(state.candidates);
    return status;
}
