#include "weft/plugin_loader.h"

#include <dlfcn.h>

#include <cstdint>
#include <fstream>
#include <mutex>
#include <string_view>
#include <system_error>
#include <vector>

#include "weft/host_context/elf_check.h"
#include "weft/plugin.h"

namespace weft {
namespace {

enum class IfNotPlugin : uint8_t { kFail, kShareSymbols };

Status CheckVersion(const WeftPlugin& plugin) {
  const auto mismatch = [](const std::string& how) {
    return Status(StatusCode::kFailedPrecondition,
                  "the plugin was built for " + how + "; build it again with this weft's headers");
  };
  if (plugin.abi_version != WEFT_ABI_VERSION) {
    return mismatch("version " + std::to_string(plugin.abi_version) +
                    " of the kernel ABI, but this weft has version " +
                    std::to_string(WEFT_ABI_VERSION));
  }
  if (plugin.struct_size < sizeof(WeftPlugin) || plugin.register_kernels == nullptr) {
    return {StatusCode::kInvalidArgument, "its weft_plugin table is incomplete"};
  }
  if (plugin.api_size > sizeof(WeftApi)) return mismatch("a later version of weft");
  return {};
}

// The plugin registers with a host of its own, so that `host` is left alone if it fails.
Status AddKernels(const HostContext& host, const WeftPlugin& plugin) {
  WEFT_RETURN_IF_ERROR(CheckVersion(plugin));
  const HostContext staging({.single_threaded_queue = true});
  WEFT_RETURN_IF_ERROR(
      Status::Adopt(plugin.register_kernels(&weft_api, staging.kernels().handle())));

  const std::vector<const WeftKernel*> kernels = staging.ListKernels();
  std::string taken;
  for (const WeftKernel* kernel : kernels) {
    if (host.FindKernel(kernel->name) == nullptr) continue;
    taken.append(taken.empty() ? "'" : ", '").append(kernel->name).append("'");
  }
  if (!taken.empty()) {
    return {StatusCode::kAlreadyExists, "duplicate kernel name, already registered: " + taken};
  }
  // Its types must agree with the host's, which a trial on the staging host finds out.
  for (const WeftKernel* kernel : host.ListKernels())
    WEFT_RETURN_IF_ERROR(staging.kernels().Add(*kernel));
  for (const WeftKernel* kernel : kernels) WEFT_RETURN_IF_ERROR(host.kernels().Add(*kernel));
  return {};
}

Result<void*> Open(const std::string& name, int scope) {
  if (void* library = dlopen(name.c_str(), RTLD_NOW | scope)) return library;
  std::string_view reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
  if (reason.starts_with(name + ": ")) reason.remove_prefix(name.size() + 2);
  return Status(StatusCode::kInvalidArgument, reason);
}

// A library that was cut short would kill dlopen() with SIGBUS. It describes other faults itself.
Status CheckSegmentsFit(const std::filesystem::path& path) {
  std::error_code not_a_file;
  const uint64_t size = std::filesystem::file_size(path, not_a_file);
  if (not_a_file) return {};
  std::ifstream file(path, std::ios::binary);
  return CheckElfFits(file, size, ElfParts::kSegments);
}

Status Load(const HostContext& host, const std::string& name, IfNotPlugin otherwise) {
  // dlopen() would take the empty name to mean the program itself.
  if (name.empty()) return {StatusCode::kInvalidArgument, "the library's name is empty"};
  WEFT_RETURN_IF_ERROR(CheckSegmentsFit(name));
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // Local, so that two plugins may have functions of the same name.
  WEFT_ASSIGN_OR_RETURN(void* library, Open(name, RTLD_LOCAL));
  if (const void* plugin = dlsym(library, "weft_plugin")) {
    return AddKernels(host, *static_cast<const WeftPlugin*>(plugin));
  }
  if (dlsym(library, "RegisterKernels") != nullptr) {
    return {StatusCode::kFailedPrecondition,
            "it has TFRT's entry point, RegisterKernels, but not weft's; build it against "
            "weft/plugin.h and name that function in WEFT_PLUGIN"};
  }
  if (otherwise == IfNotPlugin::kShareSymbols) return Open(name, RTLD_GLOBAL).status();
  return {StatusCode::kNotFound, "not a weft plugin: its source must use WEFT_PLUGIN"};
}

Status About(const std::string& name, const Status& status) {
  return {status.code(), name + ": " + std::string(status.message())};
}

// dlopen() would search for a name without a slash.
std::filesystem::path WithFolder(const std::filesystem::path& path) {
  return path.empty() || path.has_parent_path() ? path : "." / path;
}

}  // namespace

Status LoadPlugin(const HostContext& host, const std::filesystem::path& path) {
  return About(path, Load(host, WithFolder(path), IfNotPlugin::kFail));
}

Status LoadSharedLibrary(const HostContext& host, const std::string& name) {
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(name, ignored);
  return About(name,
               Load(host, is_file ? WithFolder(name).string() : name, IfNotPlugin::kShareSymbols));
}

}  // namespace weft
