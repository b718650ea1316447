#include "sim/conductor/task_graph.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include "sim/conductor/launch_cost.h"

namespace wafersim {
namespace {

/// The tensors that a task reads and writes.
struct Uses {
  int task = 0;
  const Sweep* sweep = nullptr;
  std::vector<int> reads;
  std::vector<int> writes;
};

/// Lists the tasks in the program's order, and adds the store's jobs to the graph.
class TaskLister {
 public:
  TaskLister(const Program& program, const Chip& chip, TaskGraph& graph)
      : program_(program), chip_(chip), graph_(graph) {}

  std::vector<Uses> list() && {
    for (const Sweep& sweep : program_.sweeps) {
      for (const int id : sweep.store) add_primitive(program_.dataflow.primitives[id]);
      for (int i = 0; i < sweep.routines; ++i) add_routine(sweep.first_routine + i, sweep);
    }
    return std::move(order_);
  }

 private:
  void add_primitive(const Primitive& primitive) {
    Uses uses;
    for (const Access& input : primitive.inputs) uses.reads.push_back(input.tensor);
    for (const Access& output : primitive.outputs) uses.writes.push_back(output.tensor);
    const double bytes = store_bytes_of(primitive, program_.dataflow);
    add_job(std::move(uses), primitive.layer, bytes / chip_.io.store_bytes_per_second);
  }

  void add_routine(int id, const Sweep& sweep) {
    Uses uses{.task = id, .sweep = &sweep};
    program_.for_each_host_buffer(program_.routines[id], [&](const Buffer& buffer, bool written) {
      (written ? uses.writes : uses.reads).push_back(buffer.tensor);
    });
    order_.push_back(std::move(uses));
  }

  void add_job(Uses uses, int layer, double seconds) {
    uses.task = static_cast<int>(graph_.tasks.size());
    graph_.tasks.push_back(
        {.store_cycles = whole_cycles(seconds * chip_.clock_hz), .layer = layer});
    order_.push_back(std::move(uses));
  }

  const Program& program_;
  const Chip& chip_;
  TaskGraph& graph_;
  std::vector<Uses> order_;
};

/// Two routines of a zone keep their order anyway, and those of a sweep take turns at samples.
bool need_no_edge(const Program& program, const Uses& a, const Uses& b) {
  if (a.sweep == nullptr || b.sweep == nullptr) return false;
  const std::vector<int>& zones = program.routines[a.task].zones;
  return (a.sweep == b.sweep && a.sweep->over_samples) ||
         std::ranges::find_first_of(zones, program.routines[b.task].zones) != zones.end();
}

/// Off the wafer a tensor has one copy, so a reader waits for the last writer, and a writer for
/// the readers too. Going through two steps finds the edges that lead from one to the next.
void add_edges(const Program& program, const std::vector<Uses>& order, TaskGraph& graph) {
  struct User {
    const Uses* uses;
    int step;
  };
  struct Item {
    std::optional<User> writer;
    std::vector<User> readers;
  };
  std::vector<Item> items(program.dataflow.tensors.size());
  for (const int step : {0, 1}) {
    for (const Uses& uses : order) {
      const auto wait_for = [&](const std::optional<User>& earlier) {
        if (step == 0 || !earlier || earlier->uses == &uses) return;
        if (need_no_edge(program, *earlier->uses, uses)) return;
        graph.tasks[earlier->uses->task].dependents.push_back({uses.task, step - earlier->step});
      };
      for (const int item : uses.reads) {
        wait_for(items[item].writer);
        items[item].readers.push_back({&uses, step});
      }
      for (const int item : uses.writes) {
        wait_for(items[item].writer);
        std::ranges::for_each(items[item].readers, wait_for);
        items[item] = {User{&uses, step}};
      }
    }
  }
  for (TaskGraph::Task& task : graph.tasks) {
    std::ranges::sort(task.dependents);
    task.dependents.erase(std::ranges::unique(task.dependents).begin(), task.dependents.end());
  }
}

/// A job that no routine waits for is due by the end of the next step.
void find_needs(const std::vector<Uses>& order, TaskGraph& graph) {
  const int64_t step = std::max(graph.routines, 1);
  for (int id = 0; id < std::ssize(graph.tasks); ++id) {
    graph.tasks[id].needed_by = graph.is_job(id) ? 2 * step : id;
  }
  // The second pass follows the edges into the next step.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Uses& uses : std::views::reverse(order)) {
      if (!graph.is_job(uses.task)) continue;
      TaskGraph::Task& job = graph.tasks[uses.task];
      for (const auto& [task, steps_later] : job.dependents) {
        job.needed_by = std::min(job.needed_by, graph.tasks[task].needed_by + steps_later * step);
      }
    }
  }
}

}  // namespace

TaskGraph::TaskGraph(const Program& program, const Chip& chip)
    : routines(static_cast<int>(program.routines.size())), tasks(routines) {
  // A single zone with no store beside it keeps its own order.
  if (program.has_hbm()) return;
  const std::vector<Uses> order = TaskLister(program, chip, *this).list();
  add_edges(program, order, *this);
  find_needs(order, *this);
}

}  // namespace wafersim
