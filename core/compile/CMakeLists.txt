target_sources(tenon_internal PRIVATE
    fit.c
    in_place.c
    least_weights.c
    plan.c
    preload.c
    shape_cache.c
    trials.c)
