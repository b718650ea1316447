#include "graph/transformer/positions.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "graph/layers/arguments.h"
#include "graph/limits.h"
#include "graph/ops/composed.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"
#include "graph/portable_math.h"

namespace wafersim {
namespace {

using ops::Value;

/// Of a whole number or a half.
Value floor_of_halves(const Value& x) { return nearest_whole(x - 0.25); }

/// How much of each pair's frequency stays as it is, before that is clipped to a share.
Value kept_by_yarn(const Rotary& rotary, const Rotary::Band& band, const Value& pair) {
  const auto dims = static_cast<double>(rotary.dims);
  const auto pair_that_makes = [&](double turns) {
    const double frequency = 2 * std::numbers::pi * turns / band.positions;
    return -dims * logarithm(frequency) / (2 * logarithm(rotary.base));
  };
  const double first = std::max(std::floor(pair_that_makes(band.fast)), 0.0);
  const double last = std::min(std::ceil(pair_that_makes(band.slow)), dims - 1);
  return 1 - (pair - first) / (last == first ? 0.001 : last - first);
}

/// In turns from one token to the next.
Value frequency_of(const Rotary& rotary, const Value& pair) {
  const double decay = -2 * logarithm(rotary.base) / static_cast<double>(rotary.dims);
  const Value plain = exp(pair * decay) * (std::numbers::inv_pi / 2);
  if (!rotary.band) return rotary.factor == 1 ? plain : plain / rotary.factor;
  const auto [positions, slow, fast, yarn] = *rotary.band;
  const Value unclipped =
      yarn ? kept_by_yarn(rotary, *rotary.band, pair) : (plain * positions - slow) / (fast - slow);
  const Value kept = minimum(maximum(unclipped, 0), 1);
  return plain * (kept + (1 - kept) / rotary.factor);
}

Rotary::Band read_band(Section& arguments, const Setting& positions) {
  Rotary::Band band{.positions = static_cast<double>(positions.integer(1, kMaxUnits))};
  band.yarn = arguments.boolean("yarn", false);
  band.slow = arguments.number("low_freq_factor", band.slow, band.yarn ? 1e-6 : 0, kLargestFloat);
  band.fast = arguments.number("high_freq_factor", band.yarn ? 32 : band.fast, 0, kLargestFloat);
  if (band.fast <= band.slow) {
    arguments.setting().refuse("high_freq_factor is not above low_freq_factor",
                               "give both, such as 1 and 4");
  }
  return band;
}

/// The arguments under a key that may also be `true`; nothing if it is `false`.
std::optional<Section> arguments_if_on(Section& owner, std::string_view key, bool by_default) {
  const auto given = owner.find(key);
  if (given && given->is_map()) return Section(*given);
  return owner.boolean(key, by_default) ? std::optional(Section(Setting())) : std::nullopt;
}

}  // namespace

std::optional<Rotary> read_rotary(Section& owner, int64_t depth, std::optional<Rotary> usual) {
  auto arguments = arguments_if_on(owner, "rotary", usual.has_value());
  if (!arguments) return std::nullopt;
  Rotary rotary = usual.value_or(Rotary{});
  rotary.dims =
      arguments->integer("dims", rotary.dims > 0 ? std::min(rotary.dims, depth) : depth, 1, depth);
  rotary.base = arguments->number("base", rotary.base, 1, kLargestFloat);
  rotary.interleaved = arguments->boolean("interleaved", rotary.interleaved);
  rotary.factor = arguments->number("factor", rotary.factor, 1, kLargestFloat);
  if (const auto positions = arguments->find("original_positions")) {
    rotary.band = read_band(*arguments, *positions);
  }
  arguments->finish();
  if (rotary.dims % 2 == 1) {
    refuse_at(owner, "rotary",
              fmt::format("rotary positions turn pairs, and {} is odd", rotary.dims),
              "make the size of a head even, or give rotary an even `dims`");
  }
  return rotary;
}

Rotation::Rotation(const Rotary& rotary, const Value& like)
    : distance_(rotary.interleaved ? 1 : rotary.dims / 2) {
  const Shape table{like.shape[1], like.shape.back()};
  const auto dims = static_cast<double>(rotary.dims);
  const Value element = index(*like.builder, table, 1);
  Value pair;
  Value is_first;
  if (rotary.interleaved) {
    pair = floor_of_halves(element * 0.5);
    is_first = equal(element, pair * 2);
  } else {
    is_first = less(element, dims / 2);
    pair = select(is_first, element, element - dims / 2);
  }
  const Value frequency = select(less(element, dims), frequency_of(rotary, pair), 0);
  const Value turns = index(*like.builder, table, 0) * select(is_first, -frequency, frequency);
  is_first_ = cast(is_first, like.format());
  cosine_ = cast(cosine_of_turns(turns), like.format());
  sine_ = cast(cosine_of_turns(turns - 0.25), like.format());
}

Value Rotation::operator()(const Value& x) const {
  return with_gradient(x, turn(x, false),
                       [*this](const Value& g) { return turn(stored(g), true); });
}

Value Rotation::turn(const Value& x, bool backwards) const {
  const int last = x.rank() - 1;
  const auto over_x = [&](const Value& table) { return spread(table, x.shape, {1, last}); };
  const auto shifted = [&](int64_t by) { return slice(x, last, by, x.shape.back()); };
  const Value partner = select(over_x(is_first_), shifted(distance_), shifted(-distance_));
  const Value across = partner * over_x(sine_);
  const Value along = x * over_x(cosine_);
  return backwards ? along - across : along + across;
}

Value sinusoids(const Value& like) {
  const Shape table{like.shape[1], like.shape.back()};
  const Value element = index(*like.builder, table, 1);
  const Value pair = floor_of_halves(element * 0.5);
  const Value turns = index(*like.builder, table, 0) * frequency_of({.dims = table[1]}, pair);
  const Value is_sine = equal(element, pair * 2);
  return cast(cosine_of_turns(turns - is_sine * 0.25), like.format());
}

Value query_places(const Value& scores, int64_t first) {
  return first == 0 ? index(scores, 1) : index(scores, 1) + static_cast<double>(first);
}

Value alibi_scores(const Value& like, int64_t first_query) {
  const int last = like.rank() - 1;
  const bool grouped = last == 4;
  const int64_t members = like.shape[last - 1];
  const Value member = index(like, last - 1);
  const Value head = grouped ? index(like, 2) * static_cast<double>(members) + member : member;
  // The slopes fall evenly to 2^-8 over a power of two of heads. Any others lie between those.
  const auto heads = static_cast<uint64_t>(grouped ? like.shape[2] * members : members);
  const auto even = static_cast<double>(std::bit_floor(heads));
  const Value step = select(less(head, even), head + 1, head - (even - 0.5));
  const Value slope = exp(step * (-8 * std::numbers::ln2 / even));
  return cast(-slope * abs(query_places(like, first_query) - index(like, last)), like.format());
}

std::optional<RelativePositions> read_relative_positions(Section& owner, bool by_default) {
  auto arguments = arguments_if_on(owner, "relative_positions", by_default);
  if (!arguments) return std::nullopt;
  RelativePositions positions;
  positions.buckets = arguments->integer("buckets", positions.buckets, 4, kMaxUnits);
  positions.max_distance = arguments->integer("max_distance", positions.max_distance, 1, kMaxUnits);
  arguments->finish();
  if (positions.max_distance <= positions.buckets / 2) {
    arguments->setting().refuse(
        "max_distance is within the buckets that hold one distance each",
        fmt::format("raise it above {}, or use fewer buckets", positions.buckets / 2));
  }
  return positions;
}

Value relative_scores(const RelativePositions& positions, const Value& table, int64_t queries,
                      int64_t keys, bool causal) {
  const int64_t one_way = causal ? positions.buckets : positions.buckets / 2;
  const int64_t exact = one_way / 2;
  const auto near = static_cast<double>(exact);
  const auto all = static_cast<double>(one_way);
  const double slope = (all - near) / logarithm(static_cast<double>(positions.max_distance) / near);
  // A distance on a bucket's edge belongs to it, even if the logarithm comes out a little low.
  constexpr double kFloor = -0.5 + 1e-5;

  const Value query = index(*table.builder, {queries, keys}, 0);
  const Value behind = query - index(*table.builder, {queries, keys}, 1);
  const Value distance = causal ? maximum(behind, 0) : abs(behind);
  const Value wide = near + nearest_whole(log(maximum(distance / near, 1)) * slope + kFloor);
  Value bucket = select(less(distance, near), distance, minimum(wide, all - 1));
  if (!causal) bucket = select(less(behind, 0), bucket + all, bucket);

  const Shape space{queries, positions.buckets, table.shape[1], keys};
  return lookup(spread(bucket, space, {0, 3}), spread(table, space, {1, 2}), 1, {0, 2, 3});
}

}  // namespace wafersim
