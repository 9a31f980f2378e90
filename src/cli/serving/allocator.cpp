#include "cli/serving/allocator.hpp"

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace cochat::cli {

void tune_allocator_for_serving() {
#ifdef __GLIBC__
  // By default glibc raises these whenever a large block is freed, and then each thread keeps as
  // much as it ever needed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  mallopt(M_ARENA_MAX, 1);
#endif
}

}  // namespace cochat::cli
