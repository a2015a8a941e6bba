#include "util/size.h"

#include <ctype.h>
#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool rh_i_parse_size(const char *text, size_t *size)
{
    static const char units[] = "KMGT";
    /* The caller's locale may have a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end = NULL;
    double bytes = strtod_l(text, &end, plain);
    freelocale(plain);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes *= (double)(UINT64_C(1024) << (10 * (unit - units)));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if (!isdigit((unsigned char)*text) || (*end && strcasecmp(end, "B") != 0) ||
        bytes >= (double)SIZE_MAX)
        return false;
    *size = (size_t)bytes;
    return true;
}
