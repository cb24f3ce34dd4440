/* Prefetching for kernels that one core's memory bandwidth bounds, as a decoder's step does.
 *
 * Intel's own prefetcher keeps a few lines in flight for each page that is being read, so such a
 * core gets about a third more from memory when it reads eight pages side by side than when it
 * reads them in turn. A kernel there still reads in order, but while it reads one window of eight
 * pages, it prefetches the next window across its pages. AMD's cores lose as much by that, so every
 * other processor prefetches in order, a page ahead. */
#ifndef TENON_KERNELS_CPU_READ_AHEAD_H
#define TENON_KERNELS_CPU_READ_AHEAD_H

#include "kernels/cpu/narrow_jobs.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/vector.h"

#define AHEAD_LINE_BYTES 64
#define AHEAD_PAGE_BYTES 4096
#define AHEAD_PAGES 8
#define AHEAD_WINDOW_BYTES (AHEAD_PAGES * AHEAD_PAGE_BYTES)
#define AHEAD_ROUND_BYTES (AHEAD_PAGES * AHEAD_LINE_BYTES) /* A round is a line of each page. */

/* Returns where the line lies that is fetched in place of the one at `offset`. */
INLINE uintptr_t across_pages(uintptr_t offset)
{
    const uintptr_t within = offset % AHEAD_WINDOW_BYTES;
    return offset - within + within % AHEAD_ROUND_BYTES / AHEAD_LINE_BYTES * AHEAD_PAGE_BYTES +
           within / AHEAD_ROUND_BYTES * AHEAD_LINE_BYTES;
}

INLINE void read_across_pages(const void *piece, uintptr_t bytes)
{
    const uintptr_t first = across_pages((uintptr_t)piece & -bytes) + AHEAD_WINDOW_BYTES;
#pragma GCC unroll 8
    for (uintptr_t line = 0; line * AHEAD_LINE_BYTES < bytes; line++) {
        __builtin_prefetch((const void *)(first + line * AHEAD_PAGE_BYTES));
    }
}

INLINE void read_in_order(const void *piece, uintptr_t bytes)
{
#pragma GCC unroll 8
    for (uintptr_t offset = 0; offset < bytes; offset += AHEAD_LINE_BYTES) {
        prefetch_ahead((const char *)piece + offset);
    }
}

/* A kernel calls this for each piece of an array that it reads in order. `bytes` is a constant
 * power of two, up to a round. The prefetches run on into whatever follows the array. */
INLINE void read_ahead(cpu_prefetch order, const void *piece, uintptr_t bytes)
{
    /* NEON's short steps cannot afford a second test. */
#if defined(__x86_64__)
    if (order == CPU_PREFETCH_ACROSS_PAGES) {
        read_across_pages(piece, bytes);
        return;
    }
#endif
    if (order != CPU_PREFETCH_NONE) {
        read_in_order(piece, bytes);
    }
}

#endif
