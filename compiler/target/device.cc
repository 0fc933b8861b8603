#include <algorithm>
#include <array>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "weft/compiler/target/kinds.h"
#include "weft/compiler/target/syntax.h"
#include "weft/host_context/nearest_name.h"
#include "weft/target.h"

namespace weft {
namespace {

struct NamedType {
  std::string_view name;
  DeviceType type;
};

// A type is written as its first name. A kind of target names its device's type too.
constexpr auto kNames = std::to_array<NamedType>({
    {"?", DeviceType::kAny},
    {"cpu", DeviceType::kCpu},
    {"cuda", DeviceType::kCuda},
    {"cuda_host", DeviceType::kCudaHost},
    {"opencl", DeviceType::kOpenCl},
    {"vulkan", DeviceType::kVulkan},
    {"metal", DeviceType::kMetal},
    {"vpi", DeviceType::kVpi},
    {"rocm", DeviceType::kRocm},
    {"rocm_host", DeviceType::kRocmHost},
    {"ext_dev", DeviceType::kExtension},
    {"cuda_managed", DeviceType::kCudaManaged},
    {"oneapi", DeviceType::kOneApi},
    {"webgpu", DeviceType::kWebGpu},
    {"hexagon", DeviceType::kHexagon},
    {"maia", DeviceType::kMaia},
    {"trn", DeviceType::kTrainium},
    {"cl", DeviceType::kOpenCl},
});

[[noreturn]] void Refuse(const std::string& message) {
  throw StatusError({StatusCode::kInvalidArgument, "invalid device: " + message});
}

std::string NameOf(DeviceType type) {
  const auto* found = std::ranges::find(kNames, type, &NamedType::type);
  if (found == kNames.end()) Refuse("there is no type " + std::to_string(static_cast<int>(type)));
  return std::string(found->name);
}

DeviceType TypeNamed(std::string_view name) {
  if (const auto* found = std::ranges::find(kNames, name, &NamedType::name); found != kNames.end())
    return found->type;
  if (const target::Kind* kind = target::FindKind(name)) return kind->device_type;
  std::vector<std::string_view> names;
  for (const NamedType& known : std::span(kNames).subspan(1)) names.push_back(known.name);
  Refuse("there is no type '" + std::string(name) + "'" +
         SuggestNearest(name == "gpu" ? "cuda" : name, names));
}

// Either part may be open.
Device Read(llvm::StringRef text) {
  const llvm::StringRef word = text.ltrim().take_until(llvm::isSpace);
  const auto [name, number] = word.split(':');
  Device device = {TypeNamed(name)};
  if (word.contains(':') ? number == "?" : device.type == DeviceType::kAny) {
    device.id = VirtualDevice::kAnyId;
  } else if (word.contains(':') &&
             (!llvm::all_of(number, llvm::isDigit) || number.getAsInteger(10, device.id))) {
    Refuse("expected a number from 0 after '" + name.str() + ":', found '" + number.str() + "'");
  }
  return device;
}

}  // namespace

Result<Device> Device::Parse(std::string_view text) {
  return target::Caught([text] {
    const Device device = Read(text);
    if (device.type == DeviceType::kAny || device.id == VirtualDevice::kAnyId)
      Refuse("only a virtual device may have a '?'");
    return device;
  });
}

std::string Device::ToString() const { return NameOf(type) + ":" + std::to_string(id); }

VirtualDevice::VirtualDevice(DeviceType type, int id, std::optional<Target> target,
                             std::string memory_scope)
    : type_(type == DeviceType::kAny && target ? target->device_type() : type),
      id_(id),
      target_(std::move(target)),
      memory_scope_(std::move(memory_scope)) {
  const std::string name = NameOf(type_);
  if (id < kAnyId) Refuse("its number is " + std::to_string(id));
  if (target_ && target_->device_type() != type_)
    Refuse("the target '" + target_->kind + "' is not for " + name);
  if (!std::ranges::all_of(memory_scope_, [](char c) { return llvm::isPrint(c) && c != ';'; }))
    Refuse("a memory scope is printable ASCII, with no ';'");
}

Result<VirtualDevice> VirtualDevice::Parse(std::string_view text) {
  return target::Caught([text] {
    llvm::StringRef rest = text;
    const auto take_part = [&rest] {
      const llvm::StringRef part = rest.take_until([](char c) { return c == ';'; });
      rest = rest.drop_front(part.size());
      return part;
    };
    const Device device = Read(take_part());
    const llvm::StringRef scope = rest.consume_front(";scope=") ? take_part() : "";
    std::optional<Target> target;
    if (rest.consume_front(";target=")) {
      TargetList list = *ParseTarget(rest);
      if (!list.extra.empty()) Refuse("its target cannot have extra back ends");
      target = std::move(list.target);
    } else if (!rest.empty()) {
      Refuse("expected ';scope=' or ';target=', found '" + rest.str() + "'");
    }
    return VirtualDevice(device.type, device.id, std::move(target), scope.str());
  });
}

std::string VirtualDevice::ToString() const {
  std::string text = NameOf(type_) + ":" + (id_ == kAnyId ? "?" : std::to_string(id_));
  if (!memory_scope_.empty()) text += ";scope=" + memory_scope_;
  if (target_) text += ";target=" + target_->ToString();
  return text;
}

VirtualDevice VirtualDevice::Default(const VirtualDevice& a, const VirtualDevice& b) {
  VirtualDevice device = a;
  if (device.type_ == DeviceType::kAny) device.type_ = b.type_;
  if (device.id_ == kAnyId) device.id_ = b.id_;
  if (!device.target_ && b.type_ == device.type_) device.target_ = b.target_;
  if (device.memory_scope_.empty()) device.memory_scope_ = b.memory_scope_;
  return device;
}

// They agree exactly if it does not matter which fills in the other.
std::optional<VirtualDevice> VirtualDevice::Join(const VirtualDevice& a, const VirtualDevice& b) {
  VirtualDevice joined = Default(a, b);
  return joined == Default(b, a) ? std::optional(std::move(joined)) : std::nullopt;
}

}  // namespace weft
