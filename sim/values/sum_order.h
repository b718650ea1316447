#pragma once

#include <functional>
#include <span>

#include "pe/vector/sum_step.h"
#include "sim/dataflow.h"

namespace wafersim {

/// Goes through the smallest blocks of a sum over `summed`, in order, each with its step.
void for_each_block(const Box& summed, std::span<const SumLevel> order,
                    const std::function<void(const Box& block, SumStep step)>& visit);

// For a sum of which only a few terms are present.

/// Writes, for each level, the number of the block that holds a term.
void find_blocks(Box summed, std::span<const SumLevel> order, const PerAxis& term,
                 std::span<int64_t> blocks);

/// How tightly two terms in these blocks are bound, like the precedence of an operator between
/// them: the higher, the earlier their sums meet. Equals are joined from left to right.
int binding_between(std::span<const SumLevel> order, std::span<const int64_t> earlier,
                    std::span<const int64_t> later);

}  // namespace wafersim
