#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/builder.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/program_file.h"
#include "weft/compiler/onnx/import.h"
#include "weft/host_context/nearest_name.h"
#include "weft/onnx.h"

namespace weft::onnx {

struct PreparedModel::Loader {
  static PreparedModel Prepare(ModelFile file, const PrepareOptions& options,
                               std::shared_ptr<const HostContext> host) {
    internal::ThrowIfError(options.patterns.Check());
    PreparedModel model(std::move(host));
    ModelSummary summary;
    const std::string name = file.name;
    try {
      graph::Builder::Of(model.program_.main_module())
          ->Hold(
              std::make_unique<graph::Ir>(std::move(file), ImportOptions{options, {}, &summary}));
    } catch (const StatusError& error) {
      graph::Relocate(error, {name});
    }
    model.output_names_ = std::move(summary.output_names);
    model.op_counts_ = std::move(summary.op_counts);
    return model;
  }
};

PreparedModel PreparedModel::Load(const std::filesystem::path& path, const PrepareOptions& options,
                                  std::shared_ptr<const HostContext> host, graph::Caller caller) {
  return graph::Blame(
      caller, [&] { return Loader::Prepare(graph::ReadFile(path), options, std::move(host)); });
}

PreparedModel PreparedModel::FromBytes(std::string bytes, const PrepareOptions& options,
                                       std::shared_ptr<const HostContext> host,
                                       graph::Caller caller) {
  return graph::Blame(
      caller, [&] { return Loader::Prepare({"", std::move(bytes)}, options, std::move(host)); });
}

size_t PreparedModel::OutputIndex(std::string_view name, graph::Caller caller) const {
  return graph::Blame(caller, [&]() -> size_t {
    const auto found = std::ranges::find(output_names_, name);
    if (found != output_names_.end()) return found - output_names_.begin();
    const std::vector<std::string_view> names(output_names_.begin(), output_names_.end());
    graph::Fail(absl::StrCat("there is no output '", name, "'", SuggestNearest(name, names)),
                StatusCode::kNotFound);
  });
}

size_t PreparedModel::CountOps(const std::string& op_type) const {
  const auto found = op_counts_.find(op_type);
  return found == op_counts_.end() ? 0 : found->second;
}

}  // namespace weft::onnx
