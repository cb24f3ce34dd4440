/* This is the sample plugin, which may want trials, and may take only results of one `width`. */
#include "samples/plugin/program.h"
#include "tests/faulty/good_plugin.h"

#include <stdlib.h>

static tenon_status open_device(const tenon_host *host, size_t index,
                                tenon_device_description *description, tenon_plugin_device **device)
{
    description->wants_trials = host->option(host, "trials") != NULL;
    return good_plugin_entry()->open_device(host, index, description, device);
}

static const char *decline(tenon_plugin_model *model, const tenon_node *node)
{
    const char *width = model->host->option(model->host, "width");
    const tenon_shape *shape = &node->outputs[0]->shape;
    if (width != NULL && shape->dimensions[shape->rank - 1] != strtoll(width, NULL, 10)) {
        return "it takes another width";
    }
    return good_plugin_entry()->decline(model, node);
}

const tenon_plugin *tenon_plugin_entry(void)
{
    static const char *const device_options[] = {"trials=on", NULL};
    static const char *const model_options[] = {"width", NULL};
    static tenon_plugin plugin;
    plugin = *good_plugin_entry();
    plugin.device_options = device_options;
    plugin.model_options = model_options;
    plugin.open_device = open_device;
    plugin.decline = decline;
    return &plugin;
}
