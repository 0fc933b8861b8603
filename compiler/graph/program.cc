#include <cerrno>
#include <ostream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/builder.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/evaluator.h"
#include "weft/compiler/graph/program_file.h"
#include "weft/executor/format/reader.h"
#include "weft/gpu.h"
#include "weft/graph.h"
#include "weft/host_context/replace_file.h"
#include "weft/runtime.h"
#include "weft/tensor_kernels.h"

namespace weft::graph {
namespace {

std::shared_ptr<const HostContext> OrSharedHost(std::shared_ptr<const HostContext> host) {
  if (host != nullptr) return host;
  // Never destroyed, so that programs may be evaluated while the process exits.
  static const auto* const shared = new std::shared_ptr<const HostContext>(NewHost());
  return *shared;
}

Builder& Require(const std::shared_ptr<Builder>& builder) {
  if (builder == nullptr) Fail("the program has been moved from", StatusCode::kFailedPrecondition);
  return *builder;
}

const Evaluator& Require(const std::shared_ptr<const Evaluator>& evaluator) {
  if (evaluator == nullptr) {
    Fail("the program is not compiled; call Compile first", StatusCode::kFailedPrecondition);
  }
  return *evaluator;
}

}  // namespace

std::shared_ptr<HostContext> NewHost(HostOptions options) {
  if (options.on_diagnostic == nullptr) options.on_diagnostic = [](const Status&) {};
  auto host = std::make_shared<HostContext>(std::move(options));
  for (const auto add : {RegisterBasicKernels, RegisterTensorKernels, RegisterGpuKernels}) {
    ThrowIfError(add(host->kernels()));
  }
  return host;
}

Program::Program(std::shared_ptr<const HostContext> host)
    : builder_(std::make_shared<Builder>(OrSharedHost(std::move(host)))) {}

Module Program::main_module(Caller caller) {
  return Blame(caller, [&] { return Require(builder_).MainModule(); });
}

Module Program::CreateModule(std::string_view name, Caller caller) {
  return Blame(caller, [&] { return Require(builder_).CreateModule(name); });
}

void Program::Compile(std::string_view target, const CompileOptions& options, Caller caller) {
  Blame(caller, [&] {
    Builder& builder = Require(builder_);
    if (is_compiled()) Fail("the program is already compiled", StatusCode::kFailedPrecondition);
    const TargetList list = *ParseTarget(target, {.accepts_any_back_end = true});
    if (!options.offload_copy && list.target.device_type() != DeviceType::kCpu) {
      Fail("an Argument is in host memory, so this target needs offload_copy",
           StatusCode::kUnimplemented);
    }
    std::vector<std::string> notes;
    evaluator_ = std::make_shared<Evaluator>(
        builder.host(), builder.Whole().Compile(target, *builder.host(), notes));
    notes_ = std::move(notes);
    builder.Seal();
  });
}

std::vector<std::pair<std::string, Shape>> Program::parameter_shapes(Caller caller) const {
  if (is_compiled()) return evaluator_->signature().parameters;
  return Blame(caller, [&] { return Require(builder_).Whole().signature().parameters; });
}

std::vector<Shape> Program::output_shapes(Caller caller) const {
  if (is_compiled()) return evaluator_->signature().outputs;
  return Blame(caller, [&] { return Require(builder_).Whole().signature().outputs; });
}

std::vector<Argument> Program::Eval(std::initializer_list<NamedArgument> parameters,
                                    Caller caller) const {
  return Blame(caller, [&] { return Require(evaluator_).Eval(parameters, nullptr); });
}

std::vector<Argument> Program::Eval(const Parameters& parameters, Caller caller) const {
  return Blame(caller, [&] { return Require(evaluator_).Eval(parameters, nullptr); });
}

void Program::EvalInto(std::initializer_list<NamedArgument> parameters, std::span<Argument> outputs,
                       Caller caller) const {
  Blame(caller, [&] { Require(evaluator_).EvalInto(parameters, outputs); });
}

void Program::EvalInto(const Parameters& parameters, std::span<Argument> outputs,
                       Caller caller) const {
  Blame(caller, [&] { Require(evaluator_).EvalInto(parameters, outputs); });
}

std::future<std::vector<Argument>> Program::EvalAsync(Parameters parameters,
                                                      const RequestContext& request,
                                                      Caller caller) const {
  Blame(caller, [&] { Require(evaluator_).Check(parameters); });
  // Function::Start would run on this thread until something waits, which may be to the end.
  return std::async(std::launch::async,
                    [evaluator = evaluator_, parameters = std::move(parameters), request, caller] {
                      return Blame(caller, [&] { return evaluator->Eval(parameters, &request); });
                    });
}

void Program::Save(const std::filesystem::path& path, Caller caller) const {
  Blame(caller, [&] {
    const std::string text =
        is_compiled() ? "" : Require(builder_).Whole().Print(/*with_locations=*/true);
    const std::string& bytes = is_compiled() ? evaluator_->bytes() : text;
    const auto write = [&](std::FILE* file) { std::fwrite(bytes.data(), 1, bytes.size(), file); };
    if (!ReplaceFile(path, write)) {
      Fail(absl::StrCat("cannot write '", path.native(),
                        "': ", std::generic_category().message(errno)),
           StatusCode::kUnavailable);
    }
  });
}

Program Program::Load(const std::filesystem::path& path, std::shared_ptr<const HostContext> host,
                      Caller caller) {
  onnx::ModelFile file = Blame(caller, [&] { return ReadFile(path); });
  host = OrSharedHost(std::move(host));
  Program program(host);
  try {
    std::unique_ptr<Ir> text;
    if (LooksCompiled(file.contents)) {
      program.evaluator_ = std::make_shared<Evaluator>(host, std::move(file.contents));
    } else if (onnx::IsModelFile(file.name, file.contents)) {
      text = std::make_unique<Ir>(std::move(file), onnx::ImportOptions());
    } else {
      text = std::make_unique<Ir>(file.name, file.contents);
    }
    program.builder_ = std::make_shared<Builder>(host, std::move(text));
  } catch (const StatusError& error) {
    Relocate(error, {path.native()});
  }
  return program;
}

std::string Program::Print(Caller caller) const {
  return Blame(caller, [&] {
    return is_compiled() ? Ir::PrintCompiled(evaluator_->bytes())
                         : Require(builder_).Draft().Print(/*with_locations=*/false);
  });
}

std::ostream& operator<<(std::ostream& out, const Program& program) {
  return out << program.Print();
}

}  // namespace weft::graph
