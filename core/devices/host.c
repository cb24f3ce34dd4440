#include "core/devices/host.h"

#include "core/base/process.h"
#include "core/graph/publish.h"
#include "core/memory/planner.h"

/* Whether the plugin gave a message since this thread last relayed a failure. */
static _Thread_local bool has_explained;

static tenon_status fail(tenon_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_from_list(format, arguments);
    va_end(arguments);
    has_explained = true;
    return status;
}

tenon_status host_explained(tenon_status status)
{
    has_explained |= status != TENON_OK;
    return status;
}

tenon_status host_relay(const host *services, tenon_status status)
{
    if (status != TENON_OK && !has_explained) {
        error_set("%s, for which the plugin gave no reason", tenon_status_name(status));
    }
    has_explained = false;
    return status == TENON_OK ? status : FAIL_WITHIN(status, "device %s", services->device_name);
}

static void write_log(const tenon_host *table, tenon_log_level level, const char *format, ...)
{
    const host *services = (const host *)table;
    va_list arguments;
    va_start(arguments, format);
    logger_write(services->log, level, services->device_name, format, arguments);
    va_end(arguments);
}

static const char *find_option(const tenon_host *table, const char *key)
{
    return options_find(&((const host *)table)->options, key);
}

static tenon_status read_constant(const tenon_value *source, size_t offset, size_t bytes,
                                  void *destination)
{
    return host_explained(publication_read_constant(source, offset, bytes, destination));
}

static tenon_status plan_arenas(tenon_arena_plan *plan)
{
    return host_explained(planner_place(plan));
}

static void count_memory(const tenon_host *table, tenon_memory_kind kind, int64_t bytes)
{
    const host *services = (const host *)table;
    if (services->account != NULL) {
        ledger_count(services->account, kind, bytes);
    }
}

tenon_status host_cancelled(void)
{
    return FAIL(TENON_CANCELLED, "the inference was cancelled");
}

tenon_status host_check_cancellation(const atomic_bool *is_cancelled)
{
    return *is_cancelled ? host_cancelled() : process_check();
}

static bool is_run_cancelled(const tenon_run *run)
{
    return *((const host_run *)run)->is_cancelled || !process_is_usable();
}

static void record_time(const tenon_run *run, const tenon_step_time *time)
{
    timing_list *timings = ((const host_run *)run)->timings;
    if (timings != NULL) {
        timings_add(timings, time);
    }
}

host host_make(const char *device_name, logger *log, ledger_account *account)
{
    const tenon_host table = {
        .size = sizeof table,
        .minor = TENON_ABI_MINOR,
        .fail = fail,
        .log = write_log,
        .option = find_option,
        .read_constant = read_constant,
        .plan_arenas = plan_arenas,
        .count_memory = count_memory,
        .is_cancelled = is_run_cancelled,
        .record_time = record_time,
    };
    return (host){.table = table, .device_name = device_name, .log = log, .account = account};
}
