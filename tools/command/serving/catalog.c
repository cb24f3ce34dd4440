#include "tools/command/serving/catalog.h"

#include <stdlib.h>
#include <string.h>

/* Returns the model's place in the list, or NULL. */
static served_model **find_place(const model_list *models, const char *name, const char *version)
{
    served_model **found = NULL;
    for (size_t index = 0; index < models->count; index++) {
        const served_model *model = models->items[index];
        if (strcmp(model->name, name) == 0 &&
            (version ? strcmp(model->version, version) == 0
                     : !found || strverscmp(model->version, (*found)->version) > 0)) {
            found = &models->items[index];
        }
    }
    return found;
}

served_model *catalog_find(model_catalog *catalog, const char *name, const char *version)
{
    pthread_mutex_lock(&catalog->lock);
    served_model **place = find_place(&catalog->models, name, version);
    served_model *model = place ? model_retain(*place) : NULL;
    pthread_mutex_unlock(&catalog->lock);
    return model;
}

static void append(model_list *models, served_model *model)
{
    models->items = allocated(reallocarray(models->items, models->count + 1, sizeof model));
    models->items[models->count++] = model;
}

static int compare_models(const void *first, const void *second)
{
    const served_model *left = *(served_model *const *)first;
    const served_model *right = *(served_model *const *)second;
    const int order = strcmp(left->name, right->name);
    return order != 0 ? order : strverscmp(left->version, right->version);
}

model_list catalog_list(model_catalog *catalog)
{
    model_list copy = {0};
    pthread_mutex_lock(&catalog->lock);
    for (size_t index = 0; index < catalog->models.count; index++) {
        append(&copy, model_retain(catalog->models.items[index]));
    }
    pthread_mutex_unlock(&catalog->lock);
    if (copy.count > 1) {
        qsort(copy.items, copy.count, sizeof(served_model *), compare_models);
    }
    return copy;
}

void model_list_release(model_list *models)
{
    for (size_t index = 0; index < models->count; index++) {
        model_release(models->items[index]);
    }
    free(models->items);
}

void catalog_replace(model_catalog *catalog, const char *name, const char *version,
                     served_model *model)
{
    model_list *models = &catalog->models;
    pthread_mutex_lock(&catalog->lock);
    served_model **place = find_place(models, name, version);
    served_model *old = place ? *place : NULL;
    if (place) {
        *place = model ? model : models->items[--models->count];
    } else if (model) {
        append(models, model);
    }
    catalog->loads += model != NULL;
    pthread_mutex_unlock(&catalog->lock);
    model_release(old);
}

void catalog_destroy(model_catalog *catalog)
{
    model_list_release(&catalog->models);
    pthread_mutex_destroy(&catalog->lock);
}
