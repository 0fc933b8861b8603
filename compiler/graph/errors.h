// The builder's parts throw errors with no place, and its public functions add their caller's.
#ifndef WEFT_COMPILER_GRAPH_ERRORS_H_
#define WEFT_COMPILER_GRAPH_ERRORS_H_

#include <string_view>

#include "weft/graph_values.h"
#include "weft/status.h"

namespace weft::graph {

inline Location LocationOf(const Caller& caller) {
  return {caller.file_name(), caller.line(), caller.column()};
}

[[noreturn, gnu::cold]] inline void Fail(std::string_view message,
                                         StatusCode code = StatusCode::kInvalidArgument) {
  throw StatusError({code, message});
}

using internal::ThrowIfError;

// Throws `error` again, located at `place` unless it names a place of its own.
[[noreturn, gnu::cold]] inline void Relocate(const StatusError& error, const Location& place) {
  const Status status = error.status();
  throw StatusError(status.location().value_or(Location()).file.empty() ? status.At(place)
                                                                        : status);
}

// Returns `body()`, whose errors are the caller's.
template <typename Body>
auto Blame(const Caller& caller, Body body) {
  try {
    return body();
  } catch (const StatusError& error) {
    Relocate(error, LocationOf(caller));
  }
}

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_ERRORS_H_
