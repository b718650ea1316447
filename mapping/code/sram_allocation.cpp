#include "mapping/code/sram_allocation.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "mapping/code/code_space.h"
#include "pe/core/cost.h"
#include "sim/checker.h"
#include "sim/tally.h"

namespace wafersim {
namespace {

/// Buffers that live for more routines than this are placed in the order of their birth. The others
/// are packed above them with more care, which takes time in proportion to their lives.
constexpr int kShortLife = 256;

constexpr int kNoHeir = -1;

/// The least and the greatest of some numbers.
struct Range {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  void add(int number) { *this = {std::min(first, number), std::max(last, number)}; }
};

/// How the code uses a buffer.
struct Usage {
  Range routines;
  Range sweeps;
  Range routine_lags;
  Range instruction_lags;
  int64_t turns = 1;
  bool gathers_shares = false;
  std::vector<int> read_beside;  ///< Buffers that should start in another bank.
  int heir = kNoHeir;            ///< The buffer that a map writes over this one as it reads it.
  bool inherits = false;
};

std::vector<Usage> usage_of_buffers(const Program& program) {
  std::vector<Usage> usages(program.code.buffers.size());
  int sweep = 0;
  for (int number = 0; number < std::ssize(program.routines); ++number) {
    const Routine& routine = program.routines[number];
    while (number >= program.sweeps[sweep].first_routine + program.sweeps[sweep].routines) ++sweep;
    const auto note = [&](const Instruction& instruction, int64_t turns) {
      const auto use = [&](const Operand& operand, int extra_rounds) {
        if (operand.is_stream()) return;
        Usage& usage = usages[operand.id];
        usage.routines.add(number);
        usage.sweeps.add(sweep);
        usage.routine_lags.add(routine.lag);
        usage.instruction_lags.add(instruction.lag);
        usage.instruction_lags.add(instruction.lag + extra_rounds);
        usage.turns = std::max(usage.turns, turns);
      };
      // One more slot lets the next turn be written while a background thread still reads this one.
      for (const Operand& input : instruction.inputs)
        use(input, instruction.in_background() ? 1 : 0);
      for (const Operand& output : instruction.outputs) use(output, 0);
      if (instruction.gathers_shares) usages[instruction.outputs[0].id].gathers_shares = true;
      for (const auto& [a, b] : read_side_by_side(instruction)) {
        usages[a].read_beside.push_back(b);
        usages[b].read_beside.push_back(a);
      }
    };
    for (const TileClass& tiles : routine.classes) {
      for (const Loop& loop : tiles.loops) {
        for (const int id : loop.body) note(program.code.instructions[id], loop.turns);
      }
    }
  }
  return usages;
}

void size_buffer(Buffer& buffer, const Usage& usage, const Program& program, const PeSpec& pe) {
  const int64_t bytes =
      element_count(buffer.layout.block_shape(buffer.shape)) * buffer.format.bytes();
  // Every slot then starts in the same bank.
  buffer.slot_bytes =
      round_up(bytes, std::lcm(kWaveletBytes, std::max(pe.sram_banks, 1) * kBankBytes));
  buffer.first_routine = buffer.is_resident ? 0 : usage.routines.first;
  buffer.last_routine =
      buffer.is_resident ? static_cast<int>(program.routines.size()) - 1 : usage.routines.last;
  if (buffer.layout.is_split(Along::turn)) {
    const Range& lags = usage.instruction_lags;
    buffer.slots = std::min<int64_t>(lags.last - lags.first + 1, usage.turns);
  }

  const int64_t micro_batches = program.sharing.micro_batches;
  const Range& lags = usage.routine_lags;
  const bool spans_sweeps = usage.sweeps.first != usage.sweeps.last;
  const bool outlasts_round = lags.first != lags.last || (spans_sweeps && micro_batches > 1);
  if (buffer.is_resident || !(outlasts_round || usage.gathers_shares)) return;
  const Sweep& first = program.sweeps[usage.sweeps.first];
  const Sweep& last = program.sweeps[usage.sweeps.last];
  if (first.over_samples) buffer.first_routine = first.first_routine;
  if (last.over_samples) buffer.last_routine = last.first_routine + last.routines - 1;
  if (buffer.layout.is_split(Along::share)) {
    buffer.slots =
        spans_sweeps ? micro_batches : std::min<int64_t>(lags.last - lags.first + 1, micro_batches);
  }
}

/// A map has a routine to itself.
const Instruction& first_instruction_of(const Routine& routine, const Program& program) {
  return program.code.instructions[routine.classes[0].loops[0].body[0]];
}

/// Lets each output of a map start where an input does that is needed no longer.
void pass_on_places(const Program& program, std::vector<Usage>& usages) {
  const std::vector<Buffer>& buffers = program.code.buffers;
  for (int number = 0; number < std::ssize(program.routines); ++number) {
    const Instruction& map = first_instruction_of(program.routines[number], program);
    if (map.opcode != Opcode::map) continue;
    for (const Operand& output : map.outputs) {
      const Buffer& made = buffers[output.id];
      const auto is_spent = [&](const Operand& input) {
        const Buffer& read = buffers[input.id];
        return read.last_routine == number && !read.is_resident && read.slots == 1 &&
               read.layout == made.layout && usages[input.id].heir == kNoHeir &&
               reads_in_step(map, input.id);
      };
      const auto spent = std::ranges::find_if(map.inputs, is_spent);
      if (made.first_routine != number || made.is_resident || made.slots > 1 ||
          spent == map.inputs.end())
        continue;
      usages[spent->id].heir = output.id;
      usages[output.id].inherits = true;
    }
  }
}

/// A PE that takes the layers in turn is given each layer's code with its weights.
void make_room_for_code(Program& program, const PeSpec& pe, std::span<const int> kind_of_layer) {
  std::vector<CodeSpace> spaces(program.zones.size(), CodeSpace(kind_of_layer));
  int layer = 0;
  for (const Routine& routine : program.routines) {
    const bool is_new_layer = std::exchange(layer, routine.layer) != routine.layer;
    if (is_new_layer && program.execution == Execution::weight_streaming) spaces = {CodeSpace()};
    int64_t most = 0;
    for (const TileClass& tiles : routine.classes) {
      if (!program.is_host_port(tiles)) most = std::max(most, operations_of(tiles, program.code));
    }
    for (const int zone : routine.zones) {
      int64_t& bytes = program.zones[zone].code_bytes;
      spaces[zone].add(layer, most, first_instruction_of(routine, program).expression);
      bytes = std::max(bytes, pe.runtime_bytes + spaces[zone].operations() * pe.instruction_bytes);
    }
  }
}

/// Places the buffers of one zone.
class Allocator {
 public:
  Allocator(Program& program, std::vector<Usage>& usages, const Zone& zone, const PeSpec& pe)
      : buffers_(program.code.buffers),
        usages_(usages),
        pe_(pe),
        bottom_(round_up(zone.code_bytes, kWaveletBytes)) {}

