// The kinds of target, and the options of each.
#ifndef WEFT_COMPILER_TARGET_KINDS_H_
#define WEFT_COMPILER_TARGET_KINDS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/target.h"

namespace weft::target {

enum class OptionType : uint8_t { kBoolean, kInteger, kString, kList, kTarget };

struct OptionDef {
  std::string_view key;
  OptionType type;
  std::optional<int64_t> default_value = std::nullopt;
};

struct Kind {
  // Its own, then those that every kind has.
  std::vector<OptionDef> AllOptions() const;

  std::string_view name;
  DeviceType device_type;
  std::span<const OptionDef> options = {};
};

std::span<const Kind> AllKinds();
// Null if there is none.
const Kind* FindKind(std::string_view name);

// The extra back ends that TVM knows. They parse with any options, whether or not one is loaded.
std::span<const std::string_view> WellKnownBackEnds();

}  // namespace weft::target

#endif  // WEFT_COMPILER_TARGET_KINDS_H_
