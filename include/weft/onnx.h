// Runs ONNX models as programs of weft/graph.h: see docs/onnx-cpp.md. It is in libweft_compiler.
// Every mistake throws StatusError.
#ifndef WEFT_ONNX_H_
#define WEFT_ONNX_H_

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph.h"         // IWYU pragma: export
#include "weft/onnx_builder.h"  // IWYU pragma: export
#include "weft/onnx_options.h"  // IWYU pragma: export

namespace weft::onnx {

// A model that has been read, rewritten by patterns and lowered to a program.
//
// Thread safety: as its program.
class WEFT_EXPORT PreparedModel {
 public:
  // External data is read from the file's folder. `host` is as for graph::Program.
  static PreparedModel Load(const std::filesystem::path& path, const PrepareOptions& options = {},
                            std::shared_ptr<const HostContext> host = nullptr,
                            graph::Caller caller = graph::Caller::current());
  // From a serialised ModelProto, which may have no external data.
  static PreparedModel FromBytes(std::string bytes, const PrepareOptions& options = {},
                                 std::shared_ptr<const HostContext> host = nullptr,
                                 graph::Caller caller = graph::Caller::current());

  // Compile it, and then evaluate it. Its parameters have the names of the model's inputs.
  graph::Program& program() { return program_; }
  const graph::Program& program() const { return program_; }

  // In the order of the program's results.
  const std::vector<std::string>& output_names() const { return output_names_; }
  size_t OutputIndex(std::string_view name, graph::Caller caller = graph::Caller::current()) const;

  // The nodes that the patterns left, with those of subgraphs, by op type: "Conv", or with a domain
  // "ai.onnx.ml.Scaler". A Constant is not a node, and a local function counts as its body.
  const std::map<std::string, size_t>& op_counts() const { return op_counts_; }
  size_t CountOps(const std::string& op_type) const;

 private:
  struct Loader;
  explicit PreparedModel(std::shared_ptr<const HostContext> host) : program_(std::move(host)) {}

  graph::Program program_;
  std::vector<std::string> output_names_;
  std::map<std::string, size_t> op_counts_;
};

}  // namespace weft::onnx

#endif  // WEFT_ONNX_H_
