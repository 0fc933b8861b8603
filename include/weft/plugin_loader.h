// Loads libraries of kernels that were built with weft/plugin.h.
#ifndef WEFT_PLUGIN_LOADER_H_
#define WEFT_PLUGIN_LOADER_H_

#include <filesystem>
#include <string>

#include "weft/abi.h"
#include "weft/host_context.h"
#include "weft/status.h"

namespace weft {

// Adds the kernels of the plugin in the file `path` to `host`. If the plugin was built for another
// version, fails to register, or uses a name that is taken, none is added. The error's message
// starts with the path. A plugin is code, so load only one that you trust; it is never unloaded.
WEFT_EXPORT Status LoadPlugin(const HostContext& host, const std::filesystem::path& path);

// The same, but a `name` that is no file is looked up as by dlopen(), and the library need not be a
// plugin: one that is not makes its symbols available to the libraries loaded after it.
WEFT_EXPORT Status LoadSharedLibrary(const HostContext& host, const std::string& name);

}  // namespace weft

#endif  // WEFT_PLUGIN_LOADER_H_
