#include "graph/import/operators/drafting.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "graph/import/operators/operator.h"
#include "graph/import/operators/schedule.h"
#include "graph/import/operators/storing.h"
#include "graph/import/unsupported.h"

namespace wafersim::operators {
namespace {

bool is_listed(const std::string& word, std::string_view list) {
  return fmt::format(" {} ", list).find(' ' + word + ' ') != std::string::npos;
}

/// Throws Untranslatable if the node's name or attributes show that it is. Null for an If.
const Operator* operator_of(const Node& node) {
  const Operator* known = find_operator(node.op);
  if (known == nullptr && node.op != "If") throw Untranslatable("");
  for (const auto& [name, value] : node.attributes) {
    if (is_listed(name, known != nullptr ? known->attributes : "then_branch else_branch")) continue;
    throw Untranslatable("with the attribute " + in_quotes(name));
  }
  return known;
}

struct Fixes {
  std::string_view of_unsupported, of_malformed, of_size;
};

constexpr Fixes kFixesOfFiles{
    "export the model without them; docs/importing.md lists the operators that wafersim knows",
    "export the model again, and see that another runtime takes it",
    "make the model smaller, or an open data.sequence_length shorter"};
constexpr Fixes kFixesOfScripts{
    "write those lines with other operations, or move them out of the model, as into the input "
    "pipeline; each sample must be computed by itself",
    "see that the line runs in its framework, and write it with other operations if it does",
    "make the model or its inputs smaller"};

std::string description_of(const Node& node) {
  const std::string name = in_quotes(name_of(node));
  return node.origin.empty() ? name : fmt::format("{} at {}", name, node.origin);
}

class Drafter {
 public:
  Drafter(const NodeGraph& graph, const std::set<std::string>& held)
      : graph_(graph),
        held_(held),
        fixes_(graph.traced ? kFixesOfScripts : kFixesOfFiles),
        progress_{.batch = graph.batch, .traced = graph.traced} {}

  DraftModel draft() && {
    DraftModel model;
    for (const GraphInput& input : graph_.inputs) {
      blaming("the input " + in_quotes(input.name), [&] { declare(input); });
    }
    blaming("the graph", [&] {
      require(!graph_.inputs.empty() && !graph_.body->outputs.empty(),
              "it has no input or no output");
      run(*graph_.body);
    });
    for (const std::string& name : graph_.body->outputs) {
      attempt({.op = "an output", .name = name}, [&](const Node& node) {
        if (const auto& value = value_of(name)) deliver(node, *value, model);
      });
    }
    if (!unsupported_.empty()) {
      throw Obstructed(unsupported_.refusal(graph_.file, fixes_.of_unsupported),
                       "it has " + unsupported_.lines().front());
    }
    model.drafts = std::move(progress_.drafts);
    model.assumptions = std::move(progress_.assumptions);
    return model;
  }

 private:
  void declare(const GraphInput& input) {
    check_shape(input.shape);
    Shape sample = input.shape;
    std::optional<BatchPlace> place;
    if (input.batch_axis) sample[*input.batch_axis] = 1;
    if (input.batch_axis && graph_.batch > 1) place = {*input.batch_axis};
    Shape given = input.shape;
    if (input.batch_axis) given.erase(given.begin() + *input.batch_axis);
    if (given.empty()) given = {1};

    const Node node{.name = input.name};
    Context c(progress_, node);
    const Draft draft{
        .type = kInputDraft, .shape = given, .exact = input.type != ElementType::real};
    values_[input.name] = with_batch(c, reshape(c, c.emit(draft, input.type), sample), place);
  }

  /// Adds a layer that gives a sample of this output, in the graph's own order of axes.
  void deliver(const Node& node, const Array& value, DraftModel& model) {
    Context c(progress_, node);
    std::optional<BatchPlace> place = value.view.batch_place();
    const bool has_batch = graph_.inputs.front().batch_axis.has_value();
    if (!place && has_batch && value.rank() > 0 && value.extent(0) == graph_.batch &&
        (value.view.repeats_along(0) || !value.is_stored())) {
      place = BatchPlace{};
    }
    Array sample = without_batch(c, value, place);
    if (place && sample.extent(place->axis) == 1) {
      sample.view.axes.erase(sample.view.axes.begin() + place->axis);
    }
    int layer = store(c, sample);
    if (c.draft(layer).type == kInputDraft) {
      const Shape shape = c.draft(layer).shape;
      layer = *c.emit({"reshape", {layer}, shape, {{"target_shape", shape}}}).layer;
    }
    model.outputs.push_back(layer);
    const Shape whole = value.shape();
    model.before_batch.push_back(
        place ? element_count({whole.begin(), whole.begin() + place->axis}) * place->outer : 0);
  }

