#include "weft/compiler/onnx/library.h"

#include "weft/host_context/library/dynamic_library.h"

namespace weft::onnx {
namespace {

const Library* Load() {
  const DynamicLibrary library("libweft_onnx.so", "weft's ONNX reader",
                               "the one it was built with");
  decltype(&weft_onnx_library) get = nullptr;
  library.Find("weft_onnx_library", get);
  return get();
}

}  // namespace

const Library& Library::Get() { return *LoadOnce<&Load>(); }

}  // namespace weft::onnx
