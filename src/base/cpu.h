/*
 * cpu.h
 *	  Choosing at run time between portable kernels and those that use AVX2.
 *
 * Code under HAVE_AVX2_KERNELS marks its functions TARGET_AVX2, and calls them
 * only if cpu_use_avx2().  Both paths must give the same results.
 */
#ifndef PAIMON_CPU_H
#define PAIMON_CPU_H

#include "base/base.h"

#ifdef __x86_64__
#define HAVE_AVX2_KERNELS 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif

/* True unless it is cleared, which forces the portable kernels. */
extern bool cpu_simd_enabled;

/* Cheap enough for every batch. */
extern bool cpu_use_avx2(void);

#endif /* PAIMON_CPU_H */
