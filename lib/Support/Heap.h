// Prepares the allocator for a large graph.
#pragma once

namespace ckpt {

/// Has the next tens of megabytes that `malloc` hands out come in huge pages, where the system has
/// them. Page faults and TLB misses are otherwise a fifth of the time. Costs no memory by itself.
void growHeapInHugePages();

} // namespace ckpt
