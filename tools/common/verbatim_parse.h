// Gives options their values exactly as they were typed.
#ifndef WEFT_TOOLS_COMMON_VERBATIM_PARSE_H_
#define WEFT_TOOLS_COMMON_VERBATIM_PARSE_H_

#include <CLI/App.hpp>
#include <string>
#include <utility>
#include <vector>

namespace weft::tools {

// `word` without the NUL that ParseVerbatim may have added.
inline std::string WithoutGuard(const std::string& word) { return word.substr(0, word.find('\0')); }

inline void DropGuards(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) option->transform(WithoutGuard);
  for (CLI::App* command : app.get_subcommands({})) DropGuards(*command);
}

// Use it in place of app.parse(). CLI11 reads "[[aa]]" as "[a]" and "[a,b]" as a list, gives
// "--name=" the next word, and ends a subcommand at "++"; none of that can be turned off. So such a
// word goes through it with a NUL at its end, which no real word has.
inline void ParseVerbatim(CLI::App& app, int argc, const char* const* argv) {
  std::vector<std::string> last_first;
  for (int i = argc - 1; i > 0; --i) {
    std::string& word = last_first.emplace_back(argv[i]);
    if (word.ends_with(']') || word.ends_with('=') || word == "++") word += '\0';
  }
  DropGuards(app);
  app.parse(std::move(last_first));
}

}  // namespace weft::tools

#endif  // WEFT_TOOLS_COMMON_VERBATIM_PARSE_H_
