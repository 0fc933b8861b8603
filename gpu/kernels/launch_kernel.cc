// weft_gpu.launch. Whatever can be is worked out once for each op, since a launch has some 60 ns.
#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/strings/str_cat.h"
#include "weft/gpu/kernels/families.h"
#include "weft/gpu/launch.h"
#include "weft/gpu/op_operands.h"
#include "weft/host_context/lazy.h"

namespace weft::gpu {
namespace {

constexpr size_t kUsualArguments = 32;

[[noreturn]] void Refuse(const std::string& message) {
  throw StatusError({StatusCode::kInvalidArgument, message});
}

// What the attributes say.
struct Spec {
  std::string_view kernel;
  LaunchSizes sizes;  // With -1 for each that an operand gives.
  std::span<const int32_t> writes;
};

// What each operand is for, which also depends on their types.
struct Layout {
  struct Size {
    uint32_t operand;
    uint32_t position;  // In LaunchSizes.
    bool is_narrow;
  };
  struct Argument {
    uint32_t operand;
    uint32_t position;  // Among the CUDA kernel's parameters.
    bool is_written;
  };

  Layout(const Spec& spec, const OpOperands& op, size_t result_count) {
    uint32_t operand = 1;
    const auto type_of = [&](size_t index) {
      return internal::api->operand_type(&op.context(), index);
    };
    for (uint32_t position = 0; position < spec.sizes.size(); ++position) {
      if (spec.sizes[position] != -1) continue;
      const WeftType* type = operand < op.size() ? type_of(operand) : nullptr;
      const bool is_narrow = SameType(type, TypeOf<int32_t>());
      if (!is_narrow && !SameType(type, TypeOf<int64_t>()))
        Refuse(absl::StrCat("operand ", operand, " must be an i32 or i64 size of the launch"));
      sizes.push_back({operand++, position, is_narrow});
    }
    auto next_write = spec.writes.begin();
    for (int32_t index = 0; operand < op.size(); ++operand, ++index) {
      const bool is_written = next_write != spec.writes.end() && *next_write == index;
      const Argument argument = {operand, static_cast<uint32_t>(argument_sizes.size()), is_written};
      if (op.IsHandle(operand)) {
        tensors.push_back(argument);
        argument_sizes.push_back(sizeof(CUdeviceptr));
        next_write += is_written ? 1 : 0;
      } else if (!SameType(type_of(operand), TypeOf<Chain>())) {
        scalars.push_back(argument);
        argument_sizes.push_back(type_of(operand)->size);
      }
    }
    if (next_write != spec.writes.end())
      Refuse(absl::StrCat("argument ", *next_write, " is written, so it must be a GPU tensor"));
    if (result_count != spec.writes.size()) {
      Refuse(absl::StrCat("the op needs a result for each written argument: ", spec.writes.size(),
                          ", not ", result_count));
    }
  }

  std::vector<Size> sizes;
  std::vector<Argument> scalars;
  std::vector<Argument> tensors;
  std::vector<uint32_t> argument_sizes;
};

class LaunchState {
 public:
  static Result<LaunchState> Prepare(RemainingAttributes attributes) {
    if (attributes.size() != 3) Refuse("it takes the attributes config, kernel and writes");
    Spec spec = {attributes[1].AsString(), {}, attributes[2].AsSpan<int32_t>()};
    const std::span config = attributes[0].AsSpan<int64_t>();
    if (config.size() != spec.sizes.size())
      Refuse("config must have the grid's 3 extents, the block's 3, and the shared bytes");
    std::ranges::copy(config, spec.sizes.begin());
    if (std::ranges::adjacent_find(spec.writes, std::greater_equal()) != spec.writes.end())
      Refuse("writes must be in ascending order");
    return LaunchState(spec);
  }

  explicit LaunchState(const Spec& spec) : spec(spec) {}
  LaunchState(LaunchState&& fresh) noexcept : spec(fresh.spec) {}
  ~LaunchState() { delete layout_.load(); }

  const Layout& LayoutOf(const OpOperands& op, size_t result_count) const {
    return GetOrCreate(layout_, spec, op, result_count);
  }

