// Bounds the memory that ATen takes on the CPU, where the system would promise any amount and then
// kill whichever process touches it.
#pragma once

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/csrc/api/include/torch/version.h>

#include <atomic>
#include <cstring>
#include <utility>

namespace ckpt {

class Allowance : public c10::Allocator {
public:
  /// Lets ATen hold so many bytes more than it does now, or any number for 0.
  static void grant(int64_t bytes) {
    granted = bytes > 0 ? bytes : INT64_MAX;
    ceiling = bytes > 0 ? held + bytes : INT64_MAX;
    exceeded = false;
  }

  /// Whether a request has been turned down since the last grant.
  static bool wasExceeded() { return exceeded; }

  /// For memory on a GPU, which is seen only once it is taken.
  static void check(size_t bytes) { refuseIf(std::cmp_greater(bytes, granted.load())); }

#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 3
  void copy_data(void *to, const void *from, size_t bytes) const override {
    std::memcpy(to, from, bytes);
  }
  c10::DataPtr allocate(size_t bytes) override { return take(bytes); }
#else
  c10::DataPtr allocate(size_t bytes) const override { return take(bytes); }
#endif
  c10::DeleterFnPtr raw_deleter() const override { return &release; }

private:
  /// Each block starts with its size. This keeps ATen's alignment.
  static constexpr size_t header = 64;

  static void refuseIf(bool tooLarge) {
    if (tooLarge) {
      exceeded = true;
      throw std::length_error("it needs more memory than is allowed");
    }
  }

  static c10::DataPtr take(size_t bytes) {
    if (bytes == 0)
      return {nullptr, c10::kCPU};
    refuseIf(std::cmp_greater(bytes, ceiling - held));
    auto *block = static_cast<char *>(c10::alloc_cpu(bytes + header));
    std::memcpy(block, &bytes, sizeof bytes);
    held += static_cast<int64_t>(bytes);
    return {block + header, block + header, &release, c10::kCPU};
  }

  static void release(void *data) {
    if (!data)
      return;
    char *block = static_cast<char *>(data) - header;
    size_t bytes = 0;
    std::memcpy(&bytes, block, sizeof bytes);
    held -= static_cast<int64_t>(bytes);
    c10::free_cpu(block);
  }

  static inline std::atomic<int64_t> held = 0, granted = INT64_MAX, ceiling = INT64_MAX;
  static inline std::atomic<bool> exceeded = false;
};

} // namespace ckpt
