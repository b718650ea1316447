#include "sim/values/sum_order.h"

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace wafersim {
namespace {

/// Narrows a box to one of the pieces that a cut makes of it.
void narrow(Box& box, const SumCut& cut, int64_t piece) {
  box.origin[cut.axis] += piece * cut.size;
  box.extent[cut.axis] = std::min(cut.size, box.extent[cut.axis] - piece * cut.size);
}

std::vector<Box> blocks_of(const Box& box, const SumLevel& level) {
  std::vector<Box> blocks{box};
  for (const SumCut& cut : level.cuts) {
    std::vector<Box> pieces;
    for (const Box& block : blocks) {
      for (int64_t piece = 0; piece < ceil_div(block.extent[cut.axis], cut.size); ++piece) {
        narrow(pieces.emplace_back(block), cut, piece);
      }
    }
    blocks = std::move(pieces);
  }
  return blocks;
}

/// How many chains take in a sum once this block is done.
int joins_after(int64_t block, int64_t blocks, int group) {
  const int64_t links = group > 1 ? group : blocks;
  int joins = 0;
  for (; blocks > 1; block /= links, blocks = ceil_div(blocks, links)) {
    if (block % links > 0) ++joins;
    const bool ends_chain = (block + 1) % links == 0 || block + 1 == blocks;
    if (!ends_chain) break;
  }
  return joins;
}

/// `joins` are those of the enclosing levels, which follow the last block of the box.
void visit_blocks(const Box& box, std::span<const SumLevel> order, int joins,
                  const std::function<void(const Box&, SumStep)>& visit) {
  if (order.empty()) return visit(box, {box.size(), joins});
  const SumLevel& level = order.front();
  ensure(!level.carries_on || order.size() == 1, "only the last level of a sum carries on");

  const std::vector<Box> blocks = blocks_of(box, level);
  const int64_t count = std::ssize(blocks);
  for (int64_t block = 0; block < count; ++block) {
    const int outer = block + 1 == count ? joins : 0;
    if (level.carries_on) {
      visit(blocks[block], {blocks[block].size(), outer, block > 0});
    } else {
      visit_blocks(blocks[block], order.subspan(1), joins_after(block, count, level.group) + outer,
                   visit);
    }
  }
}

}  // namespace

void for_each_block(const Box& summed, std::span<const SumLevel> order,
                    const std::function<void(const Box&, SumStep)>& visit) {
  int unfinished = 0;
  visit_blocks(summed, order, 0, [&](const Box& block, SumStep step) {
    ensure(unfinished < kMaxUnfinishedSums, "a sum is nested too deeply");
    unfinished += step.growth();
    visit(block, step);
  });
}

void find_blocks(Box summed, std::span<const SumLevel> order, const PerAxis& term,
                 std::span<int64_t> blocks) {
  for (size_t level = 0; level < order.size(); ++level) {
    blocks[level] = 0;
    for (const SumCut& cut : order[level].cuts) {
      const int64_t piece = (term[cut.axis] - summed.origin[cut.axis]) / cut.size;
      blocks[level] = blocks[level] * ceil_div(summed.extent[cut.axis], cut.size) + piece;
      narrow(summed, cut, piece);
    }
  }
}

int binding_between(std::span<const SumLevel> order, std::span<const int64_t> earlier,
                    std::span<const int64_t> later) {
  // A level has fewer tiers of chains than its block numbers have bits.
  constexpr int kTiers = 64;
  const auto level = std::ranges::mismatch(earlier, later).in1 - earlier.begin();
  if (level == std::ssize(order) || order[level].carries_on) {
    return static_cast<int>(order.size()) * kTiers;
  }
  int binding = static_cast<int>(level) * kTiers;
  if (const int group = order[level].group; group > 1) {
    for (int64_t a = earlier[level], b = later[level]; (a /= group) != (b /= group);) --binding;
  }
  return binding;
}

}  // namespace wafersim
