/* An ordered, read-only list of keys and values, which is how Tenon describes devices, networks and
 * files. A list is a snapshot that never changes, so any thread may read it. */
#ifndef TENON_PROPERTIES_H
#define TENON_PROPERTIES_H

#include <tenon/types.h>

TENON_BEGIN_DECLARATIONS

TENON_API size_t tenon_properties_count(const tenon_properties *properties);

/* These functions return strings that are borrowed from the list, or NULL when there is no such
 * index or key. */
TENON_API const char *tenon_properties_key(const tenon_properties *properties, size_t index);
TENON_API const char *tenon_properties_value(const tenon_properties *properties, size_t index);
TENON_API const char *tenon_properties_find(const tenon_properties *properties, const char *key);

TENON_API void tenon_properties_release(tenon_properties *properties);

TENON_END_DECLARATIONS

#endif
