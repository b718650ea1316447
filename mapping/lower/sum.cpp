#include "mapping/lower/sum.h"

#include <algorithm>
#include <utility>

#include "mapping/lower/pieces.h"
#include "mapping/plan/lines.h"
#include "sim/opcodes.h"

namespace wafersim {
namespace {

/// A PE with more terms than this sums them in float32 whatever the policy, since in 16 bits the
/// later ones would be lost.
constexpr int64_t kFewTerms = 256;

class SumLowering {
 public:
  SumLowering(Primitive& primitive, const Layout& work, ZoneTensors& zone, Slot slot,
              const Tactics& tactics)
      : primitive_(primitive),
        output_(primitive.outputs[0]),
        work_(work),
        zone_(zone),
        assembler_(zone.assembler()),
        slot_(slot),
        tactics_(tactics),
        leaves_(zone.groundwork().is_in_store(output_.tensor)),
        over_shares_(slot.has_samples() && !assembler_.tensor(output_.tensor).batched &&
                     assembler_.program().sharing.shares() > 1) {
    for (const Along line : {Along::x, Along::y}) {
      const bool is_summed = sums_along(work_, output_, line);
      if (is_summed) keep_first_copy(work_, line);
      if (is_summed || (line == Along::y && (leaves_ || over_shares_))) lines_.push_back(line);
    }
  }

  void lower() && {
    choose_pieces();
    primitive_.order.clear();
    if (lines_.empty() && is_summed_over_turns()) {
      primitive_.order.push_back({.cuts = cuts_along(Along::turn), .carries_on = true});
    }
    int sums = sum_on_each_tile();
    for (const Along line : lines_) sums = join_along(line, sums);
    if (over_shares_) primitive_.order.insert(primitive_.order.begin(), {cuts_along(Along::share)});
    std::erase_if(primitive_.order, [](const SumLevel& level) { return level.cuts.empty(); });
    if (leaves_) return;

    // Sums over the shares are whole, and can be rounded, only after their sweep.
    const Slot next = over_shares_ ? Slot{slot_.sweep + 1, 0, slot_.layer} : slot_;
    if (assembler_.buffer(sums).format != result_format()) {
      const int rounded = zone_.buffer_for(output_.tensor, assembler_.buffer(sums).layout);
      zone_.copy(std::exchange(sums, rounded), rounded, next);
    }
    zone_.settle(sums, next);
  }

 private:
  Format result_format() const { return assembler_.tensor(output_.tensor).format; }
  Layout layout_for(const Access& access) const {
    return work_.of_operand(primitive_.space, access.axes, access.windows);
  }
  bool is_summed_over_turns() const { return !cuts_along(Along::turn).empty(); }

  std::vector<SumCut> cuts_along(Along along) const {
    std::vector<SumCut> cuts;
    for (const Split& split : work_.splits_along(along)) {
      if (split.axis != Split::kFirstCopy && !output_.varies_along(split.axis)) {
        cuts.push_back({split.axis, split.block});
      }
    }
    return cuts;
  }

  /// The line along which every tile needs all of what an operand spreads there.
  std::optional<Along> passes_along(const Access& input) const {
    if (primitive_.kind == Primitive::Kind::reduce) return std::nullopt;
    if (zone_.groundwork().is_in_store(input.tensor)) return Along::y;
    const Layout home = zone_.home_layout(input.tensor);
    for (const Along line : {Along::x, Along::y}) {
      if (gathers(home, layout_for(input), line)) return line;
    }
    return std::nullopt;
  }

  Mover mover_of(const Access& access, int bytes) const {
    return {&access,
            block_elements(layout_for(access), assembler_.tensor(access.tensor).shape) * bytes};
  }

  void choose_pieces() {
    std::vector<Mover> movers;
    for (const Access& input : primitive_.inputs) {
      passes_.push_back(passes_along(input));
      if (passes_.back())
        movers.push_back(mover_of(input, assembler_.tensor(input.tensor).format.bytes()));
    }
    // A scatter's sums are far larger than anything that it reads.
    const bool scatters =
        primitive_.kind == Primitive::Kind::lookup && output_.varies_along(primitive_.index_axis);
    if ((movers.empty() && (!scatters || lines_.empty())) || lines_.size() > 1) return;
    std::ranges::stable_sort(movers, std::greater<>(), &Mover::bytes);
    if (!lines_.empty()) movers.insert(movers.begin(), mover_of(output_, sums_format().bytes()));

    const auto cut = [&](bool summed_axes) {
      return pieces_of(primitive_, work_, movers, summed_axes, tactics_.scratch_bytes, density());
    };
    pieces_ = cut(false);
    const auto moves_in_pieces = [&](const Mover& mover) { return pieces_.cuts(*mover.access); };
    if (lines_.empty() && !std::ranges::all_of(movers, moves_in_pieces)) {
      Pieces of_terms = cut(true);
      if (!of_terms.axes.empty()) pieces_ = std::move(of_terms);
    }
    work_.splits.insert(work_.splits.end(), pieces_.splits.begin(), pieces_.splits.end());
  }

