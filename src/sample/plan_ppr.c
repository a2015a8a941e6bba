/* What a plan says of personalised PageRank. */
#include "sample/plan.h"

#include <inttypes.h>

#include "store/graph/graph.h"

rh_status rh_i_plan_read_ppr(rh_i_plan *plan)
{
    rh_sampler_options *options = &plan->options;
    options->ppr_alpha = options->ppr_alpha != 0 ? options->ppr_alpha : 0.2;
    options->ppr_eps = options->ppr_eps != 0 ? options->ppr_eps : 1e-4;
    if (!(options->ppr_alpha >= 0.001 && options->ppr_alpha <= 0.999))
        return rh_i_fail(RH_ERR_ARGUMENT, "ppr_alpha is %g, and must be from 0.001 to 0.999",
                         options->ppr_alpha);
    if (!(options->ppr_eps >= 1e-9 && options->ppr_eps <= 1))
        return rh_i_fail(RH_ERR_ARGUMENT, "ppr_eps is %g, and must be from 1e-9 to 1",
                         options->ppr_eps);
    if (plan->hops != 1)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the draw ppr takes a fan-out of one number, the nodes for each seed, but "
                         "this has %d hops",
                         plan->hops);
    for (int i = plan->graph->schema->node_type_count; i < plan->type_count; i++) {
        int64_t count = plan->types[i].fanout[0];
        if (count != 0 && plan->ppr_count != 0 && count != plan->ppr_count)
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "the draw ppr ranks all types together, so the fan-out of %s must be "
                             "%" PRId64 " as another's is, or 0 to leave it out",
                             plan->types[i].info->name, plan->ppr_count);
        plan->ppr_count = count != 0 ? count : plan->ppr_count;
    }
    if (plan->ppr_count == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "the draw ppr needs an edge type whose fan-out is not 0");
    return RH_OK;
}
