// TfIdfVectorizer, on integers. All the n-grams of the input walk a trie of the pool at once.
#include <algorithm>
#include <map>
#include "absl/strings/str_cat.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// Each skip and each length has ops of its own.
constexpr int64_t kMostPasses = 1024;

// A state is the number of the edge that leads to it. The root is -1, and the count of the edges is
// a state from which none leads.
struct Trie {
  // `token` is a position in the pool, or its size for a token that is not there.
  template <typename State>
  State Edge(State state, State token) const {
    return state * (pool_size + 1) + token;
  }

  int64_t pool_size;
  int64_t depth = 0;
  Integers edges;
  Integers columns;  // By state: where its n-gram is counted, or the spare column.
};

Trie MakeTrie(const Node& n, const Integers& pool, const Integers& columns, int64_t spare) {
  Trie trie = {std::ssize(pool)};
  std::map<int64_t, int64_t> token_of;
  for (int64_t i = 0; i < trie.pool_size; ++i) token_of[pool[i]] = i;
  std::map<int64_t, int64_t> state_of_edge;
  Integers starts = n.Ints("ngram_counts");
  starts.push_back(trie.pool_size);
  if (starts[0] < 0 || !std::ranges::is_sorted(starts))
    Refuse("'ngram_counts' does not fit the pool");

  size_t gram = 0;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    for (int64_t at = starts[length - 1]; at + length <= starts[length]; at += length) {
      int64_t state = -1;
      for (const int64_t item : std::span(pool).subspan(at, length)) {
        const auto [entry, is_new] =
            state_of_edge.emplace(trie.Edge(state, token_of[item]), trie.edges.size());
        if (is_new) trie.edges.push_back(entry->first);
        state = entry->second;
      }
      if (gram == columns.size()) Refuse("'ngram_indexes' has too few elements for the pool");
      trie.columns.resize(trie.edges.size(), spare);
      trie.columns[state] = columns[gram++];
      trie.depth = length;
    }
  }
  trie.columns.push_back(spare);
  return trie;
}

Values TfIdfVectorizer(Node& n) {
  if (n.Has("pool_strings")) Refuse("strings are not supported");
  const Value input = n.input(0);
  const Value rows = input.rank() == 1 ? Unsqueeze(n, input, {0}) : input;
  CheckRank(rows, 2, "X");
  const Integers pool = n.Ints("pool_int64s");
  const Integers columns = n.Ints("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0 || std::ranges::max(columns) >= INT32_MAX)
    Refuse("'ngram_indexes' must hold columns from 0 to 2^31 - 2");
  const int64_t width = std::ranges::max(columns) + 1;
  const Trie trie = MakeTrie(n, pool, columns, width);
  const int64_t longest = std::min(n.Int("max_gram_length"), trie.depth);
  const int64_t most_skipped = longest > 1 ? n.Int("max_skip_count") : 0;
  if (most_skipped < 0 || most_skipped >= kMostPasses / std::max<int64_t>(longest, 1))
    Refuse(absl::StrCat("there may be at most ", kMostPasses, " pairs of a skip and a length"));

  const Value tokens = FindKeys(n, rows.Cast(kI64), n.Constant(kI64, pool));
  const Value edges = n.Constant(kI64, trie.edges);
  Values counted = {Slice(n, tokens, 1, 0, 0)};
  for (int64_t stride = 1; stride <= most_skipped + 1; ++stride) {
    Value states = n.Constant(kI64, -1);
    for (int64_t length = 1; length <= longest; ++length) {
      if (length > 1) states = Slice(n, states, 1, 0, -stride);
      const Value last_tokens = Slice(n, tokens, 1, (length - 1) * stride, tokens.Extent(1));
      states = FindKeys(n, trie.Edge(states, last_tokens), edges);
      if (length >= n.Int("min_gram_length") && (length > 1 || stride == 1))
        counted.push_back(states);
    }
  }
  const Value places = Gather(n, n.Constant(kI64, trie.columns), Concat(n, counted, 1));
  Value result = n.Emit(
      kScatterElements,
      {Fill(n, kF32, 0, {rows.Extent(0), width + 1}), places, Fill(n, kF32, 1, {places.Shape()})},
      {{"axis", 1}, {"reduction", "add"}});
  result = Slice(n, result, 1, 0, width);

  const std::string mode = Choice(n, "mode", {"TF", "IDF", "TFIDF"});
  if (mode == "IDF") result = Min(result, 1);
  if (mode != "TF" && n.Has("weights")) {
    const Value weights =
        CheckShape(n, n.Constant(kF32, n.Floats("weights")), {columns.size()}, "weights");
    result = result * n.Emit(kScatterElements,
                             {Fill(n, kF32, 0, {width}), n.Constant(kI64, columns), weights});
  }
  return {input.rank() == 1 ? Squeeze(n, result, {0}) : result};
}

}  // namespace

void AddNGrams(Lowerings& lowerings) { lowerings.Add("TfIdfVectorizer", TfIdfVectorizer); }

}  // namespace weft::onnx
