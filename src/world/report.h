#ifndef RH_WORLD_REPORT_H
#define RH_WORLD_REPORT_H

#include <rankhop/world.h>

/* Open the trace on every rank, if the options of any name one. Collective over all ranks, and
 * before the world has threads. */
rh_status rh_i_report_begin_trace(rh_world *world);

#endif
