/* What seeds that are stored edges take from the data set: a split's links, and relations. */
#ifndef RH_LOADER_STORED_LINKS_H
#define RH_LOADER_STORED_LINKS_H

#include "loader/seed_list.h"

/* Have options name the split's links, labels and times, where they name no others, and note in
 * spec what must be checked of them. Local. */
rh_status rh_i_stored_links_name(const rh_i_plan *plan, rh_loader_options *options,
                                 rh_i_seed_spec *spec);

/* Fetch the relations of a list that has its labels, and make those checks. Collective on the
 * channel, and every rank gets the same status. */
rh_status rh_i_stored_links_finish(rh_i_seed_list *list, const rh_i_seed_spec *spec,
                                   rh_i_channel *channel);

#endif
