// oneTBB as a source of threads.
#ifndef WEFT_HOST_CONTEXT_TBB_POOL_H_
#define WEFT_HOST_CONTEXT_TBB_POOL_H_

namespace weft {

// The CPUs that this process may use, by its affinity mask and its cgroup's quota.
int AvailableCpus();

// An arena of its own in the process's oneTBB.
class TbbArena {
 public:
  explicit TbbArena(int threads);
  TbbArena(const TbbArena&) = delete;
  TbbArena& operator=(const TbbArena&) = delete;
  // Does not wait: what was enqueued still runs.
  ~TbbArena();

  void Enqueue(void (*run)(void*), void* argument);

 private:
  struct State;
  State* state_;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_TBB_POOL_H_
