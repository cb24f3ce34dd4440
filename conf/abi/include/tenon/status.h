/* How a call reports failure: a status for the program to act on, and a message for a person. */
#ifndef TENON_STATUS_H
#define TENON_STATUS_H

#include <tenon/types.h>

TENON_BEGIN_DECLARATIONS

typedef enum tenon_status {
    TENON_OK = 0,
    /* A pointer, option, shape, type or input value is wrong. */
    TENON_BAD_ARGUMENT = 1,
    /* The model is damaged, or contradicts itself at these shapes. */
    TENON_BAD_MODEL = 2,
    /* A registry, a tensor file, a .tenon file or a file of statistics is malformed or damaged. */
    TENON_BAD_FILE = 3,
    /* A plugin's library does not load, is not a plugin, or has another ABI major. */
    TENON_BAD_PLUGIN = 4,
    /* There is no such file, device, port or layer. */
    TENON_NOT_FOUND = 5,
    /* A file cannot be read or written, or it changed while it was in use. */
    TENON_IO_ERROR = 6,
    /* The request is valid, but Tenon or this device cannot carry it out. */
    TENON_UNSUPPORTED = 7,
    /* An allocation failed, or a memory limit would be exceeded. */
    TENON_OUT_OF_MEMORY = 8,
    /* The device or its driver failed. */
    TENON_DEVICE_ERROR = 9,
    /* An inference is using the object. The call may succeed once that inference has ended. */
    TENON_BUSY = 10,
    /* The work was stopped by a cancel, by the release of its request, or by the process's exit. */
    TENON_CANCELLED = 11,
    /* A wait reached its timeout. The work that it waited for goes on. */
    TENON_TIMED_OUT = 12
} tenon_status;

/* Returns the message of this thread's latest failed call. The text is valid until the thread's
 * next call to Tenon. */
TENON_API const char *tenon_last_error(void);

/* Returns a static string that names a status, such as "out of memory". */
TENON_API const char *tenon_status_name(tenon_status status);

/* Returns the library's version as a static string, "major.minor.patch". */
TENON_API const char *tenon_version(void);

TENON_END_DECLARATIONS

#endif
