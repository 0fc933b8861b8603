// Checks a run's diagnostics against the `// expected-error {{text}}` comments of its source.
#ifndef WEFT_COMPILER_EXPECTED_ERRORS_H_
#define WEFT_COMPILER_EXPECTED_ERRORS_H_

#include <memory>

#include "weft/status.h"

namespace weft {

// A source file is read when a diagnostic first points into it. Mismatches are printed on stderr.
//
// Thread safety: every method may be called from any thread.
class ExpectedErrors {
 public:
  ExpectedErrors();
  ~ExpectedErrors();

  // Makes `contents` the text of the file `name`, which may not be readable again, such as stdin.
  void AddSource(std::string_view name, std::string_view contents);

  // Looks for a comment that matches "runtime error: " and the message of `error`. The errors
  // behind it are left out.
  void Report(const Status& error);

  // Whether each error was expected, and each expected one was reported. Call it once, at the end.
  bool Verify();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft

#endif  // WEFT_COMPILER_EXPECTED_ERRORS_H_
