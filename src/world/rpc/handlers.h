/* The handlers that a rank has registered for remote calls. A call's request is the handler's
 * name with its terminator, padded to a word, and then the payload. */
#ifndef RH_WORLD_HANDLERS_H
#define RH_WORLD_HANDLERS_H

#include "world/core/state.h"
#include "world/rpc/service.h"

/* RH_ERR_ARGUMENT or RH_ERR_LIMIT unless a handler could have this name. */
rh_status rh_i_check_handler_name(const char *name);

rh_i_serve_fn rh_i_handlers_run;
void rh_i_handlers_free(rh_world *world);

#endif
