find_package(OpenCL)
if(NOT OpenCL_FOUND)
    message(WARNING "The GPU plugin is left out, since OpenCL's headers and loader were not found. "
                    "tools/setup installs them.")
    return()
endif()

tenon_add_plugin(gpu
    plugin.c
    compiler/packed_upload.c compiler/pipelined_upload.c compiler/translation.c
    compiler/program_sharing.c
    device/connection.c device/device.c device/discovery.c device/driver_guard.c device/error.c
    device/builder.c device/kernel_build.c device/kernel_cache.c device/kernel_check.c
    device/kernel_text.c device/live_buffers.c
    operators/convolution.c operators/definitions.c operators/dispatch.c
    operators/elementwise.c operators/matmul.c operators/movement.c operators/packing.c
    operators/recurrent.c operators/rows.c operators/selection.c operators/spatial.c
    operators/strips.c operators/window.c
    operators/quantized_matmul.c operators/quantized_matrix.c
    operators/attention/attention.c operators/attention/decode.c operators/attention/description.c
    operators/attention/prologue.c operators/attention/rotary.c
    operators/gemv/fusion.c operators/gemv/gemv.c operators/matrices.c
    operators/fusion/lazy.c operators/fusion/expression.c operators/fusion/group.c
    operators/fusion/indexing.c operators/fusion/launch.c operators/fusion/listing.c
    operators/fusion/excitation.c operators/fusion/reduction.c operators/fusion/sampling.c
    operators/fusion/tail.c
    operators/gemm/description.c operators/gemm/epilogue.c operators/gemm/gemm.c
    operators/gemm/joint.c
    operators/gemm/warp_gemm.c operators/gemm/warp_launch.c operators/gemm/warp_tilings.c
    operators/integers/fusion.c operators/integers/gemm.c operators/integers/integers.c
    operators/integers/layer.c operators/integers/quantization.c
    runtime/buffer.c runtime/context.c runtime/memory.c runtime/ports.c runtime/program.c
    runtime/run.c runtime/weight_chunk.c runtime/weights.c
    runtime/arguments.c runtime/prefetch.c runtime/slabs.c
    runtime/compilation.c runtime/estimate.c runtime/pace.c runtime/tuning.c
    schedule/placement.c schedule/schedule.c schedule/space.c schedule/view.c)
target_compile_definitions(tenon_gpu PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(tenon_gpu PRIVATE tenon_opencl_sources OpenCL::OpenCL Threads::Threads
                      ${CMAKE_DL_LIBS} m)
