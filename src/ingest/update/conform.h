/* Making new rows like those of a stored attribute. */
#ifndef RH_INGEST_UPDATE_CONFORM_H
#define RH_INGEST_UPDATE_CONFORM_H

#include "ingest/model/staging.h"

/* Turn the class numbers of given into those of stored, which gains the names that it lacks. */
rh_status rh_i_conform_classes(rh_i_named *stored, rh_i_named *given);

/* Apply --time-unit to whichever of the two has no unit. given may be NULL. */
rh_status rh_i_conform_units(const rh_i_staging *staging, const char *type, rh_i_named *stored,
                             rh_i_named *given);

/* Replace the array of given with a view that has the classes, unit, shape, element type and
 * scales of stored. Reading fails at a value that those cannot hold. */
rh_status rh_i_conform(const rh_i_staging *staging, const char *type, rh_i_named *stored,
                       rh_i_named *given);

#endif
