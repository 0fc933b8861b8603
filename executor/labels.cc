// What a program says of itself for the tools that call it.
#include <cstddef>
#include <string_view>
#include <vector>

#include "weft/executor/bound_program.h"
#include "weft/program.h"

namespace weft {
namespace {

std::string_view TextOrEmpty(const ProgramDef& program, StringId id) {
  return id == kNoId ? std::string_view() : program.strings[id];
}

std::vector<Function::Label> Labels(const WeftFunction& function, size_t first, size_t count) {
  std::vector<Function::Label> labels(count);
  for (size_t i = 0; i < count && !function.def.labels.empty(); ++i) {
    const auto [name, shape] = function.def.labels[first + i];
    labels[i] = {TextOrEmpty(function.program.def, name), TextOrEmpty(function.program.def, shape)};
  }
  return labels;
}

}  // namespace

std::vector<Function::Label> Function::argument_labels() const {
  return Labels(*function_, 0, function_->argument_count());
}

std::vector<Function::Label> Function::result_labels() const {
  return Labels(*function_, function_->argument_count(), function_->result_count());
}

std::string_view Program::target() const {
  return TextOrEmpty(program_->def, program_->def.target);
}

}  // namespace weft
