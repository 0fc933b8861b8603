// How an ONNX model is prepared, and the patterns that rewrite it: see docs/onnx-patterns.md.
// It is in libweft_compiler.
#ifndef WEFT_ONNX_OPTIONS_H_
#define WEFT_ONNX_OPTIONS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/abi.h"
#include "weft/status.h"

namespace weft::onnx {

// Each has the patterns of those before it. The patterns of kMinimal are mandatory.
enum class PatternLevel : uint8_t { kNone, kMinimal, kDefault, kAll };

// "none", "minimal", "default" or "all".
WEFT_EXPORT std::string_view NameOf(PatternLevel level);

struct PatternInfo {
  std::string_view name;
  PatternLevel level;  // The first that has it.
  std::string_view summary;
};

// A set of patterns. A name that no pattern has throws StatusError, which suggests the nearest.
class WEFT_EXPORT Patterns {
 public:
  // Every pattern, in the order in which they run.
  static std::span<const PatternInfo> List();

  Patterns() : Patterns(PatternLevel::kDefault) {}
  explicit Patterns(PatternLevel level);
  // Exactly these, with no mandatory one added.
  static Patterns Create(const std::vector<std::string>& names);
  // The name of a level, or those of patterns with commas between them.
  static Patterns Parse(std::string_view text);

  // Turning a mandatory pattern off throws, whatever runtime_asserts() is.
  Patterns& Enable(std::string_view name, bool is_enabled = true);
  bool IsEnabled(std::string_view name) const;

  // Whether preparing a model refuses a set that lacks a mandatory pattern. It starts as true, and
  // has no effect on a run.
  Patterns& EnableRuntimeAsserts(bool is_enabled);
  bool runtime_asserts() const { return runtime_asserts_; }
  // The error that preparing a model gives for this set, if any.
  Status Check() const;

  bool operator==(const Patterns& other) const = default;

 private:
  uint64_t enabled_ = 0;  // By position in List().
  bool runtime_asserts_ = true;
};

// A name that the model does not have is an error.
struct PrepareOptions {
  bool operator==(const PrepareOptions& other) const = default;

  Patterns patterns = {};
  // Fixes symbolic dimensions of the inputs, by name.
  std::map<std::string, int64_t> dims = {};
  // An input that has an initializer is a constant, unless this makes it a parameter.
  std::vector<std::string> overrides = {};
  // Tensors of the main graph that become outputs, after the model's own.
  std::vector<std::string> extra_outputs = {};
};

}  // namespace weft::onnx

#endif  // WEFT_ONNX_OPTIONS_H_
