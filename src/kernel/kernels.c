#include "kernel/kernels.h"

#include <stdlib.h>

#define DECLARE_SET(isa)                                                                           \
    extern const odl_array_kernels odl_arrays_##isa##_f64;                                         \
    extern const odl_network_kernels odl_network_##isa##_f64, odl_network_##isa##_f32;             \
    static const odl_kernels isa = {                                                               \
        #isa, &odl_arrays_##isa##_f64, {&odl_network_##isa##_f64, &odl_network_##isa##_f32}}

#if defined(__x86_64__)
DECLARE_SET(baseline);
DECLARE_SET(avx2);
DECLARE_SET(avx512);

const odl_kernels *odl_kernels_at(size_t index) {
    const odl_kernels *const sets[] = {&baseline, &avx2, &avx512};
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    const size_t count = !has_avx2 ? 1 : !has_avx512 ? 2 : 3;
    return index < count ? sets[index] : NULL;
}
#elif defined(__aarch64__)
DECLARE_SET(neon);

const odl_kernels *odl_kernels_at(size_t index) {
    return index == 0 ? &neon : NULL;
}
#else
DECLARE_SET(baseline);

const odl_kernels *odl_kernels_at(size_t index) {
    return index == 0 ? &baseline : NULL;
}
#endif

const odl_kernels *odl_kernels_in_use(void) {
    const char *wanted = getenv("ODELOCK_ISA");
    size_t index = 0;
    while (odl_kernels_at(index + 1) &&
           !(wanted && strcmp(wanted, odl_kernels_at(index)->name) == 0))
        index++;
    return odl_kernels_at(index);
}

const char *odl_instruction_set(void) {
    return odl_kernels_in_use()->name;
}
