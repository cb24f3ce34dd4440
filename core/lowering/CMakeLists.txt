target_sources(tenon_internal PRIVATE
    arithmetic.c
    attention.c
    attributes.c
    canonical.c
    control.c
    einsum.c
    flow.c
    fourier.c
    indexing.c
    limits.c
    lowering.c
    movement.c
    operands.c
    preprocessing.c
    products.c
    quantization.c
    ranges.c
    recurrent.c
    resize.c
    sampling.c
    stage.c
    statistics.c
    unique.c
    windows.c)

add_subdirectory(ir)
add_subdirectory(onnx)