  /// Of the sparsest operand, if it is the store's. Only then can a mask save work.
  double density() const {
    double least = 1;
    for_each_access(primitive_, [&](const Access& access) {
      if (!zone_.groundwork().is_in_store(access.tensor)) return;
      least = std::min(least, assembler_.tensor(access.tensor).mask.density());
    });
    return least;
  }

  /// How a product skips the masked elements of its streamed weights, or of its results.
  Skipping skipping_of(const Access& access) const {
    const Tensor& tensor = assembler_.tensor(access.tensor);
    if (tensor.mask.empty()) return {};
    return {tensor.mask.in_space(primitive_.space.size(), access.axes),
            tensor.mask.most_kept(layout_for(access).block_shape(tensor.shape))};
  }

  /// Of each tile's running sums.
  Format sums_format() const {
    if (primitive_.rounds_joins) return primitive_.sum_format;
    const Shape block = work_.block_shape(primitive_.space);
    int64_t terms = 1;
    for (const int axis : all_axes(block)) terms *= output_.varies_along(axis) ? 1 : block[axis];
    const bool is_narrow = zone_.groundwork().narrow_sums &&
                           primitive_.kind == Primitive::Kind::contract && terms <= kFewTerms &&
                           !is_summed_over_turns() &&
                           assembler_.tensor(primitive_.inputs[0].tensor).format == result_format();
    // A saturated running sum would pass unseen.
    const bool can_be_narrow = result_format().bytes() == 2 && !result_format().hides_faults();
    return is_narrow && can_be_narrow ? result_format() : kFloat32;
  }

  /// Of the sums that pass between tiles.
  Format joins_format() const { return primitive_.rounds_joins ? primitive_.sum_format : kFloat32; }

  /// Weights from the store start tasks as they arrive, if that keeps the order of the sums.
  bool starts_tasks(const Access& input) const {
    const auto is_theirs_or_kept = [&](int axis) {
      return input.varies_along(axis) || output_.varies_along(axis);
    };
    const Access& other = primitive_.inputs[&input == primitive_.inputs.data() ? 1 : 0];
    return primitive_.kind == Primitive::Kind::contract &&
           zone_.groundwork().is_in_store(input.tensor) &&
           !zone_.groundwork().is_in_store(other.tensor) && input.windows.empty() &&
           !layout_for(input).is_split(Along::y) &&
           std::ranges::all_of(all_axes(primitive_.space), is_theirs_or_kept);
  }

  /// Brings an input as near as it can come before the loop. Returns the transfer that is left.
  Transfer prepare_pieces(const Access& input, Along line) {
    const Layout pieces = layout_for(input);
    const Tensor& tensor = assembler_.tensor(input.tensor);
    const int source = zone_.groundwork().is_in_store(input.tensor)
                           ? assembler_.add_host_buffer(input.tensor, tensor.format)
                           : zone_.rearrange(zone_.at_home(input.tensor, slot_),
                                             pieces.without(Along::turn), slot_, line);
    return {source, starts_tasks(input) ? source : assembler_.add_scratch(input.tensor, pieces),
            line};
  }

  /// Returns the buffer of the sums. With pieces, they have also been joined along their line.
  int sum_on_each_tile() {
    primitive_.sum_format = sums_format();
    Instruction local{.opcode = opcode_of(primitive_.kind),
                      .space = primitive_.space,
                      .work = work_,
                      .combine = primitive_.combine,
                      .index_axis = primitive_.index_axis,
                      .sum_format = primitive_.sum_format,
                      .accumulates = is_summed_over_turns()};
    std::vector<Transfer> transfers;
    const Access* weights = nullptr;
    for (size_t i = 0; i < primitive_.inputs.size(); ++i) {
      const Access& input = primitive_.inputs[i];
      const bool moves = passes_[i] && pieces_.cuts(input);
      if (moves) transfers.push_back(prepare_pieces(input, *passes_[i]));
      if (moves && starts_tasks(input)) {
        weights = &input;
        continue;
      }
      const int buffer =
          moves ? transfers.back().target
                : zone_.fetch(input.tensor, layout_for(input).without(Along::turn), slot_);
      local.inputs.push_back(assembler_.memory(buffer, input.axes, input.windows));
    }

    if (weights != nullptr || (leaves_ && local.opcode == Opcode::contract)) {
      local.skipping = skipping_of(weights != nullptr ? *weights : output_);
    }
    primitive_.performed = local.skipping.mask;

    const size_t inbound = transfers.size();
    const bool joins = !pieces_.axes.empty() && !lines_.empty();
    const Layout whole = layout_for(output_).without(Along::turn);
    const int sums =
        lines_.empty() && !local.accumulates
            ? zone_.buffer_for(output_.tensor, whole)
            : assembler_.add_sums(output_.tensor, layout_for(output_), primitive_.sum_format);
    local.outputs = {assembler_.memory(sums, output_.axes)};
    if (joins) transfers.push_back(transfer_of(sums, lines_.front()));

    CellRoutine routine(assembler_, slot_, tiles_for(joins && leaves_), primitive_.space, transfers,
                        pieces_.turns);
    for (const Transfer& transfer : std::span(transfers).first(inbound)) {
      if (transfer.source != transfer.target) {
        routine.transfer(transfer);
      } else {
        local.inputs.push_back(
            routine.stream_weights(transfer.source, layout_for(*weights), weights->axes));
      }
    }
    // One round late, so that the next piece is on its way meanwhile.
    const int lag = pieces_.turns > 1 && inbound > (weights != nullptr ? 1 : 0) ? 1 : 0;
    routine.compute(std::move(local), lag);
    if (joins) {
      routine.transfer(transfers.back(), lag);
      primitive_.order.push_back({cuts_along(lines_.front())});
      lines_.clear();
    }
    std::move(routine).finish();
    return joins ? transfers.back().target : sums;
  }

