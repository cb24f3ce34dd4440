/* The calling thread's error message. The function that fails sets the cause, and its callers add
 * context. */
#ifndef TENON_CORE_ERROR_H
#define TENON_CORE_ERROR_H

#include <stdarg.h>
#include <tenon/status.h>

#define ERROR_CAPACITY 4096

#define PRINTF_FORMAT(position) __attribute__((format(printf, (position), (position) + 1)))

/* Replaces the message. An argument may be the message itself. */
void error_set(const char *format, ...) PRINTF_FORMAT(1);
void error_set_from_list(const char *format, va_list arguments);

/* Puts "context: " before the message. */
void error_prepend(const char *format, ...) PRINTF_FORMAT(1);

/* Appends to the message. A message that outgrows its buffer ends in "...". */
void error_append(const char *format, ...) PRINTF_FORMAT(1);

/* A status with its message, kept for a later call or another thread. A zeroed one is TENON_OK. */
typedef struct saved_error {
    tenon_status status;
    char message[ERROR_CAPACITY];
} saved_error;

/* Saves the status and, if that is a failure, the calling thread's message. */
void error_save(saved_error *saved, tenon_status status);

/* Returns the saved status. If that is a failure, its message becomes the calling thread's. */
tenon_status error_restore(const saved_error *saved);

/* These set the message, or add context to it, and evaluate to the status. They are macros so that
 * a static analyzer sees which status is returned. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (status))
#define FAIL_WITHIN(status, ...) (error_prepend(__VA_ARGS__), (status))
#define FAIL_OUT_OF_MEMORY() FAIL(TENON_OUT_OF_MEMORY, "out of host memory")
#define FAIL_NULL_ARGUMENT() FAIL(TENON_BAD_ARGUMENT, "%s: a required argument is NULL", __func__)

/* Begins a public function that returns a handle through a pointer. It sets the handle to NULL, and
 * returns a failure if `handle` is NULL or the condition `others` is false. */
#define REQUIRE_ARGUMENTS(handle, others)                                                          \
    do {                                                                                           \
        if ((handle) != NULL) {                                                                    \
            *(handle) = NULL;                                                                      \
        }                                                                                          \
        if ((handle) == NULL || !(others)) {                                                       \
            return FAIL_NULL_ARGUMENT();                                                           \
        }                                                                                          \
    } while (0)

/* Returns from the calling function if `call` fails. Use it where there is nothing to clean up. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        tenon_status tried = (call);                                                               \
        if (tried != TENON_OK) {                                                                   \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#endif