  Array held_if_asked(const Array& array) {
    if (!held_.contains(array.stored->name)) return array;
    const Node node{.name = array.stored->name, .wide = true};
    Context c(progress_, node);
    const int layer = store(c, array);
    progress_.drafts[layer].set("once", true);
    return {View::row_major(array.shape()), array.type, layer};
  }

  void run(const Body& body) {
    const Schedule schedule = schedule_of(body);
    for (std::shared_ptr<const StoredArray> stored : body.stored) {
      if (!schedule.read.contains(stored->name)) continue;
      const bool may_be_setting = !graph_.traced || stored->frozen;
      if (stored->learned && may_be_setting && schedule.settings.contains(stored->name)) {
        auto setting = std::make_shared<StoredArray>(*stored);
        setting->learned = false;
        stored = setting;
      }
      blaming(in_quotes(stored->name),
              [&] { values_[stored->name] = held_if_asked(Array::of(stored)); });
    }
    for (const Node* node : schedule.nodes) {
      attempt(*node, [&](const Node& each) { translate(each, schedule); });
      for (const std::string& name : node->outputs) values_.try_emplace(name);
    }
  }

  /// Leaves the outputs without a value if an input has none, because of a node that was refused.
  void translate(const Node& node, const Schedule& schedule) {
    const Operator* known = operator_of(node);
    std::vector<std::optional<Array>> inputs;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? std::nullopt : value_of(name));
      if (!name.empty() && !inputs.back()) return;
    }
    Context c(progress_, node, std::move(inputs));
    if (known == nullptr) return take_branch(c);
    const std::vector<Array> outputs = known->translate(c).arrays;
    for (size_t place = 0; place < node.outputs.size(); ++place) {
      if (!schedule.read.contains(node.outputs[place])) continue;
      if (place >= outputs.size())
        throw Untranslatable(fmt::format("with its output {}", place + 1));
      check_shape(outputs[place].shape());
      values_[node.outputs[place]] = outputs[place];
    }
  }

  void take_branch(Context& c) {
    if (!c.input().is_stored()) throw Untranslatable("with a condition that depends on the data");
    const bool holds = c.real("cond", {}, 0) != 0;
    const auto* branch =
        c.attribute<std::shared_ptr<const Body>>(holds ? "then_branch" : "else_branch");
    const std::vector<std::string>& outputs = c.node().outputs;
    require(branch != nullptr && (*branch)->outputs.size() == outputs.size(),
            "a branch is missing, or has the wrong outputs");
    run(**branch);
    for (size_t i = 0; i < outputs.size(); ++i)
      values_[outputs[i]] = value_of((*branch)->outputs[i]);
  }

  const std::optional<Array>& value_of(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw Malformed("nothing makes the value " + in_quotes(name));
    return found->second;
  }

  /// Notes what cannot be translated, and goes on.
  void attempt(const Node& node, const std::function<void(const Node&)>& work) {
    const std::string name = description_of(node);
    blaming(fmt::format("{} {}", node.op, name), [&] {
      try {
        work(node);
      } catch (const Untranslatable& fault) {
        const std::string form = fault.what();
        unsupported_.add(form.empty() ? node.op : node.op + ' ' + form, name);
      }
    });
  }

  void blaming(const std::string& part, const std::function<void()>& work) const {
    const auto obstructed = [&](const std::string& cause) {
      return Obstructed({{graph_.file}, cause, fixes_.of_malformed}, "it fails at " + cause);
    };
    try {
      work();
    } catch (const BeyondLimit& fault) {
      throw InputError({graph_.file}, part + ": " + fault.what(), fixes_.of_size);
    } catch (const Malformed& fault) {
      throw obstructed(part + ": " + fault.what());
    } catch (const Untranslatable& fault) {
      throw obstructed(part + " " + fault.what() + " is not supported");
    }
  }

  const NodeGraph& graph_;
  const std::set<std::string>& held_;
  const Fixes& fixes_;
  Progress progress_;
  std::map<std::string, std::optional<Array>> values_;
  Unsupported unsupported_;
};

}  // namespace

DraftModel draft_model(const NodeGraph& graph, const std::set<std::string>& held) {
  return Drafter(graph, held).draft();
}

}  // namespace wafersim::operators
