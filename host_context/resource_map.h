#ifndef WEFT_HOST_CONTEXT_RESOURCE_MAP_H_
#define WEFT_HOST_CONTEXT_RESOURCE_MAP_H_

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weft/abi.h"
#include "weft/async_value.h"

namespace weft {

// Values by name. They are never replaced, and are destroyed newest first. Thread-safe.
class ResourceMap {
 public:
  ~ResourceMap() { Clear(); }

  // As WeftApi::resource. Other threads wait while `create` runs; it may use this map itself.
  WeftValue* Find(std::string_view name, WeftValue* (*create)(void*), void* argument);

  // No pointer from Find may be in use.
  void Clear();

 private:
  std::recursive_mutex mutex_;
  std::map<std::string, WeftValue*, std::less<>> by_name_;
  std::vector<AsyncValue> values_;
};

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_RESOURCE_MAP_H_
