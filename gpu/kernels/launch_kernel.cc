// weft_gpu.launch. Whatever can be is worked out once for each op, since a launch has some 60 ns.
#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "weft/gpu/kernels/families.h"
#include "weft/gpu/launch.h"
#include "weft/gpu/op_operands.h"

namespace weft::gpu {
namespace {

constexpr size_t kUsualArguments = 32;

[[noreturn]] void Refuse(const std::string& message) {
  throw StatusError({StatusCode::kInvalidArgument, message});
}

// What one operand after the module is for.
struct Operand {
  enum Kind : uint8_t { kNarrowSize, kWideSize, kChain, kScalar, kReadTensor, kWrittenTensor };

  Kind kind;
  uint8_t size;       // Of an argument.
  uint16_t position;  // In LaunchSizes, or among the CUDA kernel's parameters.
};

// One op's. What a launch reads lies together, since a long program's states do not stay cached.
class LaunchState {
 public:
  static Result<LaunchState> Prepare(RemainingAttributes attributes) {
    if (attributes.size() != 3) Refuse("it takes the attributes config, kernel and writes");
    const std::span config = attributes[0].AsSpan<int64_t>();
    const std::span writes = attributes[2].AsSpan<int32_t>();
    LaunchSizes sizes;
    if (config.size() != sizes.size())
      Refuse("config must have the grid's 3 extents, the block's 3, and the shared bytes");
    std::ranges::copy(config, sizes.begin());
    if (std::ranges::adjacent_find(writes, std::greater_equal()) != writes.end())
      Refuse("writes must be in ascending order");
    return LaunchState(sizes, attributes[1].AsString(), writes);
  }

  LaunchState(const LaunchSizes& sizes, std::string_view kernel, std::span<const int32_t> writes)
      : sizes_(sizes), kernel_(kernel), writes_(writes) {}
  LaunchState(LaunchState&& fresh) noexcept
      : LaunchState(fresh.sizes_, fresh.kernel_, fresh.writes_) {}

  // The op's function in that module, whose parameters suit the arguments.
  const DeviceFunction& Resolve(const LoadedModule& module, const OpOperands& op,
                                size_t result_count) const {
    const uint64_t last = last_function_.load(std::memory_order_acquire);
    return last >> 32 == module.serial ? module.functions[static_cast<uint32_t>(last)]
                                       : ResolveAgain(module, op, result_count);
  }

  // With -1 for each that an operand gives.
  const LaunchSizes& sizes() const { return sizes_; }
  // Only once a function has been resolved.
  std::span<const Operand> operands() const { return operands_; }

 private:
  using Operands = absl::InlinedVector<Operand, 8>;

  [[gnu::noinline]] const DeviceFunction& ResolveAgain(const LoadedModule& module,
                                                       const OpOperands& op,
                                                       size_t result_count) const {
    Operands operands = Classify(op);
    if (result_count != writes_.size()) {
      Refuse(absl::StrCat("the op needs a result for each written argument: ", writes_.size(),
                          ", not ", result_count));
    }
    const DeviceFunction& function = module.Find(kernel_);
    absl::InlinedVector<uint32_t, kUsualArguments> argument_sizes;
    for (const Operand operand : operands) {
      if (operand.kind >= Operand::kScalar) argument_sizes.push_back(operand.size);
    }
    CheckArgumentSizes(function, argument_sizes);

    const std::lock_guard lock(lock_);
    if (last_function_ == 0) operands_ = std::move(operands);
    last_function_ = (uint64_t{module.serial} << 32) | (&function - module.functions.data());
    return function;
  }

  // It depends on the operands' types, which are not known when the state is prepared.
  Operands Classify(const OpOperands& op) const {
    if (op.size() > UINT16_MAX) Refuse("a launch may have 65535 operands");
    Operands operands;
    const auto next_type = [&]() -> const WeftType* {
      const size_t index = 1 + operands.size();
      return index < op.size() ? internal::api->operand_type(&op.context(), index) : nullptr;
    };
    for (size_t position = 0; position < sizes_.size(); ++position) {
      if (sizes_[position] != -1) continue;
      const bool is_narrow = SameType(next_type(), TypeOf<int32_t>());
      if (!is_narrow && !SameType(next_type(), TypeOf<int64_t>()))
        Refuse(absl::StrCat("operand ", 1 + operands.size(), " must be an i32 or i64 size"));
      operands.push_back({is_narrow ? Operand::kNarrowSize : Operand::kWideSize, 0,
                          static_cast<uint16_t>(position)});
    }
    auto next_write = writes_.begin();
    uint16_t position = 0;
    for (int32_t argument = 0; 1 + operands.size() < op.size(); ++argument) {
      if (op.IsHandle(1 + operands.size())) {
        const bool is_written = next_write != writes_.end() && *next_write == argument;
        next_write += is_written ? 1 : 0;
        operands.push_back({is_written ? Operand::kWrittenTensor : Operand::kReadTensor,
                            sizeof(CUdeviceptr), position++});
      } else if (const WeftType* type = next_type(); SameType(type, TypeOf<Chain>())) {
        operands.push_back({Operand::kChain, 0, 0});
      } else {
        operands.push_back({Operand::kScalar, static_cast<uint8_t>(type->size), position++});
      }
    }
    if (next_write != writes_.end())
      Refuse(absl::StrCat("argument ", *next_write, " is written, so it must be a GPU tensor"));
    return operands;
  }

