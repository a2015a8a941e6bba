#include "train/recipe.h"

#include <string.h>

#include "train/sage.h"

#define NUMBER(name) offsetof(recipe, numbers.name)

static const cli_option training_options[] = {
    {"fanout", "LIST", cli_parse_integers, offsetof(recipe, fanout),
     "neighbours drawn at each hop, with a layer for each; -1 takes all (default: 10,10)"},
    {"draw", "independent|labor", cli_parse_choice, offsetof(recipe, draw),
     "with labor, nodes tend to draw the same neighbours in training, so batches are smaller"},
    {"sample-on", "compute|storage", cli_parse_choice, offsetof(recipe, sample_on),
     "the ranks that make a batch's structure (default: compute)"},
    {"batch-size", "N", cli_parse_positive, NUMBER(batch_size),
     "seeds in one rank's batch (default: 32)"},
    {"epochs", "N", cli_parse_natural, NUMBER(epochs),
     "passes over the training set (default: 20)"},
    {"max-steps", "N", cli_parse_unsigned, NUMBER(max_steps),
     "end each epoch, validation and test after N steps, as for timing (default: 0, no limit)"},
    {"hidden", "N", cli_parse_positive, NUMBER(hidden), "units between layers (default: 64)"},
    {"learning-rate", "R", cli_parse_real, NUMBER(learning_rate), "for Adam (default: 0.01)"},
    {"weight-decay", "R", cli_parse_real, NUMBER(weight_decay), "for Adam (default: 0.0005)"},
    {"dropout", "P", cli_parse_real, NUMBER(dropout),
     "the share of hidden units dropped (default: 0.5)"},
    {"random-seed", "S", cli_parse_unsigned, NUMBER(random_seed),
     "for the weights, the shuffle and the samples (default: 0)"},
    {"dealing", "local|global", cli_parse_choice, offsetof(recipe, dealing),
     "give seeds to the ranks that hold them (the default), or deal out one shuffle"},
    {"eval-fanout", "LIST", cli_parse_integers, offsetof(recipe, eval_fanout),
     "the fan-out for validation and testing (default: all neighbours)"},
    {"eval-every", "N", cli_parse_natural, NUMBER(eval_every),
     "validate after every N epochs as well as at the end"},
    {"json", NULL, cli_parse_switch, offsetof(recipe, json),
     "print a line of JSON for each epoch, and a last one that holds test_accuracy"},
    {0},
};

static const cli_option data_options[] = {
    {"feature-attr", "NAME", cli_parse_text, offsetof(recipe, feature_attr),
     "the inputs (default: x, feat or node_feat)"},
    {"label-attr", "NAME", cli_parse_text, offsetof(recipe, label_attr),
     "a class from 0; negative or NaN for none (default: y, label or node_label)"},
    {"train-set", "NAME", cli_parse_text, offsetof(recipe, sets[SPLIT_TRAIN]),
     "the nodes to learn from (default: train; in a graph without sets, a random 60% of the "
     "nodes)"},
    {"val-set", "NAME", cli_parse_text, offsetof(recipe, sets[SPLIT_VAL]),
     "the nodes to validate on (default: val or valid; without sets, 20%)"},
    {"test-set", "NAME", cli_parse_text, offsetof(recipe, sets[SPLIT_TEST]),
     "the nodes to test on (default: test; without sets, 20%)"},
    {0},
};

static rh_status settle_fanouts(recipe *plan)
{
    rh_status status =
        plan->fanout.items ? RH_OK : cli_parse_integers(NULL, "10,10", &plan->fanout);
    const size_t hops = plan->fanout.count;
    if (status == RH_OK && (hops < 1 || hops > SAGE_MAX_LAYERS))
        return cli_misuse("--fanout has %zu hops, but takes 1 to %d", hops, SAGE_MAX_LAYERS);
    if (status == RH_OK && !plan->eval_fanout.items) {
        char all[3 * SAGE_MAX_LAYERS + 1] = "";
        for (size_t hop = 0; hop < hops; hop++)
            memcpy(all + 3 * hop, "-1 ", 3);
        status = cli_parse_integers(NULL, all, &plan->eval_fanout);
    }
    if (status == RH_OK && plan->eval_fanout.count != hops)
        return cli_misuse("--eval-fanout has %zu hops, but --fanout has %zu",
                          plan->eval_fanout.count, hops);
    return status;
}

rh_status recipe_read(recipe *out, int argc, char **argv)
{
    *out = (recipe){.numbers = {.learning_rate = 0.01,
                                .weight_decay = 5e-4,
                                .dropout = 0.5,
                                .batch_size = 32,
                                .epochs = 20,
                                .hidden = 64}};
    cli_job_init(&out->job);
    const cli_command command = {
        .name = "rankhop-train",
        .synopsis = "DIR [OPTION]...",
        .summary = "Train GraphSAGE to classify the nodes of a data set.\n\n"
                   "It runs alone or under mpirun, averages gradients over all ranks, and ends\n"
                   "with the validation and test accuracy. The graph has one type of node and one\n"
                   "of edge. " CLI_LIST_HELP,
        .epilogue = "Example:\n  mpirun -n 4 rankhop-train graph --fanout 15,10 --batch-size 1024",
        .groups = {{"Training", training_options, out},
                   {"Data", data_options, out},
                   {"Loader", cli_loader_options, &out->job},
                   CLI_JOB_GROUPS(&out->job)},
        .operands = &out->job.path,
    };
    const rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK && out->numbers.dropout >= 1)
        return cli_misuse("--dropout must be less than 1");
    return status == RH_OK ? settle_fanouts(out) : status;
}

void recipe_free(recipe *plan)
{
    cli_list_free(&plan->fanout);
    cli_list_free(&plan->eval_fanout);
}
