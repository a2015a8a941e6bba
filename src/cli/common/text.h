/* Users' text, in whichever encoding it was saved. */
#ifndef CLI_COMMON_TEXT_H
#define CLI_COMMON_TEXT_H

#include <rankhop.h>

/* Print on standard output within one line and one column: control characters become \xNN. */
void cli_print_text(const char *text);

/* A whole file as UTF-8, for the caller to free. With no encoding it is read as a table is. */
rh_status cli_read_text(const char *path, const char *encoding, char **out);

#endif
