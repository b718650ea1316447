#include "mapping/tiled/residence.h"

#include <algorithm>
#include <optional>

namespace wafersim::tiled {
namespace {

/// The next batch arrives while a step works on this one.
constexpr int64_t kInputCopies = 2;

/// Exchanges of one kind that a routine waits for go together.
void add_exchange(std::vector<Exchange>& exchanges, const Exchange& more) {
  for (Exchange& known : exchanges) {
    if (known.kind != more.kind || known.in_each_launch != more.in_each_launch) continue;
    known.bytes += more.bytes;
    return;
  }
  exchanges.push_back(more);
}

}  // namespace

Residence::Residence(const Schedule& schedule, std::span<const Fusion> fusions)
    : schedule_(schedule), fusions_(fusions) {
  std::vector<std::optional<size_t>> life_of(schedule.owner.size());
  for (int routine = 0; routine < std::ssize(fusions); ++routine) {
    for (const Fusion::Value& value : fusions[routine].values) {
      if (!value.is_loaded && !value.is_stored) continue;
      const TensorId tensor = schedule.owner[value.access.tensor];
      if (!life_of[tensor]) {
        life_of[tensor] = lives_.size();
        lives_.push_back({tensor, routine});
      }
      note(value, routine, lives_[*life_of[tensor]]);
    }
  }
}

void Residence::note(const Fusion::Value& value, int routine, Life& life) const {
  const Fusion& fusion = fusions_[routine];
  life.last = routine;
  if (value.is_stored) {
    life.is_written = true;
    life.is_written_in_shards = fusion.is_sharded && !value.sum;
    life.is_sum_of_shares =
        value.sum && !tensor_of(life).batched && (fusion.batch_axis || fusion.is_sharded);
    return;
  }
  life.is_statistic |= life.is_sum_of_shares && fusion.sweep < schedule_.first_late_sweep;
  if (!fusion.is_sharded || value.access.axes.empty()) life.whole_readers.push_back(routine);
}

bool Residence::comes_in_shards(const Life& life, Sharding sharding) const {
  if (life.is_written) return life.is_written_in_shards;
  return tensor_of(life).lifetime == Lifetime::variable &&
         (life.whole_readers.empty() || sharding == Sharding::weights);
}

/// Whether a gradient is summed over the chips after each launch that makes it.
bool Residence::is_scattered_at_once(const Life& life, Sharding sharding) const {
  return sharding >= Sharding::gradients && life.is_sum_of_shares && life.whole_readers.empty() &&
         tensor_of(life).lifetime == Lifetime::temporary;
}

int Residence::start_of(int sweep) const {
  return static_cast<int>(std::ranges::lower_bound(fusions_, sweep, {}, &Fusion::sweep) -
                          fusions_.begin());
}

HbmBlock Residence::whole_block(const Life& life, const Sharing& sharing) const {
  const Tensor& tensor = tensor_of(life);
  HbmBlock block{life.tensor, tensor.bytes(), life.first, life.last};
  const int first_sweep = fusions_[life.first].sweep;
  const int last_sweep = fusions_[life.last].sweep;
  const bool lasts = tensor.lifetime != Lifetime::temporary;
  const bool serves_all_launches = lasts || first_sweep != last_sweep;
  if (lasts) {
    block.first_routine = 0;
    block.last_routine = static_cast<int>(fusions_.size()) - 1;
  } else if (serves_all_launches && sharing.micro_batches > 1) {
    if (schedule_.sweeps[first_sweep].over_samples) block.first_routine = start_of(first_sweep);
    if (schedule_.sweeps[last_sweep].over_samples)
      block.last_routine = start_of(last_sweep + 1) - 1;
  }
  if (tensor.batched) {
    block.bytes = block.bytes / tensor.shape[0] * sharing.samples *
                  (serves_all_launches ? sharing.micro_batches : 1);
  } else if (life.is_sum_of_shares && sharing.shares() > 1) {
    block.bytes = element_count(tensor.shape) * kFloat32.bytes();
  }
  if (tensor.lifetime == Lifetime::input) block.bytes *= kInputCopies;
  return block;
}

std::vector<HbmBlock> Residence::blocks(const Sharing& sharing) const {
  std::vector<HbmBlock> blocks;
  for (const Life& life : lives_) {
    HbmBlock block = whole_block(life, sharing);
    const auto hold_whole_in = [&](int routine) {
      blocks.push_back({life.tensor, block.bytes, routine, routine});
    };
    const bool is_scattered = is_scattered_at_once(life, sharing.sharding);
    const bool stays_in_shards =
        comes_in_shards(life, sharing.sharding) &&
        (life.whole_readers.empty() || sharing.sharding == Sharding::weights);
    if (is_scattered) hold_whole_in(life.first);
    if (stays_in_shards) std::ranges::for_each(life.whole_readers, hold_whole_in);
    if (is_scattered || stays_in_shards) block.bytes = ceil_div(block.bytes, sharing.systems);
    blocks.push_back(block);
  }
  return blocks;
}

std::vector<std::vector<Exchange>> Residence::exchanges(const Sharing& sharing) const {
  using enum Exchange::Kind;
  std::vector<std::vector<Exchange>> exchanges(fusions_.size());
  if (sharing.systems == 1) return exchanges;
  const auto before_sweep = [&](int sweep) -> std::vector<Exchange>& {
    return exchanges[std::min<size_t>(start_of(sweep), exchanges.size() - 1)];
  };
  for (const Life& life : lives_) {
    const Tensor& tensor = tensor_of(life);
    const int64_t sums_bytes = element_count(tensor.shape) * kFloat32.bytes();
    const bool is_needed_whole = !life.whole_readers.empty() || tensor.lifetime == Lifetime::output;
    if (is_scattered_at_once(life, sharing.sharding)) {
      add_exchange(exchanges[life.first], {reduce_scatter, sums_bytes, /*in_each_launch=*/true});
    } else if (life.is_sum_of_shares && !life.is_statistic) {
      auto& due =
          before_sweep(std::max(schedule_.first_late_sweep, fusions_[life.first].sweep + 1));
      add_exchange(due, {reduce_scatter, sums_bytes});
      if (is_needed_whole) add_exchange(due, {all_gather, tensor.bytes()});
    } else if (comes_in_shards(life, sharing.sharding) && sharing.sharding == Sharding::weights) {
      for (const int reader : life.whole_readers) {
        add_exchange(exchanges[reader], {all_gather, tensor.bytes(), /*in_each_launch=*/true});
      }
    } else if (comes_in_shards(life, sharing.sharding) && is_needed_whole) {
      add_exchange(before_sweep(1), {all_gather, tensor.bytes()});
    }
  }
  return exchanges;
}

std::vector<bool> Residence::cached(const Sharing& sharing, int64_t cache_bytes) const {
  std::vector<HbmBlock> candidates;
  for (const Life& life : lives_) {
    const HbmBlock block = whole_block(life, sharing);
    if (tensor_of(life).lifetime == Lifetime::temporary && block.bytes <= cache_bytes) {
      candidates.push_back(block);
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const HbmBlock& block) {
    return block.last_routine - block.first_routine;
  });
  std::vector<int64_t> room(fusions_.size(), cache_bytes);
  std::vector<bool> is_cached(schedule_.owner.size());
  for (const HbmBlock& block : candidates) {
    const std::span during(&room[block.first_routine], &room[block.last_routine] + 1);
    if (std::ranges::any_of(during, [&](int64_t bytes) { return bytes < block.bytes; })) continue;
    for (int64_t& bytes : during) bytes -= block.bytes;
    is_cached[block.tensor] = true;
  }
  for (size_t view = 0; view < is_cached.size(); ++view) {
    is_cached[view] = is_cached[schedule_.owner[view]];
  }
  return is_cached;
}

}  // namespace wafersim::tiled
