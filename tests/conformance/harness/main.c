/* The entry point of tenon-conformance, which tests whether a device keeps Tenon's promises. */
#include "tests/conformance/harness/harness.h"
#include "tools/common/files.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static void require_for_junit(bool has_succeeded)
{
    if (!has_succeeded) {
        fail_command("--junit", failure_message());
    }
}

/* Fails if the JUnit file would replace a file of the registry or of the model. The command makes a
 * core only here, after the last test, so that no test inherits one. A registry or a model that
 * cannot be read has no list of files to protect, and its failure has been reported already. */
static void protect_files_in_use(void)
{
    tenon_core *core = NULL;
    if (tenon_core_create(NULL, &core) != TENON_OK) {
        return;
    }
    require_for_junit(files_check_not_of_core(settings.junit_path, core));
    tenon_network *network = NULL;
    if (settings.model.path != NULL && add_extensions(core) == TENON_OK &&
        tenon_core_read_network(core, settings.model.path, NULL, &network) == TENON_OK) {
        require_for_junit(files_check_not_of_network(settings.junit_path, network));
    }
    tenon_network_release(network);
    tenon_core_release(core);
}

static void write_junit(const char *text, size_t length)
{
    protect_files_in_use();
    require_for_junit(succeeded(tenon_file_write(settings.junit_path, text, length)));
}

static void save_junit(const run_report *report)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_text(&text, &length);
    print_junit(stream, report);
    finish_writing(stream, settings.junit_path);
    fclose(stream);
    write_junit(text, length);
    free(text);
}

/* Opens the device once before the suites, so that a missing device or model, or a wrong option,
 * gets one message, and not one from each test. */
static const char *find_device_name(void)
{
    static const conformance_suite suite = {"device"};
    setup = allocate_shared(sizeof *setup);
    test_result *result = allocate_shared(sizeof *result);
    result->suite = &suite;
    result->test = (conformance_test){"opens", "The device opens.", set_up_target};
    supervise_tests(result, 1, NULL);
    if (result_is_failure(result)) {
        fputs(result->output, stderr);
        if (settings.junit_path != NULL) {
            write_junit("", 0); /* The report of an earlier run must not pass for this one's. */
        }
        fail_command(settings.device != NULL ? settings.device : settings.plugin, result->seen);
    }
    make_printable(setup->full_name);
    return setup->full_name;
}

static bool is_none_of(const char *output, const string_list *paths, const char *role)
{
    bool is_distinct = true;
    for (size_t index = 0; is_distinct && index < paths->count; index++) {
        const char *path = paths->items[index];
        const char *equals = strchr(path, '=');
        is_distinct =
            files_check_distinct(output, files_expand_home(path), role) &&
            (!equals || files_check_distinct(output, files_expand_home(equals + 1), role));
    }
    return is_distinct;
}

static bool run_tests(test_result *results, size_t count)
{
    require_for_junit(
        files_check_distinct(settings.junit_path, settings.plugin, "the plugin") &&
        files_check_distinct(settings.junit_path, secure_getenv("TENON_PLUGINS"), "the registry") &&
        files_check_distinct(settings.junit_path, settings.model.path, "the model") &&
        is_none_of(settings.junit_path, &settings.model.inputs, "an input") &&
        is_none_of(settings.junit_path, &settings.model.extensions, "an extension") &&
        files_check_writable(settings.junit_path));
    const run_report report = {find_device_name(), results, count};
    FILE *text = settings.json || files_is_standard_output(settings.junit_path) ? stderr : stdout;
    supervise_tests(results, count, text);
    print_summary(text, &report);
    if (settings.json) {
        print_json(stdout, &report);
    }
    finish_writing(stdout, "standard output");
    if (settings.junit_path != NULL) {
        save_junit(&report);
    }
    return report_passed(&report);
}

/* Restarts the command with glibc's per-thread caches turned off, which can be done only before a
 * program starts. glibc counts as in use the chunks in each thread's cache, each new arena, and
 * what it keeps with the stacks of ended threads. Those fill up so slowly that they look like a
 * leak. */
static void restart_without_thread_caches(char **arguments)
{
    const char *given = getenv("GLIBC_TUNABLES");
    if (given != NULL && strstr(given, "tcache_count") != NULL) {
        return;
    }
    char tunables[4096];
    snprintf(
        tunables, sizeof tunables,
        "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0%s%s",
        given && *given ? ":" : "", given ? given : "");
    setenv("GLIBC_TUNABLES", tunables, 1);
    execv((const char *)getauxval(AT_EXECFN), arguments);
    fail_command("cannot restart", strerror(errno));
}

int main(int argument_count, char **arguments)
{
    (void)argument_count;
    restart_without_thread_caches(arguments);
    /* If the parent process ignores SIGCHLD, the command inherits that, and could not learn a
     * child's exit status. */
    signal(SIGCHLD, SIG_DFL);

    parse_arguments(arguments);
    size_t count = 0;
    test_result *results = select_tests(&count);
    if (!settings.list) {
        return run_tests(results, count) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    for (const test_result *result = results; result < results + count; result++) {
        printf("%s.%s\n    %s\n", result->suite->name, result->test.name, result->test.promise);
    }
    finish_writing(stdout, "standard output");
    return EXIT_SUCCESS;
}
