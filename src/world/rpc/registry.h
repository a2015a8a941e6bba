/* The services that a rank has published and the handlers that it has registered. */
#ifndef RH_WORLD_REGISTRY_H
#define RH_WORLD_REGISTRY_H

#include <rankhop/world.h>

#include "world/rpc/service.h"

/* Publish a service under a name, which may be NULL. Collective over the ranks that store, on the
 * world's channel, and an agreement on status. A failure is kept under the name, for compute ranks
 * to find, and release is not called. The service is borrowed until its release. */
rh_status rh_i_service_publish(rh_world *world, const char *name, rh_i_service *service,
                               rh_status status);

/* Say that this rank has finished with a published service. Local, and never waits. The release
 * comes at once on the collective transport, and otherwise after the last client's. Until then
 * an answer may say it again, which counts for nothing. */
void rh_i_service_withdraw(rh_world *world, rh_i_service *service);

/* Answer rh_i_service_find(), for a world. */
rh_i_serve_fn rh_i_registry_find;

rh_status rh_i_registry_serve(rh_world *world, uint32_t id, rh_i_op_request request,
                              rh_i_bytes message, rh_i_buffer *reply);

void rh_i_registry_client_withdrew(rh_world *world, uint32_t id);

/* Release the services that only clients were keeping; if the world is ending, all entries. */
void rh_i_registry_clients_left(rh_world *world, bool ending);

/* RH_ERR_ARGUMENT or RH_ERR_LIMIT unless a handler could have this name. */
rh_status rh_i_check_handler_name(const char *name);

rh_i_serve_fn rh_i_handlers_run;
void rh_i_handlers_free(rh_world *world);

#endif