  void place(std::vector<int> ids) {
    // Routines at which no life starts cannot bring two buffers together.
    for (const int id : ids) {
      births_.push_back(buffers_[id].first_routine);
      if (usages_[id].inherits) births_.push_back(buffers_[id].first_routine + 1);
    }
    std::ranges::sort(births_);
    births_.erase(std::unique(births_.begin(), births_.end()), births_.end());

    const auto brief = std::ranges::stable_partition(ids, [&](int id) { return lives_long(id); });
    for (const int id : ids) {
      int& heir = usages_[id].heir;
      if (heir != kNoHeir && (lives_long(id) || lives_long(heir)))
        usages_[std::exchange(heir, kNoHeir)].inherits = false;
    }
    place_by_birth({ids.begin(), brief.begin()});
    place_by_size({brief.begin(), brief.end()});
  }

 private:
  std::pair<size_t, size_t> moments_of(const Buffer& buffer) const {
    return {std::ranges::lower_bound(births_, buffer.first_routine) - births_.begin(),
            std::ranges::upper_bound(births_, buffer.last_routine) - births_.begin()};
  }

  bool lives_long(int id) const {
    const auto [first, end] = moments_of(buffers_[id]);
    return end - first > kShortLife || buffers_[id].is_resident;
  }

  /// The next address that is aligned to the elements, in the bank that the fewest rivals start in.
  int64_t least_contended(int64_t lowest, int id) const {
    const auto clashes = [&](int64_t address) {
      return std::ranges::count_if(usages_[id].read_beside, [&](int rival) {
        return buffers_[rival].address > 0 && same_bank(address, buffers_[rival].address, pe_);
      });
    };
    const int step = usages_[id].heir == kNoHeir ? buffers_[id].format.bytes() : kWaveletBytes;
    int64_t best = round_up(lowest, step);
    for (int64_t address = best; address < lowest + pe_.sram_banks * kBankBytes; address += step) {
      if (clashes(address) < clashes(best)) best = address;
    }
    return best;
  }

