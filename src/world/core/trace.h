/* A file of events in the JSON format that Perfetto opens, which all ranks add to.
 *
 * A rank buffers its events, and appends them under a lock on the file. So memory is bounded, ranks
 * need not meet at the end, and the file is valid JSON between any two appends. */
#ifndef RH_WORLD_TRACE_H
#define RH_WORLD_TRACE_H

#include <rankhop/world.h>

struct rh_i_trace;

/* Set world->trace. One rank creates the file before the others open it. Local. */
rh_status rh_i_trace_open(rh_world *world, const char *path, bool create);

/* Make this moment time 0, and name the rank. */
void rh_i_trace_start(rh_world *world);

/* Add a span of the calling thread that ends now. A stage may contain other spans, so it has a
 * track of its own. Any other span has a static name, and joins a like one just before it. */
void rh_i_trace_span(rh_world *world, const char *name, double start, bool is_stage);

/* These do nothing if there is no trace. */
void rh_i_trace_flush(rh_world *world);
void rh_i_trace_close(rh_world *world);

#endif
