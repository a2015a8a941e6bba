/* The services that a rank has published, as its server sees them. */
#ifndef RH_WORLD_REGISTRY_H
#define RH_WORLD_REGISTRY_H

#include "world/exchange/exchange.h"

/* Answer rh_i_service_find(). */
rh_status rh_i_registry_find(rh_world *world, rh_i_bytes name, rh_i_buffer *reply);

rh_status rh_i_registry_serve(rh_world *world, uint32_t id, const rh_i_serving *serving,
                              rh_i_bytes request, rh_i_buffer *reply);

void rh_i_registry_client_withdrew(rh_world *world, uint32_t id);

/* Release the services that only clients were keeping. */
void rh_i_registry_clients_left(rh_world *world);

/* Forget the failures, once every service is withdrawn. */
void rh_i_registry_free(rh_world *world);

#endif
