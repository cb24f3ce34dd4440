#include "core/base/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_CAPACITY];

/* Formats after the first `length` characters of `text`. A truncated result ends in "...". */
static void write_at(char *text, size_t length, const char *format, va_list arguments)
{
    int wanted = vsnprintf(text + length, ERROR_CAPACITY - length, format, arguments);
    if (wanted > 0 && length + (size_t)wanted >= ERROR_CAPACITY) {
        memcpy(text + ERROR_CAPACITY - sizeof "...", "...", sizeof "...");
    }
}

void error_set_from_list(const char *format, va_list arguments)
{
    char text[ERROR_CAPACITY];
    write_at(text, 0, format, arguments);
    memcpy(message, text, strlen(text) + 1);
}

void error_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_from_list(format, arguments);
    va_end(arguments);
}

void error_prepend(const char *format, ...)
{
    /* The context is limited, so that a very long name cannot push the cause out of the message. */
    char context[ERROR_CAPACITY / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set("%s: %s", context, message);
}

void error_append(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_at(message, strlen(message), format, arguments);
    va_end(arguments);
}

void error_save(saved_error *saved, tenon_status status)
{
    saved->status = status;
    if (status != TENON_OK) {
        memcpy(saved->message, message, strlen(message) + 1);
    }
}

tenon_status error_restore(const saved_error *saved)
{
    return saved->status == TENON_OK ? TENON_OK : FAIL(saved->status, "%s", saved->message);
}

const char *tenon_last_error(void)
{
    return message;
}

const char *tenon_status_name(tenon_status status)
{
    static const char *const names[] = {
        [TENON_OK] = "ok",
        [TENON_BAD_ARGUMENT] = "bad argument",
        [TENON_BAD_MODEL] = "bad model",
        [TENON_BAD_FILE] = "bad file",
        [TENON_BAD_PLUGIN] = "bad plugin",
        [TENON_NOT_FOUND] = "not found",
        [TENON_IO_ERROR] = "input or output error",
        [TENON_UNSUPPORTED] = "unsupported",
        [TENON_OUT_OF_MEMORY] = "out of memory",
        [TENON_DEVICE_ERROR] = "device error",
        [TENON_BUSY] = "busy",
        [TENON_CANCELLED] = "cancelled",
        [TENON_TIMED_OUT] = "timed out",
    };
    return (size_t)status < sizeof names / sizeof names[0] ? names[status] : "unknown status";
}
