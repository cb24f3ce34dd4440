#include "plugins/cpu/instructions.h"

#if defined(__x86_64__)

/* The choice follows oneDNN's, so that ONEDNN_MAX_CPU_ISA holds for our kernels too. */
static bool has_instructions(dnnl_cpu_isa_t wanted)
{
    return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
}

static const cpu_kernels *choose_kernels(void)
{
    if (has_instructions(dnnl_cpu_isa_avx512_core)) {
        return &cpu_kernels_avx512;
    }
    return has_instructions(dnnl_cpu_isa_avx2) ? &cpu_kernels_avx2 : &cpu_kernels_baseline;
}

void instructions_find(tenon_plugin_device *device)
{
    const bool has_wide_vnni = has_instructions(dnnl_cpu_isa_avx512_core_vnni);
    const bool has_narrow_vnni = has_instructions(dnnl_cpu_isa_avx2_vnni);
    const bool has_bf16 = has_instructions(dnnl_cpu_isa_avx512_core_bf16);
    device->kernels = choose_kernels();
    device->instruction_set = device->kernels->instruction_set;
    const bool has_dot = device->kernels == &cpu_kernels_avx512 ? has_wide_vnni : has_narrow_vnni;
    device->byte_instructions = has_dot ? CPU_BYTES_DOT : CPU_BYTES_SATURATING;
    device->prefetch =
        __builtin_cpu_is("intel") ? CPU_PREFETCH_ACROSS_PAGES : CPU_PREFETCH_IN_ORDER;
    device->precisions = TENON_PRECISION_F32 | (has_bf16 ? TENON_PRECISION_BF16 : 0);
    device->has_exact_int8 = has_wide_vnni || has_narrow_vnni;
    device->has_amx = has_instructions(dnnl_cpu_isa_avx512_core_amx);
    device->has_bf16_dot = has_bf16 && !device->has_amx;
}

#elif defined(__aarch64__)

#include <asm/hwcap.h>
#include <sys/auxv.h>

/* Linux reports only what every core has, so this holds on big and little cores alike. */
static cpu_byte_instructions find_byte_instructions(void)
{
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) {
        return CPU_BYTES_WIDENING;
    }
    return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0 ? CPU_BYTES_MATRIX : CPU_BYTES_DOT;
}

/* Linux gives these processors no name. So only the instruction set's name keeps one core from
 * reading the weights that another packed into a cache. */
void instructions_find(tenon_plugin_device *device)
{
    static const char *const names[] = {[CPU_BYTES_WIDENING] = "neon",
                                        [CPU_BYTES_DOT] = "neon+dotprod",
                                        [CPU_BYTES_MATRIX] = "neon+dotprod+i8mm"};
    device->kernels = &cpu_kernels_neon;
    device->byte_instructions = find_byte_instructions();
    device->instruction_set = names[device->byte_instructions];
    device->prefetch = CPU_PREFETCH_IN_ORDER;
    device->precisions = TENON_PRECISION_F32;
}

#else

void instructions_find(tenon_plugin_device *device)
{
    device->kernels = &cpu_kernels_baseline;
    device->instruction_set = device->kernels->instruction_set;
    device->prefetch = CPU_PREFETCH_IN_ORDER;
    device->precisions = TENON_PRECISION_F32;
}

#endif