  mutable std::atomic<uint64_t> last_function_ = 0;  // A module's serial, then an index in it.
  mutable Operands operands_;
  const LaunchSizes sizes_;
  const std::string_view kernel_;
  const std::span<const int32_t> writes_;
  mutable std::mutex lock_;
};

// A written argument.
struct Write {
  uint32_t operand;
  uint16_t position;
  bool is_in_place;
};

// The operand's tensor with the buffer that the launch writes. Sets the argument if that is new.
AsyncValue ResultFor(Write write, Work& work, const OpOperands& op, void*& argument) {
  auto& tensor = *internal::ObjectOf<DeviceTensor>(op.handle(write.operand));
  const bool is_last_reader = op.IsLastReader(write.operand);
  if (write.is_in_place)
    return is_last_reader ? op.Take(write.operand) : AsyncValue::Share(op.handle(write.operand));
  BufferRef buffer = work.Writable(tensor, false, Work::Contents::kKeep);
  argument = &buffer->address;
  if (!is_last_reader) return MakeValue<DeviceTensor>(std::move(buffer), tensor);
  tensor.ReplaceBuffer(std::move(buffer));
  return op.Take(write.operand);
}

// The three attributes are named only so that the binder checks them.
void LaunchOp(const OpOperands& op, AsIs<Module> /*module*/, Variadic<AsIs<>> /*rest*/,
              ArrayAttribute<int64_t> /*config*/, StringAttribute /*kernel*/,
              ArrayAttribute<int32_t> /*writes*/, Prepared<LaunchState> state,
              VariadicResults results) {
  const auto& module = op.Get<Module>(0);
  const DeviceFunction& function = state->Resolve(LoadedModule::Of(module), op, results.size());

  LaunchSizes sizes = state->sizes();
  absl::FixedArray<void*, kUsualArguments> arguments(op.size());
  absl::FixedArray<Access, kUsualArguments> accesses(op.size());
  absl::FixedArray<Write, kUsualArguments> writes(results.size());
  size_t access_count = 0;
  size_t write_count = 0;
  uint32_t index = 0;
  for (const auto [kind, size, position] : state->operands()) {
    WeftSlot& slot = op.slot(++index);
    if (kind >= Operand::kReadTensor) {
      const auto& tensor = op.Get<DeviceTensor>(index);
      Buffer& buffer = Buffer::Of(tensor);
      const bool is_sole = op.IsSole(index, tensor);
      Access::Mode mode = Access::kRead;
      if (kind == Operand::kWrittenTensor) {
        mode = buffer.IsWrittenInPlace(is_sole) ? Access::kWrite : Access::kUnknown;
        writes[write_count++] = {index, position, mode == Access::kWrite};
      }
      accesses[access_count++] = {&buffer, mode, is_sole};
      arguments[position] = &buffer.address;
    } else if (kind == Operand::kScalar) {
      arguments[position] = &slot;
    } else if (kind != Operand::kChain) {
      sizes[position] =
          kind == Operand::kNarrowSize ? static_cast<int32_t>(slot) : static_cast<int64_t>(slot);
    }
  }

  // With no blocks nothing is written, so a tensor that had no contents still has none.
  if (IsEmptyLaunch(sizes)) [[unlikely]] {
    for (size_t i = 0; i < write_count; ++i)
      results.Set(i, AsyncValue::Share(op.handle(writes[i].operand)));
    return;
  }
  Work work(Device::Get(module.device()), &op.context(), {accesses.data(), access_count},
            module.handle());
  for (size_t i = 0; i < write_count; ++i)
    results.Set(i, ResultFor(writes[i], work, op, arguments[writes[i].position]));
  Launch(work, function, sizes, arguments.data());
}

}  // namespace

// VariadicResults may be pending and of any type. These are neither, so their readers need no wait.
void AddLaunchKernel(KernelRegistry registry) {
  static constexpr WeftValueSpec kResult = {sizeof(WeftValueSpec), TypeOf<DeviceTensor>(),
                                            WEFT_VALUE_VARIADIC};
  static constexpr std::array kResults = {&kResult};
  WeftKernel signature = *kKernel<&LaunchOp>.signature;
  signature.results = kResults.data();
  internal::ThrowIfError(registry.Add("weft_gpu.launch", {&signature, kKernel<&LaunchOp>.run},
                                      {WEFT_TRAIT_CAPTURABLE, {"config", "kernel", "writes"}}));
}

}  // namespace weft::gpu
