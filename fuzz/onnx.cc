// Fuzzes the ONNX importer. An input that starts with '<' or '#' is read as ONNX's text syntax.
#include <cstdint>
#include <string>

#include "weft/compiler/onnx/import.h"
#include "weft/fuzz/bind.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const bool is_text = bytes.starts_with('<') || bytes.starts_with('#');
  const weft::Result<std::string> compiled =
      weft::onnx::CompileModel({is_text ? "fuzz.onnxtxt" : "fuzz.onnx", bytes});
  if (compiled.ok()) weft::Bind(*compiled);
  return 0;
}
