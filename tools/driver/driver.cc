#include "weft/tools/driver/driver.h"

#include <cstdio>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/expected_errors.h"
#include "weft/executor/format/reader.h"
#include "weft/executor/format/writer.h"
#include "weft/plugin_loader.h"
#include "weft/tools/common/files.h"
#include "weft/tools/common/loading.h"
#include "weft/tools/common/tool_main.h"
#include "weft/tools/driver/function_runner.h"

namespace weft::tools {
namespace {

constexpr std::string_view kBadHeader = "invalid BEF file header detected";
constexpr std::string_view kMissingNative = "unable to find native function in global registry";

// TFRT flushes each line, and its tests rely on how stdout and stderr then interleave.
void FlushEachLine() { std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ); }

// An error that is printed as TFRT words it, after the program's name.
struct StartUpError {
  std::string message;
};

std::unique_ptr<HostContext> MakeHost(const DriverOptions& options,
                                      const DriverAllocator& allocator, ExpectedErrors& expected) {
  const std::string refusal = "couldn't create work queue type " + options.work_queue_type;
  std::optional<HostOptions> host_options = ParseWorkQueueType(options.work_queue_type);
  if (!host_options) throw StartUpError{refusal};
  host_options->allocator = allocator.allocator();
  host_options->on_diagnostic = [&expected](const Status& error) { expected.Report(error); };

  std::unique_ptr<HostContext> host;
  try {
    host = std::make_unique<HostContext>(*host_options);
  } catch (const StatusError& error) {
    throw StartUpError{refusal + ": " + error.what()};
  }
  Print(absl::StrCat("Choosing ", DescribeWorkQueue(*host_options, *host), " work queue.\n"));
  return host;
}

void LoadLibraries(const HostContext& host, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (const Status status = LoadSharedLibrary(host, path); !status.ok()) {
      throw StartUpError{"couldn't load library " + status.ToString()};
    }
  }
}

// Whether the input does not even begin like MLIR.
bool IsAtTheStart(const Status& error) {
  const Location place = error.location().value_or(Location());
  return place.line <= 1 && place.column <= 1;
}

// TFRT knows a position only for a plain location, so no other may match an expected-error comment.
Result<Program> LoadWithPlainPositions(const HostContext& host, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  WEFT_ASSIGN_OR_RETURN(ProgramDef def, ReadProgram(*owner, owner));
  const auto forget = [](LocationDef& location) {
    if (!location.is_plain) location = {.debug_name = location.debug_name};
  };
  for (FunctionDef& function : def.functions) {
    forget(function.location);
    forget(function.return_location);
    for (OpDef& op : function.ops) forget(op.location);
  }
  WEFT_ASSIGN_OR_RETURN(bytes, WriteProgram(def));
  return Program::Load(host, std::move(bytes));
}

// TFRT stops at the first unknown kernel, so its tests expect no error for the others. Only then
// does it look for native functions, and it says neither which is missing nor where.
void ReportLoadErrors(const Status& errors, ExpectedErrors& expected) {
  bool had_unknown_kernel = false;
  bool lacks_native = false;
  for (Status error = errors; !error.ok(); error = error.next()) {
    const bool is_unknown_kernel = error.message().starts_with("unknown kernel name");
    if (error.message().starts_with(kMissingNative)) {
      lacks_native = true;
    } else if (!is_unknown_kernel || !std::exchange(had_unknown_kernel, true)) {
      expected.Report(error);
    }
  }
  if (lacks_native && !had_unknown_kernel) {
    expected.Report({StatusCode::kNotFound,
                     absl::StrCat("invalid FunctionIndex section in BEF file: ", kMissingNative)});
  }
}

std::vector<Function> SelectFunctions(const Program& program, const DriverOptions& options) {
  std::vector<Function> selected;
  if (options.functions.empty()) selected = program.functions();
  for (const std::string& name : options.functions) {
    Result<Function> function = program.Find(name);
    if (!function.ok()) throw StartUpError{"couldn't find function " + name};
    selected.push_back(*std::move(function));
  }
  if (Result<Function> init = program.Find(options.init_function); init.ok()) {
    std::erase_if(selected, [&](const Function& other) { return other.name() == init->name(); });
    selected.insert(selected.begin(), *std::move(init));
  }
  return selected;
}

Status LoadAndRun(const DriverOptions& options, const DriverAllocator& allocator,
                  ExpectedErrors& expected, ErrorPrinter& errors) {
  WEFT_ASSIGN_OR_RETURN(InputFile input, ReadInput(options.input));
  Print(absl::StrCat("Choosing ", allocator.description(), ".\n"));
  const std::unique_ptr<HostContext> host = MakeHost(options, allocator, expected);
  WEFT_RETURN_IF_ERROR(RegisterBuiltInKernels(*host));
  LoadLibraries(*host, options.shared_libs);

  if (options.input == "-") expected.AddSource(input.name, input.contents);
  Result<std::string> bytes = CompileIfText(std::move(input), errors);
  if (!bytes.ok()) {
    if (IsAtTheStart(bytes.status())) expected.Report({StatusCode::kDataLoss, kBadHeader});
    return bytes.status();
  }
  const Result<Program> program = LoadWithPlainPositions(*host, *std::move(bytes));
  if (!program.ok()) {
    ReportLoadErrors(program.status(), expected);
    return {};
  }
  return RunFunctions(*host, SelectFunctions(*program, options),
                      {.error_codes = options.print_error_code});
}

Status RunStandardInput(ErrorPrinter& errors) {
  const HostContext host({.single_threaded_queue = true, .on_diagnostic = [](const Status&) {}});
  WEFT_RETURN_IF_ERROR(RegisterBuiltInKernels(host));
  WEFT_ASSIGN_OR_RETURN(const Program program, LoadProgram(host, "-", errors));
  return RunFunctions(host, program.functions(), {.only_i32_as_number = true});
}

}  // namespace

int RunDriver(const DriverOptions& options) {
  FlushEachLine();
  ErrorPrinter errors(options.tool);
  bool passed = false;
  const int exit_status = RunTool(errors, [&]() -> Status {
    const DriverAllocator allocator(options.allocator_type);
    ExpectedErrors expected;
    try {
      WEFT_RETURN_IF_ERROR(LoadAndRun(options, allocator, expected, errors));
    } catch (const StartUpError& error) {
      std::fprintf(stderr, "%s: %s\n", options.tool.c_str(), error.message.c_str());
      return {};
    }
    const bool as_expected = expected.Verify();
    passed = allocator.Finish() && as_expected;
    return {};
  });
  return passed ? exit_status : kExitFailure;
}

int CodeSizeTestDriverMain() {
  FlushEachLine();
  ErrorPrinter errors("code_size_test_driver");
  return RunTool(errors, [&] { return RunStandardInput(errors); });
}

}  // namespace weft::tools
