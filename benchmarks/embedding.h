#ifndef WEFT_BENCHMARKS_EMBEDDING_H_
#define WEFT_BENCHMARKS_EMBEDDING_H_

#include <string>

namespace weft::bench {

// Prints what calls from C++, a second thread, a plugin and tracing cost or gain. `plugin` is a
// build of add_plugin.cc.
void MeasureEmbedding(const std::string& plugin, int rounds);

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_EMBEDDING_H_
