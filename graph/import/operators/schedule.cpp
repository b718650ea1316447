#include "graph/import/operators/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <ranges>

#include "base/text.h"
#include "graph/import/operators/operator.h"

namespace wafersim::operators {
namespace {

using Makers = std::map<std::string_view, size_t>;

Makers makers_in(const Body& body) {
  Makers makers;
  for (size_t node = 0; node < body.nodes.size(); ++node) {
    for (const std::string& output : body.nodes[node].outputs) {
      if (output.empty() || makers.emplace(output, node).second) continue;
      throw Malformed(fmt::format("two nodes make the value {}", in_quotes(output)));
    }
  }
  return makers;
}

std::vector<const Node*> in_order(const Body& body) {
  const Makers makers = makers_in(body);
  std::vector<std::vector<size_t>> readers(body.nodes.size());
  std::vector<size_t> awaited(body.nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t node = 0; node < body.nodes.size(); ++node) {
    for (const std::string& name : names_read_by(body.nodes[node])) {
      if (!makers.contains(name)) continue;
      readers[makers.at(name)].push_back(node);
      ++awaited[node];
    }
    if (awaited[node] == 0) ready.push(node);
  }
  std::vector<const Node*> order;
  while (!ready.empty()) {
    const size_t node = ready.top();
    ready.pop();
    order.push_back(&body.nodes[node]);
    for (const size_t reader : readers[node]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (size_t node = 0; node < body.nodes.size(); ++node) {
    if (awaited[node] == 0) continue;
    throw Malformed(fmt::format("the node {} waits for a cycle of nodes",
                                in_quotes(name_of(body.nodes[node]))));
  }
  return order;
}

bool makes_any(const Node& node, const std::set<std::string>& names) {
  return std::ranges::any_of(node.outputs, [&](const auto& name) { return names.contains(name); });
}

void note_settings(const Node& node, std::set<std::string>& settings) {
  const Operator* known = find_operator(node.op);
  if (known == nullptr || node.op == "Shape" || node.op == "Size") return;
  const size_t first = makes_any(node, settings) ? 0 : known->first_setting;
  const size_t end =
      node.op == "CastLike" ? std::min<size_t>(node.inputs.size(), 1) : node.inputs.size();
  for (size_t place = first; place < end; ++place) {
    if (!node.inputs[place].empty()) settings.insert(node.inputs[place]);
  }
}

}  // namespace

std::vector<std::string> names_read_by(const Node& node) {
  std::vector<std::string> names = node.inputs;
  for (const auto& entry : node.attributes) {
    const auto* branch = std::get_if<std::shared_ptr<const Body>>(&entry.second);
    if (branch == nullptr) continue;
    names.insert(names.end(), (*branch)->outputs.begin(), (*branch)->outputs.end());
    for (const Node& inner : (*branch)->nodes) {
      for (std::string& name : names_read_by(inner)) names.push_back(std::move(name));
    }
  }
  std::erase(names, "");
  return names;
}

Schedule schedule_of(const Body& body) {
  Schedule schedule{.read = {body.outputs.begin(), body.outputs.end()}};
  const std::vector<const Node*> all = in_order(body);
  for (const Node* node : all | std::views::reverse) {
    if (!makes_any(*node, schedule.read)) continue;
    schedule.nodes.push_back(node);
    for (std::string& name : names_read_by(*node)) schedule.read.insert(std::move(name));
    note_settings(*node, schedule.settings);
  }
  std::ranges::reverse(schedule.nodes);
  return schedule;
}

}  // namespace wafersim::operators
