#include "kernels/simd.h"

SimdPath simd_path = SIMD_PORTABLE;

bool
simd_supported(SimdPath path)
{
    switch (path)
    {
#if defined(__x86_64__)
        case SIMD_AVX2:
            /* Every CPU with these also has F16C and POPCNT. */
            return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                   __builtin_cpu_supports("bmi2");
        case SIMD_AVX512:
            return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
        case SIMD_NEON:
            return true;
#endif
        default:
            return path == SIMD_PORTABLE;
    }
}

void
simd_select(SimdPath ceiling)
{
    simd_path = ceiling;
    while (!simd_supported(simd_path))
        simd_path--;
}

const char *
simd_name(SimdPath path)
{
    static const char *const names[SIMD_PATH_COUNT] = {"portable", "neon", "avx2", "avx512"};

    return names[path];
}
