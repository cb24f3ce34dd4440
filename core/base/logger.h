/* Hands messages to the application's callback, one at a time. */
#ifndef TENON_CORE_LOGGER_H
#define TENON_CORE_LOGGER_H

#include "core/base/error.h"

#include <pthread.h>
#include <tenon/core.h>

/* With only its lock set, it is silent. */
typedef struct logger {
    pthread_mutex_t lock;
    tenon_log_level level;
    tenon_log_callback callback;
    void *user_data;
} logger;

void logger_redirect(logger *log, tenon_log_level level, tenon_log_callback callback,
                     void *user_data);

/* The message is put after "subject: ". */
void logger_write(logger *log, tenon_log_level level, const char *subject, const char *format,
                  va_list arguments);

#endif
