#include "weft/cpp_tests/executor/model_kernels.h"

#include <chrono>
#include <tuple>

#include "gtest/gtest.h"

namespace weft::test {
namespace {

Model* model = nullptr;

Result<int32_t> Check(int32_t x, const ExecutionContext& context) {
  model->Observe(context, x);
  if (IsUnlucky(x)) return Status(StatusCode::kInternal, "unlucky");
  return x;
}

// Long enough that a plan gives it a strand of its own.
int32_t Slow(int32_t x, const ExecutionContext& context) {
  model->Observe(context, x);
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(8);
  while (std::chrono::steady_clock::now() < end) {
  }
  return x;
}

Status AddKernels(KernelRegistry registry) {
  return registry.Add({
      {"test.constant", kKernel<[](Attribute<int32_t> value) { return *value; }>},
      {"test.is_positive", kKernel<[](int32_t x) { return 0 < x; }>},
      {"test.decrement", kKernel<&Decrement>},
      {"test.small", kKernel<&Small>},
      {"test.mix", kKernel<[](int32_t x, int32_t y, const ExecutionContext& context) {
         model->Observe(context, x);
         return Mix(x, y);
       }>},
      {"test.slow", kKernel<&Slow>},
      {"test.check", kKernel<&Check>},
      {"test.blocking", kKernel<&Check>, WEFT_TRAIT_BLOCKING},
      {"test.split", kKernel<[](int32_t x, const ExecutionContext& context) {
         return std::tuple(Check(x, context), x);
       }>},
      {"test.later",
       kKernel<[](int32_t x, const ExecutionContext& context) { return model->Park(context, x); }>},
      {"test.wrap",
       kKernel<[](int32_t x, Output<Box> box) { box->number = std::make_shared<int32_t>(x); }>},
      {"test.unwrap", kKernel<[](const Box& box, AnyOperands) { return *box.number; }>},
      {"test.read_later", kKernel<[](const Box& box, const ExecutionContext& context) {
         return context.Async([&box] { return *box.number; });
       }>},
      {"test.forward", kKernel<[](Variadic<AsyncValue> values, VariadicResults results) {
         results.SetAll(values);
       }>},
      {"test.first", kKernel<[](const AsyncValue& first, const AsyncValue&) { return first; }>,
       WEFT_TRAIT_NON_STRICT},
      {"test.invoke", kKernel<[](Variadic<AsyncValue> values, FunctionAttribute function,
                                 VariadicResults results, const ExecutionContext& context) {
         results.SetAll(function.Call(context, values.ToVector()));
       }>},
  });
}

}  // namespace

Model::Model(HostOptions options, uint32_t seed) : random_(seed) {
  model = this;
  options.on_diagnostic = [this](const Status& error) {
    const std::lock_guard lock(mutex_);
    observations_.diagnostics.insert(error.location().value_or(Location()).line);
  };
  host_ = std::make_unique<HostContext>(std::move(options));
  EXPECT_EQ(AddKernels(host_->kernels()).ToString(), "OK");
}

Model::~Model() {
  DestroyHost();
  Release();
  model = nullptr;
}

void Model::Hold() {
  const std::lock_guard lock(mutex_);
  holding_ = true;
}

void Model::Release() {
  std::unique_lock lock(mutex_);
  holding_ = false;
  std::vector<Parked> held = std::exchange(held_, {});
  lock.unlock();
  for (Parked& parked : held) parked.Complete();
}

size_t Model::held_count() {
  const std::lock_guard lock(mutex_);
  return held_.size();
}

Observations Model::TakeObservations() {
  const std::lock_guard lock(mutex_);
  return std::exchange(observations_, {});
}

void Model::AfterRuns(int count, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  runs_until_action_ = count;
  action_ = std::move(action);
}

void Model::Observe(const ExecutionContext& context, int32_t x) {
  std::unique_lock lock(mutex_);
  observations_.runs.insert({context.location().line, x});
  if (--runs_until_action_ != 0) return;
  const std::function<void()> action = std::move(action_);
  lock.unlock();
  action();
}

void Model::Parked::Complete() {
  IsUnlucky(x) ? promise.SetError({StatusCode::kInternal, "unlucky"}) : promise.Set(x);
}

// Each value queues a task that completes some parked value, so they arrive in a random order.
AsyncValueRef<int32_t> Model::Park(const ExecutionContext& context, int32_t x) {
  Observe(context, x);
  std::unique_lock lock(mutex_);
  const bool held = holding_ && IsHeld(x);
  AsyncValueRef<int32_t> value =
      (held ? held_ : parked_).emplace_back(Promise<int32_t>(), x).promise.value();
  const bool on_foreign_thread = random_() % 4 == 0;
  lock.unlock();
  const auto complete_one = [this] {
    std::unique_lock inner(mutex_);
    std::swap(parked_[random_() % parked_.size()], parked_.back());
    Parked parked = std::move(parked_.back());
    parked_.pop_back();
    inner.unlock();
    parked.Complete();
  };
  if (!held)
    on_foreign_thread ? context.EnqueueBlocking(complete_one) : context.Enqueue(complete_one);
  return value;
}

}  // namespace weft::test
