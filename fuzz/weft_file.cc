// Fuzzes the reader, verifier, binder and decompiler, with the size and checksum put right.
#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/compiler/compiler.h"
#include "weft/executor/format/header.h"
#include "weft/executor/format/reader.h"
#include "weft/fuzz/bind.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

// A seed may be MLIR text, which stands for its compiled form.
std::string ToFile(const uint8_t* data, size_t size) {
  std::string bytes(reinterpret_cast<const char*>(data), size);
  if (weft::LooksCompiled(bytes)) return bytes;
  const weft::Result<std::string> compiled = weft::Compile({"seed.mlir", bytes});
  return compiled.ok() ? *compiled : "";
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned /*seed*/) {
  if (const std::string file = ToFile(data, size); !file.empty() && file.size() <= max_size) {
    std::ranges::copy(file, data);
    size = file.size();
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string file = ToFile(data, size);
  if (file.size() < sizeof(weft::FileHeader)) return -1;  // Keeps it out of the corpus.
  weft::SealFile(file);
  if (!weft::ReadProgram(file, nullptr).ok()) return 0;
  weft::Bind(file);
  (void)weft::Decompile(file);
  return 0;
}
