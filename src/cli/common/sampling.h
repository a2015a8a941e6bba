/* The sampler's options as flags. */
#ifndef CLI_COMMON_SAMPLING_H
#define CLI_COMMON_SAMPLING_H

#include "cli/common/list.h"

typedef struct cli_sampling {
    rh_sampler_options options; /* Whole once resolved. It points into the fields below. */
    cli_list fanout;
    rh_fanout *type_fanouts; /* Their names and counts are owned. */
    cli_list window;
    cli_list attr_names;
    const rh_attr **attrs;
} cli_sampling;

/* Tables whose settings are a cli_sampling. */
extern const cli_option cli_sampling_options[]; /* --fanout, --seed-type, --attrs, ... */
extern const cli_option cli_time_options[];     /* --time-attr, --temporal, ... */
extern const cli_option cli_link_options[];     /* --exclude-targets, --negatives, ... */

void cli_sampling_init(cli_sampling *sampling);
void cli_sampling_free(cli_sampling *sampling);

bool cli_sampling_has_fanout(const cli_sampling *sampling);

/* Complete the options, once. The seeds are links if --seed-type names an edge type. */
rh_status cli_sampling_resolve(rh_graph *graph, cli_sampling *sampling);

#endif