  // The op's function in that module, whose parameters suit the arguments.
  const DeviceFunction& FunctionIn(const LoadedModule& module, const Layout& layout) const {
    const uint64_t last = last_function_.load(std::memory_order_relaxed);
    if (last >> 32 == module.serial) [[likely]]
      return module.functions[static_cast<uint32_t>(last)];
    const DeviceFunction& function = module.Find(spec.kernel);
    CheckArgumentSizes(function, layout.argument_sizes);
    last_function_.store((uint64_t{module.serial} << 32) | (&function - module.functions.data()),
                         std::memory_order_relaxed);
    return function;
  }

  const Spec spec;

 private:
  mutable std::atomic<Layout*> layout_ = nullptr;
  mutable std::atomic<uint64_t> last_function_ = 0;  // A module's serial, then an index in it.
};

LaunchSizes ReadSizes(const Spec& spec, const Layout& layout, const OpOperands& op) {
  LaunchSizes sizes = spec.sizes;
  for (const auto [operand, position, is_narrow] : layout.sizes) {
    const WeftSlot bits = op.slot(operand);
    sizes[position] = is_narrow ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
  }
  return sizes;
}

// The three attributes are named only so that the binder checks them.
void LaunchOp(OpOperands op, AsIs<Module> /*module*/, Variadic<AsIs<>> /*rest*/,
              ArrayAttribute<int64_t> /*config*/, StringAttribute /*kernel*/,
              ArrayAttribute<int32_t> /*writes*/, Prepared<LaunchState> state,
              VariadicResults results) {
  const auto& module = op.Get<Module>(0);
  const Layout& layout = state->LayoutOf(op, results.size());
  const DeviceFunction& function = state->FunctionIn(LoadedModule::Of(module), layout);

  absl::FixedArray<void*, kUsualArguments> arguments(layout.argument_sizes.size());
  for (const Layout::Argument& scalar : layout.scalars)
    arguments[scalar.position] = &op.slot(scalar.operand);

  // A written tensor that needs other memory is left until there is a stream.
  const size_t tensor_count = layout.tensors.size();
  absl::FixedArray<Access, kUsualArguments> accesses(tensor_count);
  for (size_t i = 0; i < tensor_count; ++i) {
    const auto [operand, position, is_written] = layout.tensors[i];
    const auto& tensor = op.Get<DeviceTensor>(operand);
    Buffer& buffer = Buffer::Of(tensor);
    const bool is_sole = op.IsSole(operand, tensor);
    accesses[i] = {&buffer,
                   !is_written                        ? Access::kRead
                   : buffer.IsWrittenInPlace(is_sole) ? Access::kWrite
                                                      : Access::kUnknown,
                   is_sole};
    arguments[position] = &buffer.address;
  }

  Work work(Device::Get(module.device()), &op.context(), accesses, module.handle());
  for (size_t i = 0, result = 0; i < tensor_count; ++i) {
    const auto [operand, position, is_written] = layout.tensors[i];
    if (!is_written) continue;
    if (accesses[i].mode == Access::kWrite) {
      results.Set(result++, accesses[i].is_sole
                                ? AsyncValue::Adopt(internal::SlotToAddress<WeftValue>(
                                      std::exchange(op.slot(operand), 0)))
                                : AsyncValue::Share(op.handle(operand)));
      continue;
    }
    const auto& old = *internal::ObjectOf<DeviceTensor>(op.handle(operand));
    BufferRef buffer = work.Writable(old, false, Work::Contents::kKeep);
    arguments[position] = &buffer->address;
    results.Set(result++, MakeValue<DeviceTensor>(std::move(buffer), old.dtype(), old.shape()));
  }
  Launch(work, function, ReadSizes(state->spec, layout, op), arguments.data());
}

}  // namespace

// VariadicResults may be pending and of any type. These are neither, so their readers need no wait.
void AddLaunchKernel(KernelRegistry registry) {
  static constexpr WeftValueSpec kResult = {sizeof(WeftValueSpec), TypeOf<DeviceTensor>(),
                                            WEFT_VALUE_VARIADIC};
  static constexpr std::array kResults = {&kResult};
  WeftKernel signature = *kKernel<&LaunchOp>.signature;
  signature.results = kResults.data();
  internal::ThrowIfError(registry
                             .Add("weft_gpu.launch", {&signature, kKernel<&LaunchOp>.run},
                                  {WEFT_TRAIT_CAPTURABLE, {"config", "kernel", "writes"}})
                             .Release());
}

}  // namespace weft::gpu
