/* The models that are being served, by name and version. Any thread may use a catalog. */
#ifndef TENON_COMMAND_CATALOG_H
#define TENON_COMMAND_CATALOG_H

#include "tools/command/serving/model.h"

#include <pthread.h>

typedef struct model_list {
    size_t count;
    served_model **items;
} model_list;

/* A catalog with only its lock initialized is empty. */
typedef struct model_catalog {
    pthread_mutex_t lock;
    model_list models;
    /* Every model that the server was started with has a version here, unless it was removed. */
    atomic_bool is_complete;
    _Atomic uint64_t loads;
    _Atomic uint64_t failed_loads;
} model_catalog;

/* Returns a reference to a model, or NULL. A NULL version means the highest. */
served_model *catalog_find(model_catalog *catalog, const char *name, const char *version);

/* Returns references to all models, in the order of their names and versions. */
model_list catalog_list(model_catalog *catalog);
void model_list_release(model_list *models);

/* Takes over the reference to a model, and puts it in the place of any of its name and version. A
 * NULL model only removes that one. The load is counted in the same step, so that the metrics never
 * lag behind the answers. */
void catalog_replace(model_catalog *catalog, const char *name, const char *version,
                     served_model *model);

void catalog_destroy(model_catalog *catalog);

#endif
