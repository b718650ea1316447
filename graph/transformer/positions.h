#pragma once

#include <cstdint>
#include <optional>

#include "base/setting.h"
#include "graph/ops/builder.h"

/// How attention learns where its tokens are. The tables are made in the step, from indices.
namespace wafersim {

/// Turns pairs of a head's elements, each by its own frequency times the token's position.
struct Rotary {
  /// Only the slow frequencies are divided. With more than `fast` turns in so many `positions` a
  /// frequency stays, with fewer than `slow` it is divided, and between it is blended.
  struct Band {
    double positions = 0;
    double slow = 1;
    double fast = 4;
    bool yarn = false;  ///< The blend is even in the pair's number, and not, as Llama's, in turns.
  };

  int64_t dims = 0;  ///< So many of a head's first elements turn. In a default, 0 is all.
  double base = 10'000;
  bool interleaved = false;  ///< Pairs are neighbours, and not half of `dims` apart.
  double factor = 1;         ///< Divides the frequencies.
  std::optional<Band> band;
};

/// The key `rotary`, a boolean or a map, for heads of `depth` elements. What it leaves open, or all
/// if it is absent, is as in `usual`.
std::optional<Rotary> read_rotary(Section& owner, int64_t depth, std::optional<Rotary> usual = {});

/// The tables of a rotation, for tensors whose second axis is the tokens and whose last is a head.
class Rotation {
 public:
  Rotation(const Rotary& rotary, const ops::Value& like);

  ops::Value operator()(const ops::Value& x) const;

 private:
  ops::Value turn(const ops::Value& x, bool backwards) const;

  int64_t distance_;  ///< Between the elements of a pair.
  // Each is [tokens, depth].
  ops::Value is_first_;
  ops::Value cosine_;
  ops::Value sine_;  ///< Negated for the first of a pair.
};

/// The table [tokens, width] of Vaswani et al. (2017), for a tensor that ends in those axes.
ops::Value sinusoids(const ops::Value& like);

/// The place of each query, for scores whose second axis is the queries from the `first` on.
ops::Value query_places(const ops::Value& scores, int64_t first);

/// ALiBi (Press et al., 2022): each head lowers a score by its own multiple of the distance. `like`
/// is [batch, query, heads, key], where the heads may be two axes.
ops::Value alibi_scores(const ops::Value& like, int64_t first_query);

/// T5's: a learned score for each head and bucket of distances. Near buckets hold one distance
/// each, and the rest widen logarithmically up to `max_distance`.
struct RelativePositions {
  int64_t buckets = 32;
  int64_t max_distance = 128;
};

/// The key `relative_positions`, a boolean or a map.
std::optional<RelativePositions> read_relative_positions(Section& owner, bool by_default);

/// Scores [queries, heads, keys] from a table [buckets, heads]. Unless attention is causal, half of
/// the buckets are for later keys.
ops::Value relative_scores(const RelativePositions& positions, const ops::Value& table,
                           int64_t queries, int64_t keys, bool causal);

}  // namespace wafersim
