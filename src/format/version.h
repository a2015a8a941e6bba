/* Which version of the format a data set needs. */
#ifndef RH_FORMAT_VERSION_H
#define RH_FORMAT_VERSION_H

#include "format/schema.h"

/* The oldest version whose readers take a data set with this schema rightly. */
int rh_i_format_version(const rh_schema *schema);

#endif
