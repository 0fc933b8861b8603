#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "weft/tools/common/tool_main.h"
#include "weft/tools/common/verbatim_parse.h"
#include "weft/tools/driver/driver.h"

namespace weft::tools {
namespace {

// TFRT's flags take one dash or two.
std::string Spellings(const std::string& name) { return "-" + name + ",--" + name; }

void AddList(CLI::App& app, const std::string& name, std::vector<std::string>& values,
             const std::string& description) {
  app.add_option(Spellings(name), values, description)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
}

}  // namespace

int BefExecutorMain(int argc, char** argv) {
  DriverOptions options{.tool = argv[0]};
  const std::map<std::string, AllocatorType> allocators = {
      {"leak_check_allocator", AllocatorType::kLeakCheck},
      {"malloc", AllocatorType::kMalloc},
      {"profiled_allocator", AllocatorType::kProfiled},
      {"test_fixed_size_1k", AllocatorType::kFixedSize}};
  std::string allocator = "leak_check_allocator";
  std::string tracing_level = "default";

  CLI::App app("Runs every function of a program that has no arguments, as TFRT's driver does.");
  app.allow_non_standard_option_names();
  app.set_help_flag(Spellings("help"), "Print this help message and exit");
  app.option_defaults()->always_capture_default();
  app.add_option("input", options.input, "MLIR, a compiled file, or - for standard input");
  app.add_option(Spellings("test_init_function"), options.init_function, "A function to run first");
  app.add_option(Spellings("work_queue_type"), options.work_queue_type,
                 "s, mstd, mstd:THREADS or mstd:THREADS,BLOCKING_THREADS");
  app.add_option(Spellings("host_allocator_type"), allocator, "Where kernels get their buffers")
      ->check(CLI::IsMember(allocators));
  app.add_option(Spellings("tracing_level"), tracing_level, "Accepted, and has no effect")
      ->check(CLI::IsMember({"default", "verbose", "debug"}));
  app.option_defaults()->always_capture_default(false);
  AddList(app, "functions", options.functions, "The functions to run, in order (default: all)");
  AddList(app, "shared_libs", options.shared_libs, "Libraries of kernels to load");
  app.add_flag(Spellings("print_error_code"), options.print_error_code,
               "Print the code of each failed result");
  app.add_flag(Spellings("enable_tracing"), "Accepted, and has no effect: use weft run --trace");

  try {
    ParseVerbatim(app, argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitFailure;
  }
  options.allocator_type = allocators.at(allocator);
  return RunDriver(options);
}

}  // namespace weft::tools
