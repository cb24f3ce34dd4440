/* Which values cross a point in a source graph: what it takes to stop there and go on later. */
#ifndef TENON_CORE_LOWERING_FLOW_H
#define TENON_CORE_LOWERING_FLOW_H

#include "core/source/source.h"

/* A place where lowering can begin. */
typedef struct stage_site {
    const source_graph *body;
    size_t first_node;
    bool is_entry; /* the model's start, whose arguments are all of its inputs, in order */

    /* The values from before this place that the rest of the body reads. */
    size_t argument_count;
    const tenon_value_id *arguments;

    /* Earlier nodes over constants alone, whose results the rest of the body reads. They are
     * lowered again rather than passed in, so that weights stay constants. */
    size_t prelude_count;
    const source_node **prelude;
} stage_site;

stage_site flow_entry(const source_model *model);

/* The site's arrays are taken from `memory`. */
tenon_status flow_site(const source_model *model, const source_graph *body, size_t first_node,
                       region *memory, stage_site *site);

#endif
