/*
 * runtime.h
 *	  What a plain program gets beyond the interfaces of src/base.
 */
#ifndef PAIMON_RUNTIME_H
#define PAIMON_RUNTIME_H

#include "base/base.h"

/* The most bytes that arenas have held at once. */
extern size_t runtime_peak_bytes;

/* Holding more than this is FAIL_LIMIT. */
extern size_t runtime_byte_limit;

/* If set, check_interrupts() calls it. */
extern void (*runtime_interrupt_hook)(void);

#endif /* PAIMON_RUNTIME_H */
