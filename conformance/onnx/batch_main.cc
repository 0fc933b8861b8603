// Runs many commands of `weft` in one process, as starting it takes longer than a node test does.
// Each line of standard input holds a command's words, parted by tabs. Its output is followed by a
// line of a form feed and its exit status.
#include <unistd.h>

#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "weft/tools/cli/command_line.h"

int main() {
  constexpr unsigned kSecondsForEach = 60;
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::string> words = absl::StrSplit(line, '\t');
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    alarm(kSecondsForEach);
    const int status = weft::tools::WeftMain(static_cast<int>(pointers.size()), pointers.data());
    alarm(0);
    std::cout << "\n\f" << status << '\n' << std::flush;
  }
}
