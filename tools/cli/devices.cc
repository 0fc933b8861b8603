#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/gpu.h"
#include "weft/host_context.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/common/files.h"
#include "weft/tools/common/text.h"
#include "weft/tools/report/json.h"

namespace weft::tools {
namespace {

using Gpus = Result<std::vector<gpu::DeviceInfo>>;

std::string AsText(int threads, const Gpus& gpus) {
  std::string text = absl::StrCat("CPU: ", Plural(threads, "thread"), "\n");
  if (!gpus.ok()) return absl::StrCat(text, "no GPU: ", gpus.status().message(), "\n");
  int number = 0;
  for (const gpu::DeviceInfo& gpu : *gpus) {
    absl::StrAppend(&text, "GPU ", number++, ": ", gpu.name, ", sm_", gpu.architecture, ", ",
                    Plural(gpu.multiprocessors, "multiprocessor"), ", ", gpu.memory_bytes >> 20,
                    " MiB\n");
  }
  return text;
}

void WriteMembers(int threads, const Gpus& gpus, JsonWriter& json) {
  json.attributeObject("cpu", [&] { json.attribute("threads", threads); });
  json.attributeArray("gpus", [&] {
    if (!gpus.ok()) return;
    for (const gpu::DeviceInfo& gpu : *gpus) {
      json.object([&] {
        json.attribute("name", JsonText(gpu.name));
        json.attribute("architecture", gpu.architecture);
        json.attribute("multiprocessors", gpu.multiprocessors);
        json.attribute("memory_bytes", gpu.memory_bytes);
      });
    }
  });
  json.attribute("why_no_gpu", gpus.ok() ? nullptr : JsonText(gpus.status().message()));
}

}  // namespace

Status ListDevices(const DevicesOptions& options, ErrorPrinter& /*errors*/) {
  const int threads = HostContext().threads();
  const Gpus gpus = gpu::ListDevices();
  if (options.json) {
    WriteJsonObject(&Print, [&](JsonWriter& json) { WriteMembers(threads, gpus, json); });
  } else {
    Print(Printable(AsText(threads, gpus)));
  }
  return {};
}

}  // namespace weft::tools
