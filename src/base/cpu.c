/*
 * cpu.c
 *	  What the processor can do.
 */
#include "base/cpu.h"

bool cpu_simd_enabled = true;

bool
cpu_use_avx2(void)
{
#ifdef HAVE_AVX2_KERNELS
	return cpu_simd_enabled && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
		   __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
#else
	return false;
#endif
}
