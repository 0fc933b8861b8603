#ifndef WEFT_CPP_TESTS_GRAPH_REFUSALS_H_
#define WEFT_CPP_TESTS_GRAPH_REFUSALS_H_

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>

#include "weft/status.h"

namespace weft {

// What `call` throws, with its location; empty if it throws nothing.
inline std::string ErrorOf(const std::function<void()>& call) {
  try {
    call();
  } catch (const StatusError& error) {
    return error.what();
  }
  return "";
}

inline testing::AssertionResult Contains(std::string_view text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string_view::npos) << "in: " << text;
}

#define EXPECT_REFUSED(statement, part) EXPECT_TRUE(Contains(ErrorOf([&] { statement; }), part))

}  // namespace weft

#endif  // WEFT_CPP_TESTS_GRAPH_REFUSALS_H_
