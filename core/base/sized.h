/* Structs that an application fills in, which begin with their size. The application may have been
 * built against an earlier or a later release. */
#ifndef TENON_CORE_SIZED_H
#define TENON_CORE_SIZED_H

#include <tenon/status.h>

/* Members that `given` lacks are zero in the copy. One that this release lacks must be zero, since
 * ignoring it would give a wrong result. */
tenon_status sized_copy(const char *type_name, size_t least_bytes, const void *given, void *copy,
                        size_t copy_bytes);

/* `last` is the member that the struct ended with when it was first released. */
#define SIZED_COPY(type, last, given, copy)                                                        \
    sized_copy(#type, offsetof(type, last) + sizeof((copy)->last), given, copy, sizeof(type))

#endif
