/* This is the sample plugin with one fault: either its compile fails, or its runs last until they
 * are cancelled or a test sets them free. */
#include "samples/plugin/program.h"
#include "tests/faulty/good_plugin.h"

#include <stdatomic.h>
#include <unistd.h>

TENON_API atomic_bool awkward_is_free;

static tenon_status compile(tenon_plugin_model *model, const tenon_graph *graph,
                            tenon_plugin_program **program)
{
    return IS_UNLOADABLE ? model->host->fail(TENON_DEVICE_ERROR, "the compiler is broken")
                         : good_plugin_entry()->compile(model, graph, program);
}

static tenon_status run_program(tenon_plugin_context *context, tenon_plugin_program *program,
                                const tenon_run *run)
{
    const tenon_host *host = program->model->host;
    while (!host->is_cancelled(run)) {
        if (awkward_is_free) {
            return good_plugin_entry()->run(context, program, run);
        }
        usleep(1000);
    }
    return host->fail(TENON_CANCELLED, "cancelled");
}

const tenon_plugin *tenon_plugin_entry(void)
{
    static tenon_plugin plugin;
    plugin = *good_plugin_entry();
    plugin.compile = compile;
    plugin.run = run_program;
    return &plugin;
}
