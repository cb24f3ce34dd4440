#include "tools/command/serving/watcher.h"

#include "tools/command/serving/configuration.h"
#include "tools/command/serving/log.h"
#include "tools/command/serving/snapshot.h"
#include "tools/command/serving/sources.h"
#include "tools/command/timing/clock.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

/* A load may fail for want of memory, or of a file that the model is not yet known to need. So it
 * is tried again, after a number of looks that doubles up to this. */
#define MAX_RETRY_LOOKS 256

/* A version that is missing for fewer looks may be in the middle of being replaced. */
#define LOOKS_TO_UNLOAD 3

#define LAYOUT "NAME/VERSION/model.onnx"

typedef struct watched_version {
    LIST_ENTRY(watched_version) link;
    char *name;
    char *version;
    model_files files; /* with their stamp at the latest load, whether or not that succeeded */
    uint64_t latest_stamp;
    bool is_loaded;
    bool is_awaited; /* it was there at the start, and its model has never loaded */
    char *error;     /* of the latest load, or NULL */
    int retry_looks;
    int looks_to_retry;
    int missing_looks;
} watched_version;

struct model_watcher {
    const command_job *job;
    model_catalog *catalog;
    LIST_HEAD(, watched_version) versions;
    bool is_blind; /* the repository could not be listed at the latest look */
    bool has_thread;
    pthread_t thread;
    sem_t stop;
};

static void log_version(const char *event, const watched_version *watched, const char *key,
                        json_t *value)
{
    log_event(event, json_pack("{so ss so}", "model", report_text(watched->name), "version",
                               watched->version, key, value));
}

/* ---- Loading ---- */

/* A new version gets the clients of the highest one that is older. */
static served_model *find_predecessor(model_catalog *catalog, const watched_version *watched)
{
    served_model *model =
        catalog_find(catalog, watched->name, watched->is_loaded ? watched->version : NULL);
    if (model && strverscmp(model->version, watched->version) > 0) {
        model_release(model);
        return NULL;
    }
    return model;
}

static void record_failure(watched_version *watched)
{
    if (!watched->error || strcmp(watched->error, failure_message()) != 0) {
        free(watched->error);
        watched->error = allocated(strdup(failure_message()));
        log_version("load_failed", watched, "error", report_text(watched->error));
    }
    watched->retry_looks = MIN(2 * MAX(watched->retry_looks, 1), MAX_RETRY_LOOKS);
    watched->looks_to_retry = watched->retry_looks;
}

static bool load(model_watcher *watcher, watched_version *watched)
{
    model_catalog *catalog = watcher->catalog;
    served_model *predecessor = find_predecessor(catalog, watched);
    tenon_network *network = NULL;
    served_model *model = NULL;
    bool done =
        snapshot_read(watcher->job, &watched->files, &network) &&
        model_load(watcher->job, watched->name, watched->version, network, predecessor, &model);
    tenon_network_release(network);
    model_release(predecessor);
    watched->latest_stamp = watched->files.stamp;
    if (!done) {
        catalog->failed_loads++;
        record_failure(watched);
        return false;
    }
    catalog_replace(catalog, watched->name, watched->version, model);
    watched->is_loaded = true;
    free(watched->error);
    watched->error = NULL;
    log_version("loaded", watched, "path", report_text(watched->files.paths.items[0]));
    return true;
}

/* ---- The list of versions ---- */

static void warn_of_configuration(const model_watcher *watcher, const char *name)
{
    string_list texts = {0};
    const char *path = string_list_add(&texts, "%s/%s/" CONFIGURATION_FILE,
                                       watcher->job->arguments.server.repository, name);
    if (access(path, F_OK) == 0) {
        log_warning("of %s, only version_policy and default_model_filename are read: the ports are "
                    "the model's own, and flags set the rest",
                    path);
    }
    string_list_clear(&texts);
}

static watched_version *add_version(model_watcher *watcher, const model_source *source)
{
    watched_version *watched = allocated(calloc(1, sizeof *watched));
    watched->name = allocated(strdup(source->name));
    watched->version = allocated(strdup(source->version));
    LIST_INSERT_HEAD(&watcher->versions, watched, link);
    if (source->is_in_repository) {
        warn_of_configuration(watcher, source->name);
    }
    return watched;
}

/* Returns the entry for a source, which may have moved to a file of another format. */
static watched_version *watch(model_watcher *watcher, const model_source *source)
{
    watched_version *watched = LIST_FIRST(&watcher->versions);
    while (watched && (strcmp(watched->name, source->name) != 0 ||
                       strcmp(watched->version, source->version) != 0)) {
        watched = LIST_NEXT(watched, link);
    }
    watched = watched ? watched : add_version(watcher, source);
    string_list *paths = &watched->files.paths;
    if (paths->count == 0 || strcmp(paths->items[0], source->path) != 0) {
        string_list_clear(paths);
        string_list_add(paths, "%s", source->path);
    }
    watched->missing_looks = 0;
    return watched;
}

static void forget(watched_version *watched)
{
    LIST_REMOVE(watched, link);
    string_list_clear(&watched->files.paths);
    free(watched->error);
    free(watched->version);
    free(watched->name);
    free(watched);
}

