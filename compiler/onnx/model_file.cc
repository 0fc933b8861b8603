#include "weft/compiler/onnx/model_file.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/library.h"
#include "weft/compiler/tokenizer.h"

namespace weft::onnx {
namespace {

using namespace std::string_view_literals;

// ONNX's parser recurses on brackets, with no limit of its own.
constexpr int kMaxBracketDepth = 200;

constexpr std::string_view kExportHint =
    ", not an ONNX model; load it in PyTorch, and export it with torch.onnx.export(model, "
    "example_inputs, \"model.onnx\")";

void RefuseOtherFormats(std::string_view bytes) {
  if (bytes.empty()) Invalid("expected an ONNX model, found an empty file");
  const std::string_view text = WithoutByteOrderMark(bytes);
  if (text.starts_with("version https://git-lfs"))
    Invalid("this is a Git LFS pointer, not the model; fetch the model with 'git lfs pull'");
  const bool is_zip = bytes.starts_with("PK\x03\x04");
  const bool is_pickle = bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
  if (is_pickle || (is_zip && absl::StrContains(bytes, "data.pkl")))
    Invalid("this is a PyTorch checkpoint", is_pickle ? " or another pickle" : "", kExportHint);
  // Its header is JSON, after a small 64-bit length.
  if (bytes.size() > 10 && bytes.substr(4, 6) == "\0\0\0\0{\""sv)
    Invalid("this is a safetensors file of weights", kExportHint);
  if (is_zip || bytes.starts_with("\x1f\x8b"))
    Invalid("this is a compressed archive, not an ONNX model; unpack it first");
  if (absl::StartsWithIgnoreCase(text, "<!doctype html") ||
      absl::StartsWithIgnoreCase(text, "<html"))
    Invalid("this is a web page, not an ONNX model; download the file itself");
}

void CheckText(std::string_view text) {
  if (IsUtf16(text)) Invalid(kUtf16Message);
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    if (byte == '#') {
      i = std::min(text.find('\n', i), text.size());
    } else if (byte == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (byte == ')' || byte == '}' || byte == '>') {
      depth -= i != 0 && text[i - 1] == '=' ? 0 : 1;
    } else if ((byte == '(' || byte == '{' || byte == '<') && ++depth > kMaxBracketDepth) {
      PastLimit("brackets nest more than ", kMaxBracketDepth, " deep");
    }
  }
}

}  // namespace

model::Model ParseModel(const Source& source) {
  RefuseOtherFormats(source.contents);
  if (!absl::EndsWithIgnoreCase(source.name, kTextExtension))
    return *Library::Get().ParseBinary(source.contents);
  const std::string text(WithoutByteOrderMark(source.contents));
  CheckText(text);
  return *Library::Get().ParseText(text);
}

}  // namespace weft::onnx