  /// Each takes the first hole that is large enough. Leaves the height of the pile in `floors_`.
  void place_by_birth(std::vector<int> ids) {
    std::ranges::stable_sort(ids, {}, [&](int id) {
      return std::pair(buffers_[id].first_routine, -buffers_[id].last_routine);
    });
    constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();
    std::map<int64_t, int64_t> holes{{bottom_, kEndless}};
    using Death = std::tuple<int, int64_t, int64_t>;  // The last routine, and the bytes.
    std::priority_queue<Death, std::vector<Death>, std::greater<>> deaths;
    auto next = ids.begin();
    for (const int routine : births_) {
      for (; !deaths.empty() && std::get<0>(deaths.top()) < routine; deaths.pop()) {
        auto [last, start, end] = deaths.top();
        if (const auto above = holes.extract(end)) end = above.mapped();
        const auto after = holes.lower_bound(start);
        if (after != holes.begin() && std::prev(after)->second == start)
          start = std::prev(after)->first;
        holes[start] = end;
      }
      for (; next != ids.end() && buffers_[*next].first_routine == routine; ++next) {
        Buffer& buffer = buffers_[*next];
        const auto hole = std::ranges::find_if(holes, [&](const auto& each) {
          return least_contended(each.first, *next) + buffer.bytes() <= each.second;
        });
        const auto [start, end] = *hole;
        holes.erase(hole);
        buffer.address = least_contended(start, *next);
        const int64_t top = buffer.address + buffer.bytes();
        if (top < end) holes[top] = end;
        deaths.emplace(buffer.last_routine, start, top);
      }
      floors_.push_back(holes.rbegin()->first);
    }
  }

  /// The largest first, each as low as it can lie together with its heirs.
  void place_by_size(const std::vector<int>& ids) {
    std::vector<std::vector<int>> lines;
    for (const int id : ids) {
      if (!usages_[id].inherits) lines.push_back(line_from(id));
    }
    const auto bytes_of = [&](int id) { return buffers_[id].bytes(); };
    std::ranges::stable_sort(lines, std::greater<>(), [&](const std::vector<int>& line) {
      return bytes_of(std::ranges::max(line, {}, bytes_of));
    });

    alive_.resize(births_.size());
    born_.resize(births_.size());
    for (const std::vector<int>& line : lines) {
      std::vector<std::pair<int64_t, int64_t>> barred;
      for (const int id : line) add_barred(id, barred);
      std::ranges::sort(barred);
      int64_t address = 0;
      for (const auto& [from, to] : barred) {
        if (from > address) break;
        if (to > address) address = least_contended(to, line[0]);
      }
      for (const int id : line) {
        buffers_[id].address = address;
        const auto [first, end] = moments_of(buffers_[id]);
        if (first < end) born_[first].push_back(id);
        for (size_t moment = first; moment < end; ++moment) alive_[moment].push_back(id);
      }
    }
  }

  /// A buffer and its heirs. While one becomes the next, only the larger counts as living.
  std::vector<int> line_from(int id) {
    std::vector<int> line{id};
    for (int heir = usages_[id].heir; heir != kNoHeir; heir = usages_[heir].heir) {
      if (buffers_[heir].bytes() >= buffers_[line.back()].bytes()) {
        --buffers_[line.back()].last_routine;
      } else {
        ++buffers_[heir].first_routine;
      }
      line.push_back(heir);
    }
    return line;
  }

  /// The ranges of addresses at which a buffer cannot start.
  void add_barred(int id, std::vector<std::pair<int64_t, int64_t>>& barred) const {
    const Buffer& buffer = buffers_[id];
    const auto [first, end] = moments_of(buffer);
    int64_t floor = bottom_;
    for (size_t moment = first; moment < end; ++moment) {
      floor = std::max(floor, floors_[moment]);
      for (const int number : moment == first ? alive_[moment] : born_[moment]) {
        const Buffer& other = buffers_[number];
        barred.emplace_back(other.address - buffer.bytes() + 1, other.address + other.bytes());
      }
    }
    barred.emplace_back(0, floor);
  }

  std::vector<Buffer>& buffers_;
  std::vector<Usage>& usages_;
  const PeSpec& pe_;
  int64_t bottom_;
  std::vector<int> births_;
  // At each of those:
  std::vector<int64_t> floors_;
  std::vector<std::vector<int>> alive_;
  std::vector<std::vector<int>> born_;
};

}  // namespace

void allocate_sram(Program& program, const PeSpec& pe, std::span<const int> kind_of_layer) {
  make_room_for_code(program, pe, kind_of_layer);
  std::vector<Usage> usages = usage_of_buffers(program);
  std::vector<std::vector<int>> by_zone(program.zones.size());
  for (int id = 0; id < std::ssize(usages); ++id) {
    Buffer& buffer = program.code.buffers[id];
    if (buffer.off_wafer) continue;
    size_buffer(buffer, usages[id], program, pe);
    const auto zone = std::ranges::find_if(
        program.zones, [&](const Zone& each) { return each.area.overlaps(buffer.layout.area); });
    by_zone[zone - program.zones.begin()].push_back(id);
  }
  pass_on_places(program, usages);
  for (size_t zone = 0; zone < by_zone.size(); ++zone) {
    Allocator(program, usages, program.zones[zone], pe).place(std::move(by_zone[zone]));
  }
}

}  // namespace wafersim
