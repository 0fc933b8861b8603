// Fuzzes the text front end. What compiles must also survive the way back to text.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "weft/compiler/compiler.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/piecewise.h"
#include "weft/fuzz/bind.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  constexpr size_t kTinyPiece = 40;
  weft::EmitPiecewise({"fuzz.mlir", text}, *weft::NewContext(), kTinyPiece);

  const weft::Result<std::string> bytes = weft::Compile({"fuzz.mlir", text});
  if (!bytes.ok()) return 0;
  weft::Bind(*bytes);
  // Reading the value of an error throws, which libFuzzer reports.
  const std::string printed = *weft::Decompile(*bytes);
  if (*weft::Decompile(*weft::Compile({"printed.mlir", printed})) != printed) std::abort();
  return 0;
}
