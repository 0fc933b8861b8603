#ifndef WEFT_CPP_TESTS_GPU_FAKE_KERNELS_PATTERN_H_
#define WEFT_CPP_TESTS_GPU_FAKE_KERNELS_PATTERN_H_

#include <regex.h>

#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft::fake_cuda {

// A match and its groups. A group that took no part is empty.
using Match = std::array<std::string_view, 6>;

// All matches of a POSIX extended expression. Unlike <regex>, it takes no time to compile.
inline std::vector<Match> FindAll(const char* pattern, std::string_view text) {
  regex_t compiled;
  if (regcomp(&compiled, pattern, REG_EXTENDED) != 0) throw std::invalid_argument(pattern);
  // The sanitizers read up to a null character, whatever the range.
  const std::string terminated(text);
  std::vector<Match> matches;
  std::array<regmatch_t, Match().size()> groups = {};
  while (true) {
    groups[0] = {groups[0].rm_eo, static_cast<regoff_t>(text.size())};
    if (regexec(&compiled, terminated.c_str(), groups.size(), groups.data(), REG_STARTEND) != 0)
      break;
    Match& match = matches.emplace_back();
    for (size_t i = 0; const auto& [begin, end] : groups)
      match[i++] = begin < 0 ? "" : text.substr(begin, end - begin);
  }
  regfree(&compiled);
  return matches;
}

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_KERNELS_PATTERN_H_