  /// What goes to the host leaves by only one of the columns that have the same sums.
  Layout tiles_for(bool leaving) const {
    if (!leaving) return work_;
    Layout tiles = sums_along(work_, output_, Along::x) ? with_home_columns() : work_;
    keep_first_copy(tiles, Along::x);
    return tiles;
  }

  /// The work's rows, with the columns on which the sums lie once the rows have joined them.
  Layout with_home_columns() const {
    Layout tiles = work_.without(Along::x);
    const Layout sums =
        moved_along(layout_for(output_), zone_.home_layout(output_.tensor), Along::x);
    for (Split split : sums.splits_along(Along::x)) {
      split.axis = output_.axes[split.axis];
      tiles.splits.push_back(split);
    }
    return tiles;
  }

  Transfer transfer_of(int sums, Along line) {
    const bool is_last = line == lines_.back();
    const Layout target = moved_along(assembler_.buffer(sums).layout.without(Along::turn),
                                      zone_.home_layout(output_.tensor), line);
    const TensorId tensor = output_.tensor;
    const int buffer = is_last && leaves_ ? assembler_.add_host_buffer(tensor, joins_format())
                       : is_last && !over_shares_
                           ? zone_.buffer_for(tensor, target)
                           : assembler_.add_sums(tensor, target, joins_format());
    return {sums, buffer, line, primitive_.combine, is_last && over_shares_, joins_format()};
  }

  int join_along(Along line, int sums) {
    const Transfer transfer = transfer_of(sums, line);
    const bool is_second = line != lines_.front();
    const bool leaving = leaves_ && line == Along::y;
    const Layout tiles = is_second && !leaving ? with_home_columns() : tiles_for(leaving);
    CellRoutine routine(assembler_, slot_, tiles, primitive_.space, {&transfer, 1});
    SumLevel level{cuts_along(line)};
    const ReduceAlgorithm algorithm = algorithm_for(routine, line, sums);
    if (algorithm == ReduceAlgorithm::chain) {
      routine.transfer(transfer);
    } else {
      routine.reduce(transfer, algorithm);
      level.group = group_size(algorithm, routine.length(line));
    }
    std::move(routine).finish();
    primitive_.order.insert(primitive_.order.begin(), std::move(level));
    return transfer.target;
  }

  /// Groups of tiles are groups of blocks only if each tile has one block, of all the same sums.
  ReduceAlgorithm algorithm_for(const CellRoutine& routine, Along line, int sums) const {
    const Buffer& buffer = assembler_.buffer(sums);
    const Shape share = work_.without(Along::x).without(Along::y).block_shape(primitive_.space);
    int64_t blocks = 1;
    for (const SumCut& cut : cuts_along(line)) blocks *= ceil_div(share[cut.axis], cut.size);
    if (!tactics_.algorithm_for || buffer.format != kFloat32 || blocks != routine.length(line) ||
        buffer.layout.splits_along(line).size() != routine.shared_digits(line)) {
      return ReduceAlgorithm::chain;
    }
    return tactics_.algorithm_for(routine.length(line),
                                  block_elements(buffer.layout, buffer.shape));
  }

  Primitive& primitive_;
  const Access& output_;
  Layout work_;
  ZoneTensors& zone_;
  Assembler& assembler_;
  Slot slot_;
  const Tactics& tactics_;
  bool leaves_;               ///< The result is the store's.
  bool over_shares_;          ///< It is a sum over a batch that comes in parts.
  std::vector<Along> lines_;  ///< Along which the tiles' sums are still to be joined, in order.
  std::vector<std::optional<Along>> passes_;  ///< For each input.
  Pieces pieces_;
};

}  // namespace

void lower_sum(Primitive& primitive, const Layout& work, ZoneTensors& zone, Slot slot,
               const Tactics& tactics) {
  SumLowering(primitive, work, zone, slot, tactics).lower();
}

}  // namespace wafersim
