// TFRT's test drivers, over weft's runtime: see docs/migrating-from-tfrt.md.
#ifndef WEFT_TOOLS_DRIVER_DRIVER_H_
#define WEFT_TOOLS_DRIVER_DRIVER_H_

#include <string>
#include <vector>

#include "weft/tools/driver/host_choices.h"

namespace weft::tools {

struct DriverOptions {
  std::string tool;  // Opens the start-up errors.
  std::string input = "-";
  std::vector<std::string> functions;
  std::string init_function;
  std::string work_queue_type = "s";
  AllocatorType allocator_type = AllocatorType::kLeakCheck;
  bool print_error_code = false;
  std::vector<std::string> shared_libs;
};

// These return the exit status.
int RunDriver(const DriverOptions& options);
int BefExecutorMain(int argc, char** argv);
int CodeSizeTestDriverMain();

}  // namespace weft::tools

#endif  // WEFT_TOOLS_DRIVER_DRIVER_H_
