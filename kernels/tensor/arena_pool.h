#ifndef WEFT_KERNELS_TENSOR_ARENA_POOL_H_
#define WEFT_KERNELS_TENSOR_ARENA_POOL_H_

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace weft::tensor {

// A program's arenas: about one for each of its sequences that run at once. Thread-safe.
class ArenaPool {
  struct Arena {
    std::unique_ptr<std::byte, decltype(&std::free)> memory = {nullptr, &std::free};
    size_t size = 0;
    size_t small_uses = 0;  // In a row.
  };

 public:
  class Lease {
   public:
    // Throws std::bad_alloc.
    Lease(ArenaPool& pool, size_t size);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    std::byte* get() const { return arena_.memory.get(); }

   private:
    ArenaPool& pool_;
    Arena arena_;
  };

 private:
  std::mutex mutex_;
  std::vector<Arena> free_;
};

}  // namespace weft::tensor

#endif  // WEFT_KERNELS_TENSOR_ARENA_POOL_H_