/* Whether the model has versions in the repository, and none of those is loaded. */
static bool awaits_version(const model_watcher *watcher, const char *name)
{
    bool has_any = false;
    for (const watched_version *other = LIST_FIRST(&watcher->versions); other;
         other = LIST_NEXT(other, link)) {
        if (other->missing_looks == 0 && strcmp(other->name, name) == 0) {
            if (other->is_loaded) {
                return false;
            }
            has_any = true;
        }
    }
    return has_any;
}

/* A version that has gone still serves while no version that replaces it has loaded. */
static void unload_missing(model_watcher *watcher)
{
    bool is_complete = true;
    watched_version *next = NULL;
    for (watched_version *watched = LIST_FIRST(&watcher->versions); watched; watched = next) {
        next = LIST_NEXT(watched, link);
        const bool awaits = awaits_version(watcher, watched->name);
        watched->is_awaited &= awaits;
        is_complete &= !watched->is_awaited;
        if (watched->missing_looks < LOOKS_TO_UNLOAD || awaits) {
            continue;
        }
        if (watched->is_loaded) {
            catalog_replace(watcher->catalog, watched->name, watched->version, NULL);
            log_version("unloaded", watched, "path", report_text(watched->files.paths.items[0]));
        }
        forget(watched);
    }
    watcher->catalog->is_complete = is_complete;
}

/* ---- Watching ---- */

/* While the first models load, no other thread is there to take a signal. */
static bool is_stopping(model_watcher *watcher)
{
    int stops = 0;
    sigset_t pending;
    sem_getvalue(&watcher->stop, &stops);
    sigpending(&pending);
    return stops > 0 || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

static void load_if_due(model_watcher *watcher, watched_version *watched)
{
    const uint64_t stamp = snapshot_stamp(&watched->files.paths);
    const bool is_settled = stamp == watched->latest_stamp;
    watched->latest_stamp = stamp;
    if (!is_settled || is_stopping(watcher)) {
        watched->retry_looks = 0;
    } else if (stamp != watched->files.stamp ||
               (watched->error && --watched->looks_to_retry <= 0)) {
        load(watcher, watched);
    }
}

/* A repository that cannot be listed, as when its server is away, has lost no models. */
static void look(model_watcher *watcher)
{
    source_list sources = {0};
    const bool is_blind = !sources_find(&watcher->job->arguments.server, &sources);
    if (is_blind && !watcher->is_blind) {
        log_warning("%s", failure_message());
    }
    watcher->is_blind = is_blind;
    for (watched_version *watched = LIST_FIRST(&watcher->versions); watched && !is_blind;
         watched = LIST_NEXT(watched, link)) {
        watched->missing_looks = MIN(watched->missing_looks + 1, LOOKS_TO_UNLOAD);
    }
    for (size_t index = 0; index < sources.count; index++) {
        load_if_due(watcher, watch(watcher, &sources.items[index]));
    }
    unload_missing(watcher);
    sources_clear(&sources);
}

static void *keep_looking(void *argument)
{
    model_watcher *watcher = argument;
    const double interval_ms = watcher->job->arguments.server.reload_seconds * 1e3;
    for (;;) {
        const struct timespec due = clock_timespec(clock_milliseconds() + interval_ms);
        if (sem_clockwait(&watcher->stop, CLOCK_MONOTONIC, &due) == 0) {
            return NULL;
        }
        look(watcher);
    }
}

static bool load_all(model_watcher *watcher, const source_list *sources)
{
    for (size_t index = 0; index < sources->idle_folders.count; index++) {
        log_warning("%s has no version to serve; the layout is " LAYOUT,
                    sources->idle_folders.items[index]);
    }
    for (size_t index = 0; index < sources->count; index++) {
        if (is_stopping(watcher)) {
            return true;
        }
        const model_source *source = &sources->items[index];
        watched_version *watched = watch(watcher, source);
        watched->is_awaited = true;
        if (!load(watcher, watched) && !source->is_in_repository) {
            return FAIL("cannot serve '%s': %s", source->name, failure_message());
        }
    }
    unload_missing(watcher);
    if (sources->count == 0) {
        log_warning("the repository has no model yet; the layout is " LAYOUT);
    }
    return sources->count == 0 || watcher->catalog->loads > 0 ||
           FAIL("no model of the repository loads: %s", failure_message());
}

bool watcher_start(const command_job *job, model_catalog *catalog, model_watcher **watcher)
{
    model_watcher *made = allocated(malloc(sizeof *made));
    *made = (model_watcher){job, catalog};
    sem_init(&made->stop, 0, 0);
    *watcher = made;
    source_list sources = {0};
    bool done = sources_find(&job->arguments.server, &sources) && load_all(made, &sources);
    sources_clear(&sources);
    if (!done || job->arguments.server.reload_seconds == 0) {
        return done;
    }
    int error = pthread_create(&made->thread, NULL, keep_looking, made);
    made->has_thread = error == 0;
    return made->has_thread || FAIL("cannot start a thread: %s", strerror(error));
}

void watcher_stop(model_watcher *watcher)
{
    if (!watcher) {
        return;
    }
    if (watcher->has_thread) {
        sem_post(&watcher->stop);
        pthread_join(watcher->thread, NULL);
    }
    watched_version *next = NULL;
    for (watched_version *watched = LIST_FIRST(&watcher->versions); watched; watched = next) {
        next = LIST_NEXT(watched, link);
        forget(watched);
    }
    sem_destroy(&watcher->stop);
    free(watcher);
}
