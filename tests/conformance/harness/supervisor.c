/* Runs each test in a child process. The command itself never opens a device, since a child could
 * not use one after that. */
#include "tests/conformance/harness/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICKS_PER_SECOND = 100
};

typedef struct running_test {
    test_result *result;
    pid_t child;
    int output;
    double start;
    unsigned long signs_seen;
    uint64_t silent_ticks;
} running_test;

void *allocate_shared(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        fail_command("the results", strerror(errno));
    }
    return memory;
}

static _Noreturn void become_test(test_result *result, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDERR_FILENO);
    /* cmocka's running commentary goes to standard output, and its messages to standard error. */
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    test_main(result);
}

static running_test start_test(test_result *result)
{
    running_test test = {result, .start = test_seconds()};
    test.output = memfd_create("test output", MFD_CLOEXEC);
    fflush(NULL);
    test.child = test.output < 0 ? -1 : fork();
    if (test.child < 0) {
        fail_command("cannot start a test", strerror(errno));
    }
    if (test.child == 0) {
        become_test(result, test.output);
    }
    return test;
}

/* Counts a tick. A slow test is not a hung one, so the timeout starts again at each sign of life.
 * The timeout counts ticks and not clock time, so a suspended machine does not use it up. */
static bool has_hung(running_test *test)
{
    const unsigned long signs = atomic_load(&test->result->signs_of_life);
    test->silent_ticks = signs == test->signs_seen ? test->silent_ticks + 1 : 0;
    test->signs_seen = signs;
    return test->silent_ticks / TICKS_PER_SECOND >= (uint64_t)settings.timeout_seconds;
}

static void judge_ending(test_result *result, bool ended, int status)
{
    const size_t room = sizeof result->seen;
    if (result->outcome == OUTCOME_FAILED) {
        return;
    }
    if (!ended) {
        result->outcome = OUTCOME_HUNG;
        snprintf(result->seen, room, "no call returned for %ju s",
                 (uintmax_t)settings.timeout_seconds);
    } else if (WIFSIGNALED(status)) {
        result->outcome = OUTCOME_CRASHED;
        snprintf(result->seen, room, "the process died of signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != 0 || result->outcome == OUTCOME_UNFINISHED) {
        snprintf(result->seen, room, "the process exited with status %d %s the test's end",
                 WEXITSTATUS(status), result->outcome == OUTCOME_UNFINISHED ? "before" : "after");
        result->outcome = OUTCOME_CRASHED;
    }
}

static void name_operators(test_result *result)
{
    if (result_is_failure(result) && result->operators[0] != '\0') {
        char message[sizeof result->seen];
        snprintf(message, sizeof message, "%.1500s (operators: %s)", result->seen,
                 result->operators);
        memcpy(result->seen, message, sizeof message);
    }
}

static void make_result_printable(test_result *result)
{
    make_printable(result->seen);
    make_printable(result->current_case);
    make_printable(result->output);
    for (size_t index = 0; index < result->declined.count; index++) {
        make_printable(result->declined.items[index].name);
    }
}

static void complete_result(const running_test *test, bool ended, int status)
{
    test_result *result = test->result;
    judge_ending(result, ended, status);
    if (result_is_failure(result) &&
        pread(test->output, result->output, sizeof result->output - 1, 0) < 0) {
        snprintf(result->output, sizeof result->output, "(unreadable)\n");
    }
    close(test->output);
    name_operators(result);
    make_result_printable(result);
    result->seconds = test_seconds() - test->start;
}

/* Returns whether the test goes on. If it has ended or hung, its result is now complete. */
static bool poll_test(running_test *test)
{
    int status = 0;
    const bool ended = waitpid(test->child, &status, WNOHANG) != 0;
    if (!ended && !has_hung(test)) {
        return true;
    }
    if (!ended) {
        kill(test->child, SIGKILL);
        waitpid(test->child, &status, 0);
    }
    complete_result(test, ended, status);
    return false;
}

/* The test of coverage reads the results of the tests before it. */
static bool may_start(const test_result *result, size_t running_count)
{
    return running_count < (result->test.run == check_coverage ? 1 : (size_t)settings.jobs);
}

void supervise_tests(test_result *results, size_t count, FILE *progress)
{
    running_test running[MAX_JOBS];
    size_t running_count = 0;
    test_result *const end = results + count;
    test_result *unstarted = results;
    test_result *unreported = results;
    while (unreported < end) {
        while (unstarted < end && may_start(unstarted, running_count)) {
            running[running_count++] = start_test(unstarted++);
        }
        usleep(1000000 / TICKS_PER_SECOND);
        size_t kept = 0;
        for (size_t index = 0; index < running_count; index++) {
            if (poll_test(&running[index])) {
                running[kept++] = running[index];
            }
        }
        running_count = kept;
        for (; unreported < (kept > 0 ? running[0].result : unstarted); unreported++) {
            if (progress != NULL) {
                print_result(progress, unreported);
            }
        }
    }
}
