// What a tensor program is compiled for, and where its values live: see docs/targets.md.
#ifndef WEFT_TARGET_H_
#define WEFT_TARGET_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/abi.h"
#include "weft/status.h"

namespace weft {

// With DLPack's numbers.
enum class DeviceType : int8_t {
  kAny = -1,
  kCpu = 1,
  kCuda = 2,
  kCudaHost = 3,
  kOpenCl = 4,
  kVulkan = 7,
  kMetal = 8,
  kVpi = 9,
  kRocm = 10,
  kRocmHost = 11,
  kExtension = 12,
  kCudaManaged = 13,
  kOneApi = 14,
  kWebGpu = 15,
  kHexagon = 16,
  kMaia = 17,
  kTrainium = 18,
};

struct WEFT_EXPORT Device {
  // "cuda:1", or "cuda" for number 0. Only the first word counts, so a target's text will do.
  static Result<Device> Parse(std::string_view text);
  std::string ToString() const;
  friend bool operator==(Device, Device) = default;

  DeviceType type = DeviceType::kCpu;
  int id = 0;
};

using TargetValue = std::variant<bool, int64_t, std::string, std::vector<std::string>>;
using TargetOptions = std::map<std::string, TargetValue, std::less<>>;

// A kind of machine, whose options have been checked and given their types and defaults.
struct WEFT_EXPORT Target {
  DeviceType device_type() const;
  // Text that ParseTarget turns back into it.
  std::string ToString() const;
  bool operator==(const Target& other) const;

  std::string kind;  // As it was typed.
  TargetOptions options;
  std::shared_ptr<const Target> host;  // May be null.
};

// A back end that runs the ops that it claims. Its options are strings, or true for a flag.
struct ExtraTarget {
  friend bool operator==(const ExtraTarget&, const ExtraTarget&) = default;

  std::string name;
  TargetOptions options;
};

struct WEFT_EXPORT TargetList {
  // Text that ParseTarget turns back into it.
  std::string ToString() const;
  friend bool operator==(const TargetList&, const TargetList&) = default;

  Target target;
  std::vector<ExtraTarget> extra;  // The first has first choice.
};

// What `--target-NAME-KEY=VALUE` says. It replaces an option in the text.
struct TargetOverride {
  std::string name_and_key;  // "llvm-mcpu".
  std::string value;
};

struct TargetParseOptions {
  // The extra back ends that may be named, besides those whose names TVM knows.
  std::vector<std::string> back_ends = {};
  bool accepts_any_back_end = false;
  std::vector<TargetOverride> overrides = {};
  // Whether the text may be the path of a JSON file.
  bool reads_files = false;
};

// Takes text such as "my-accel, cuda -arch=sm_80, llvm", or a JSON object.
WEFT_EXPORT Result<TargetList> ParseTarget(std::string_view text,
                                           const TargetParseOptions& options = {});

// Its first two steps, which know nothing of any kind's options. A token is a name, a whole option
// as it was typed, or ",".
WEFT_EXPORT Result<std::vector<std::string>> TokenizeTarget(std::string_view text);

struct TargetEntry {
  std::string name;
  TargetOptions options;  // Strings, or true for a flag.
  std::string raw;        // Its tokens, joined by spaces.
  bool is_kind = false;
};
WEFT_EXPORT Result<std::vector<TargetEntry>> ParseTargetEntries(std::string_view text);

// A constraint on where a value lives. Each part may be left open.
class WEFT_EXPORT VirtualDevice {
 public:
  static constexpr int kAnyId = -1;

  // Leaves everything open.
  VirtualDevice() = default;
  // These throw StatusError if the text or a part is invalid, or the target is of another type.
  // NOLINTBEGIN(*-explicit-*)
  VirtualDevice(std::string_view text) : VirtualDevice(*Parse(text)) {}
  VirtualDevice(const char* text) : VirtualDevice(std::string_view(text)) {}
  VirtualDevice(const std::string& text) : VirtualDevice(std::string_view(text)) {}
  VirtualDevice(Device device) : VirtualDevice(device.type, device.id) {}
  // NOLINTEND(*-explicit-*)
  explicit VirtualDevice(DeviceType type, int id = kAnyId,
                         std::optional<Target> target = std::nullopt,
                         std::string memory_scope = "");

  // What Device::Parse takes, with "?" for an open type or number. Then may come ";scope=NAME" and
  // ";target=TEXT", in that order.
  static Result<VirtualDevice> Parse(std::string_view text);
  std::string ToString() const;

  // What both say, or nothing if they disagree.
  static std::optional<VirtualDevice> Join(const VirtualDevice& a, const VirtualDevice& b);
  // `a`, with what it leaves open taken from `b` where that suits it.
  static VirtualDevice Default(const VirtualDevice& a, const VirtualDevice& b);

  DeviceType type() const { return type_; }
  int id() const { return id_; }
  const std::optional<Target>& target() const { return target_; }
  const std::string& memory_scope() const { return memory_scope_; }

  friend bool operator==(const VirtualDevice&, const VirtualDevice&) = default;

 private:
  DeviceType type_ = DeviceType::kAny;
  int id_ = kAnyId;
  std::optional<Target> target_;
  std::string memory_scope_;
};

}  // namespace weft

#endif  // WEFT_TARGET_H_
