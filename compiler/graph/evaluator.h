// Calls a compiled program's main function with named, strided arguments.
#ifndef WEFT_COMPILER_GRAPH_EVALUATOR_H_
#define WEFT_COMPILER_GRAPH_EVALUATOR_H_

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "weft/compiler/graph/signature.h"
#include "weft/graph.h"
#include "weft/program.h"

namespace weft::graph {

// `Named` is Parameters or std::initializer_list<NamedArgument>. Errors are thrown.
//
// Thread safety: any number of threads may call at once.
class Evaluator {
 public:
  // `bytes` are those of a .weft file.
  Evaluator(std::shared_ptr<const HostContext> host, std::string bytes);
  ~Evaluator();

  const std::string& bytes() const { return *bytes_; }
  const Signature& signature() const { return signature_; }

  void Check(const Parameters& parameters) const;
  template <typename Named>
  std::vector<Argument> Eval(const Named& parameters, const RequestContext* request) const;
  template <typename Named>
  void EvalInto(const Named& parameters, std::span<Argument> outputs) const;

 private:
  // A call with at most this many parameters, one result and no strides needs no Workspace.
  static constexpr size_t kFewParameters = 8;
  struct Workspace;
  class Lease;

  // Sets `slots`, which start as null, to the arguments in the function's order.
  template <typename Named>
  void Bind(const Named& parameters, std::span<const Argument*> slots) const;
  // The same for few parameters, giving their tensors. False if one is strided or wrong.
  template <typename Named>
  bool BindDirectly(const Named& parameters, std::span<const Tensor*> inputs) const;
  template <typename Named>
  size_t Locate(std::string_view name, size_t position) const;
  size_t IndexOf(std::string_view name) const;
  [[noreturn]] void RefuseArgument(size_t index, const Argument& argument, bool is_repeated) const;
  [[noreturn]] void RefuseMissing(std::span<const Argument*> slots) const;
  void CheckOutputs(std::span<const Argument> outputs) const;

  // Packs the workspace's arguments where they are strided, and fills its results.
  void Call(Workspace& workspace, const RequestContext* request) const;
  void CallInto(Workspace& workspace, std::span<const Argument> outputs) const;

  std::shared_ptr<const HostContext> host_;
  std::shared_ptr<const std::string> bytes_;
  Function function_;
  Signature signature_;
  absl::flat_hash_map<std::string_view, size_t> index_by_name_;
  std::vector<size_t> in_name_order_;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_workspaces_;
};

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_EVALUATOR_H_
