/* Option structs that can grow. Each opens with struct_size, gains fields only at its end, and
 * has no tail padding. */
#ifndef RH_BASE_OPTIONS_H
#define RH_BASE_OPTIONS_H

#include <rankhop/base.h>

/* Fill a caller's struct of size bytes from the library's defaults. */
void rh_i_options_init(void *options, size_t size, const void *defaults, size_t full_size);

/* Lay a caller's struct, which may be NULL or shorter, over full, which holds the defaults.
 * A longer one is refused if it sets a field that this version lacks. So for a struct that ends in
 * reserved bytes, full_size is where they start. */
rh_status rh_i_options_read(const void *options, const char *struct_name, void *full,
                            size_t full_size);

#endif
