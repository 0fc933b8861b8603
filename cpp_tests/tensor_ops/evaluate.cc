#include "cpp_tests/tensor_ops/evaluate.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "weft/kernels/ref/evaluate.h"
#include "weft/kernels/tensor/step.h"
#include "weft/tensor/visit.h"
#include "weft/tools/cli/scalar_text.h"
#include "weft/tools/npy/npy.h"

namespace weft::tensor {
namespace {

std::vector<std::string> Split(std::string_view text, char divider) {
  return absl::StrSplit(text, divider, absl::SkipWhitespace());
}

void Parse(const std::string& text, int64_t& value) {
  value = text == "?" ? kDynamic : std::stoll(text);
}
void Parse(const std::string& text, double& value) { value = std::stod(text); }
void Parse(const std::string& text, bool& value) { value = text == "true"; }
void Parse(const std::string& text, std::string& value) { value = text; }
void Parse(const std::string& text, DType& value) { value = tools::DTypeNamed(text).value(); }
void Parse(const std::string& text, auto& list) {
  for (const std::string& item : Split(text, ',')) Parse(item, list.emplace_back());
}

Op ParseOp(std::string_view text) {
  const std::vector<std::string> words = Split(text, ' ');
  const OpDef* def = FindOp(words.at(0));
  if (def == nullptr) throw std::logic_error("no such op");
  Op op(*def);
  for (const std::string& word : std::span(words).subspan(1)) {
    const std::pair<std::string, std::string> setting = absl::StrSplit(word, '=');
    if (setting.first == "from_operands") {
      Parse(setting.second, op.from_operands);
      continue;
    }
    const std::string text = absl::StrReplaceAll(setting.second, {{"?", absl::StrCat(kUnknown)}});
    std::visit([&](auto& value) { Parse(text, value); }, op.attributes[op.IndexOf(setting.first)]);
  }
  return op;
}

TensorType ParseType(const std::string& text) {
  const size_t open = text.find('[');
  TensorType type;
  Parse(text.substr(0, open), type.dtype);
  Parse(text.substr(open + 1, text.size() - open - 2), type.dims);
  return type;
}

std::string ParseElements(DType dtype, std::span<const std::string> words) {
  const Tensor tensor = tools::NewTensor(dtype, {std::ssize(words)});
  VisitElements(tensor, [&]<typename T>(std::span<T> elements) {
    for (size_t i = 0; i < words.size(); ++i)
      elements[i] = tools::ParseScalar(dtype, words[i])->template Get<T>();
  });
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

std::string Format(const TensorType& type, const std::string& bytes) {
  std::vector<std::string> extents;
  for (const int64_t extent : type.dims)
    extents.push_back(extent == kDynamic ? "?" : std::to_string(extent));
  std::string text = absl::StrCat(DTypeName(type.dtype), "[", absl::StrJoin(extents, ","), "]");
  for (size_t i = 0; i < bytes.size() / DTypeSize(type.dtype); ++i) {
    const std::string element = tools::FormatScalar(type.dtype, bytes.data(), i);
    text += " " + (element == "-nan" ? "nan" : element);
  }
  return text;
}

}  // namespace

std::vector<std::string> Evaluate(const Op& op, std::span<const TensorType> types,
                                  std::span<const std::string> operands, char filler) {
  const TensorTypes results = *InferTypes(op, types);
  if (!NeedsStep(op, results))
    return std::vector(results.size(), op.def->is_view ? operands[0] : "");
  const std::vector<const void*> constants(types.size());
  const Step step = MakeReferenceStep({op, types, results, constants, 1});

  // Each tensor lies between margins, so that a read outside it depends on the filler.
  constexpr size_t kMargin = 64;
  const std::string margin(kMargin, filler);
  std::vector<std::string> memory(operands.begin(), operands.end());
  for (const TensorType& result : results) memory.emplace_back(result.bytes(), filler);
  memory.emplace_back(step.scratch_bytes, filler);
  std::vector<std::byte*> blocks;
  std::vector<Place> places;
  for (std::string& block : memory) {
    block = margin + block + margin;
    places.push_back({blocks.size(), kMargin});
    blocks.push_back(reinterpret_cast<std::byte*>(block.data()));
  }
  StepCall call(blocks.data(), nullptr);
  call.places = places.data();
  step.run(step.state.get(), call);

  for (std::string& block : memory) {
    if (!block.starts_with(margin) || !block.ends_with(margin))
      throw std::logic_error("the step wrote outside its memory");
    block = block.substr(kMargin, block.size() - (2 * kMargin));
  }
  if (op.def->is_view) return {operands[0]};
  return {memory.begin() + std::ssize(operands), memory.end() - 1};
}

Question ParseQuestion(std::string_view text) {
  const size_t colon = text.find(':');
  Question question = {ParseOp(text.substr(0, colon))};
  for (const std::string& operand : Split(text.substr(colon + 1), ';')) {
    const std::vector<std::string> words = Split(operand, ' ');
    const TensorType& type = question.types.emplace_back(ParseType(words[0]));
    const std::string& bytes = question.operands.emplace_back(
        words.size() > 1 ? ParseElements(type.dtype, std::span(words).subspan(1)) : "");
    question.has_values = question.has_values && type.is_static() &&
                          InferTypes(Op(OpCode::kCopy), {&type, 1}).ok() &&
                          bytes.size() == type.bytes();
  }
  return question;
}

std::string EvaluateText(std::string_view text) try {
  const auto [op, types, operands, has_values] = ParseQuestion(text);
  std::vector<std::string> answers;
  if (has_values) {
    std::vector<ConstantView> views;
    for (size_t i = 0; i < types.size(); ++i) views.push_back({types[i], operands[i].data()});
    const std::vector<Constant> results = *Evaluate(op, views);
    for (const auto& [type, bytes] : results)
      answers.push_back(Format(type, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  } else {
    const TensorTypes results = *InferTypes(op, types);
    for (const TensorType& type : results) answers.push_back(Format(type, ""));
  }
  return absl::StrJoin(answers, "; ");
} catch (const StatusError& error) {
  return absl::StrCat("error: ", error.status().message());
}

}  // namespace weft::tensor
