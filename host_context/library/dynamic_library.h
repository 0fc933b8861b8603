// Loads a library on first need: one that a machine may lack, or that is too large for start-up.
#ifndef WEFT_HOST_CONTEXT_LIBRARY_DYNAMIC_LIBRARY_H_
#define WEFT_HOST_CONTEXT_LIBRARY_DYNAMIC_LIBRARY_H_

#include <string>
#include <string_view>

#include "weft/status.h"

// For a list of functions: declares each as a member of a table, and sets it from `library`.
// A library's headers may define names as macros for their versioned symbols, which these follow.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEFT_DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
#define WEFT_FIND_FUNCTION(name) library.Find(WEFT_SYMBOL_OF(name), table.name);
#define WEFT_SYMBOL_OF(name) #name

namespace weft {

// It is never unloaded. Both methods throw StatusError.
class DynamicLibrary {
 public:
  // Looks where the dynamic linker does. `what` starts each message: "the CUDA driver".
  // `needed` names the release that has every symbol: "CUDA 13".
  DynamicLibrary(const char* file, std::string_view what, std::string_view needed);

  template <typename Function>
  void Find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(Address(symbol));
  }

 private:
  void* Address(const char* symbol) const;

  std::string what_;
  std::string needed_;
  void* handle_;
};

// What `load` returned on the first call, or else throws what it threw. It is never destroyed,
// since threads may use it while the process exits.
template <auto kLoad>
auto& LoadOnce() {
  using Loaded = Result<decltype(kLoad())>;
  static Loaded& loaded = *new Loaded([]() -> Loaded {
    try {
      return kLoad();
    } catch (const StatusError& error) {
      return error.status();
    }
  }());
  return *loaded;
}

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_LIBRARY_DYNAMIC_LIBRARY_H_
